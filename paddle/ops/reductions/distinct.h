#pragma once

#include "paddle/ops/ops.h"

namespace oarlock {

// Paddle 2's form of the op `unique`, which has the attribute is_sorted.
std::unique_ptr<Op> MakeSortedUnique(Binder& binder);

}  // namespace oarlock
