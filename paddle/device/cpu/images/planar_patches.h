#pragma once

#include "paddle/device/cpu/images/kernel.h"

namespace oarlock::cpu {

// The patches of some places in one row of a convolution's output, from an image that is kept channel by channel.
// With few channels that is faster than changing the layout first.
struct PlanarPatches {
  const float* planes;
  int64_t channels;
  const std::array<Window, 2>& axes;
  int64_t y;
  Range places;
  float* to;  // [row tap, column tap, channel, place]
  int64_t step;
};

void GatherPlanarPatches(const PlanarPatches& patches);

}  // namespace oarlock::cpu
