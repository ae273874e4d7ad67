// Copies of many short rows, on one thread. A call to memcpy for each would cost more than the row itself.
#pragma once

#include "paddle/device/primitives.h"

namespace oarlock::cpu {

void CopyRows(const RowCopy& copy);

// Writes each of `elements` values of `size` bytes `times` times in a row.
void RepeatElements(const void* from, int64_t size, int64_t elements, int64_t times, void* to);

}  // namespace oarlock::cpu
