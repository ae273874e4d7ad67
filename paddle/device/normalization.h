#pragma once

#include "paddle/device/primitives.h"

namespace oarlock {

// Gives each group of an [outer, groups, rows, width] input a mean of 0 and a variance of 1, then scales and shifts it,
// in float32 or float64. What is null is not read or not written.
struct Normalization {
  int64_t outer, groups, rows, width;
  // Row r of group g has the scale and bias (g * rows + r) % channels. If this is 0, each column has its own.
  int64_t channels;
  double epsilon;
  const Tensor* input = nullptr;
  const Tensor* scale = nullptr;
  const Tensor* bias = nullptr;
  // With the output's gradient, `output` gets the input's.
  const Tensor* upstream = nullptr;
  Tensor* output = nullptr;
  Tensor* mean = nullptr;  // [groups], like the next.
  Tensor* variance = nullptr;
  Tensor* scale_gradient = nullptr;
  Tensor* bias_gradient = nullptr;
};

// The gradient of a Normalization's gradient: `normalization.output` and `scale_gradient` get those of its input and
// scale. The three others here are the gradients that arrive for its results; null stands for zeros.
struct NormalizationCurvature {
  Normalization normalization;
  const Tensor* along_input;
  const Tensor* along_scale;
  const Tensor* along_bias;
  Tensor* upstream_gradient;
};

namespace cpu {
void Launch(Cpu on, const Normalization& normalization);
void Launch(Cpu on, const NormalizationCurvature& curvature);
}  // namespace cpu

}  // namespace oarlock
