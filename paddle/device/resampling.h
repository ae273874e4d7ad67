#pragma once

#include <vector>

#include "paddle/device/primitives.h"

namespace oarlock {

// Makes each place of each axis a weighted sum of a few elements of that axis, in float32 or float64. The input is
// [outer, sizes..., inner] and the output [outer, places..., inner]; neither is empty.
struct Resampling {
  struct Axis {
    int64_t size, places, taps;
    std::vector<int32_t> sources;  // [taps, places], each below `size`.
    std::vector<double> weights;   // Likewise; a tap of weight 0 does not count. Empty if the only tap is copied.
  };

  int64_t outer, inner;
  std::span<const Axis> axes;  // One to three.
  const Tensor* input;
  Tensor* output;
};

namespace cpu {
void Launch(Cpu on, const Resampling& resampling);
}

}  // namespace oarlock
