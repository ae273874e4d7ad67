#pragma once

#include <cstdint>

namespace oarlock {

// Linear interpolation of bytes, with the indices (outer, place, inner). The result is cut to a whole number, so its
// last bit depends on how the float32 terms were rounded and added: that follows Paddle.
struct ResizeBytes {
  constexpr void operator()(int64_t plane, int64_t place, int64_t channel) const {
    float sum = 0;
    for (int corner = 0; corner < 1 << axes; ++corner) {
      int64_t pixel = plane;
      int64_t first = 0;
      int64_t rest = count;
      float factors[3] = {1, 1, 1};
      for (int axis = 0; axis < axes; ++axis) {
        const int tap = corner >> (axes == 2 ? axis : axes - 1 - axis) & 1;
        rest /= places[axis];
        const int64_t at = first + tap * places[axis] + place / rest % places[axis];
        pixel = pixel * sizes[axis] + sources[at];
        factors[axis] = weights[at];
        first += 2 * places[axis];
      }
      // A float64 product is exact, and keeps the last factor out of a fused multiply-add.
      sum += static_cast<float>(double{input[pixel * inner + channel] * factors[0] * factors[1]} * factors[2]);
    }
    output[(plane * count + place) * inner + channel] = static_cast<uint8_t>(sum < 255 ? sum : 255);
  }

  int axes;
  int64_t sizes[3], places[3];
  int64_t count, inner;    // Of all places, and of the channels that follow each.
  const int64_t* sources;  // [2, places] for each axis in turn.
  const float* weights;
  const uint8_t* input;
  uint8_t* output;
};

}  // namespace oarlock
