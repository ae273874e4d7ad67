#pragma once

#include "paddle/core/types.h"

namespace oarlock::cpu {

// Convert, by vectors between bool and float32, in which masks are made and used.
void ConvertTile(const void* from, DType from_type, void* to, DType to_type, int64_t count);

}  // namespace oarlock::cpu
