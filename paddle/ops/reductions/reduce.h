#pragma once

#include "paddle/ops/ops.h"

namespace oarlock {

using AxisSet = uint32_t;  // Bit i stands for axis i.

inline AxisSet AllAxes(int rank) { return (AxisSet{1} << rank) - 1; }

// Reduces those axes of `input`. `output` has the remaining elements, in any shape.
void ReduceAxes(const Context& c, Reduction::Kind kind, const Tensor& input, AxisSet axes, Tensor& output);

}  // namespace oarlock
