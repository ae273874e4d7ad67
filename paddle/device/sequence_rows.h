// Primitives over the rows of sequences, in float32 or float64.
#pragma once

#include "paddle/device/primitives.h"

namespace oarlock {

// The gradient of each column's maximum over a segment. It goes to the first row that has that value, or NaN.
struct RouteToMaxima {
  const Tensor* input;  // [rows, width], like the output.
  Segments segments;
  const Tensor* maxima;  // [segments, width], like the next.
  const Tensor* upstream;
  Tensor* output;
};

// output[t] = the sum over k of filter[k] * input[t + k], for each column and within each sequence.
struct Lookahead {
  const Tensor* input;
  Segments sequences;
  const Tensor* filter;  // [steps, width]
  Tensor* output;
  bool backwards = false;  // Reads input[t - k] instead, which is the input's gradient.
};

// The gradient of a Lookahead's filter.
struct LookaheadFilterGradient {
  const Tensor* input;
  Segments sequences;
  const Tensor* upstream;
  Tensor* filter;
};

// One row for each window of each image, holding its channels one after another. Outside the image it reads zeros.
struct Patches {
  using Pair = std::array<int64_t, 2>;  // Down, then across.

  const Tensor* images;  // [images, channels, height, width]
  const Tensor* rows;
  Pair size, stride, margin;
  std::span<const Pair> counts;  // Of each image's windows.
  bool backwards = false;        // Adds the rows to the images instead, which is their gradient.
};

namespace cpu {
void Launch(Cpu on, const RouteToMaxima& route);
void Launch(Cpu on, const Lookahead& lookahead);
void Launch(Cpu on, const LookaheadFilterGradient& gradient);
void Launch(Cpu on, const Patches& patches);
}  // namespace cpu

}  // namespace oarlock
