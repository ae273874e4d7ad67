#pragma once

#include <array>

#include "paddle/device/primitives.h"
#include "paddle/device/window.h"

namespace oarlock {

// output = input * filter, in float32 or float64. It writes one of the three: the output, or the gradient of the input
// or of the filter, for which `output` holds the output's gradient.
struct Convolution {
  enum Part : uint8_t { kInput, kFilter, kOutput };

  Part writes;
  const Tensor* input;   // [batch, channels, sizes...]
  const Tensor* filter;  // [filters, channels / groups, taps...]
  const Tensor* output;  // [batch, filters, places...]
  int64_t batch, channels, filters, groups;
  std::array<Window, 3> axes;  // Depth, height and width.
  bool channels_last;          // In the input and the output.
};

namespace cpu {
void Launch(Cpu on, const Convolution& convolution);
}

}  // namespace oarlock
