#pragma once

#include <array>

#include "paddle/device/primitives.h"
#include "paddle/device/window.h"

namespace oarlock {

// Reduces each window of a [planes, sizes...] input to one element of [planes, places...], in float32 or float64.
struct Pooling {
  enum Kind : uint8_t {
    kMax,         // The first of equals; NaN is the greatest. A window that is all padding gives the lowest number.
    kMeanInside,  // Leaves the padding out of the count.
    kMeanOfTaps,
  };

  Kind kind;
  int64_t planes;
  std::array<Window, 4> axes;  // Without dilation. A plane has fewer than 2^31 elements.
  // Place p then covers [floor(p * size / places), ceil((p + 1) * size / places)).
  bool adaptive = false;
  const Tensor* input = nullptr;
  const Tensor* values = nullptr;  // If not null, these are pooled, and the input only says where the maxima are.
  const Tensor* output = nullptr;
  Tensor* positions = nullptr;  // If not null, gets each maximum's int32 place in its plane, or -1.
  // If not null, this is written instead, from the output's gradient in `output`.
  Tensor* input_gradient = nullptr;
};

namespace cpu {
void Launch(Cpu on, const Pooling& pooling);
}

}  // namespace oarlock
