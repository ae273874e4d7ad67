// The register tiles of FilterLayout's products.
#pragma once

#include "paddle/device/cpu/images/kernel.h"

namespace oarlock::cpu {

// output = activation(input filters + bias + residual). The last three have the padded columns of the filters.
struct PixelProduct {
  int64_t pixels;
  const float* input;
  int64_t input_pitch;
  int64_t input_step;  // From one level of depth to the next.
  float* output;
  int64_t output_pitch;
  const float* bias = nullptr;
  const float* residual = nullptr;  // With the output's pitch.
  Activation activation;
};

// One stretch of one panel, and the pixels that go through it.
struct PanelProduct {
  PixelProduct product;
  const float* weights;
  int64_t depth;
  uintptr_t ahead;  // Weights to fetch meanwhile, these many bytes further for each level of each tile.
  int64_t ahead_step;
};

// For a panel of that width. `fetch` is the bytes at `panel.ahead` that are worth fetching.
void MultiplyPanel(PanelProduct& panel, int64_t width, int64_t fetch);

struct VectorShape {
  int64_t lanes, vectors;
};

VectorShape WidestPanel();

}  // namespace oarlock::cpu
