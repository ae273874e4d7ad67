// Samplers that read an image at displaced positions: see sampling.h.
#pragma once

#include "paddle/device/kernels/sampling.h"
#include "paddle/device/window.h"

namespace oarlock {

// A unit is an image, and a bin a point of its grid. The parameters are the point's x, y and z, from -1 to 1.
template <int kAxes>
struct GridSampler {
  enum Padding : uint8_t { kZeros, kBorder, kReflection };
  static constexpr int kParameters = kAxes;
  static constexpr bool kOwnMaps = false;

  constexpr Site Locate(int64_t block, int64_t image, int64_t bin) const {
    const int64_t channel = image * blocks.channels + blocks.First(block);
    const int64_t plane = sizes[0] * sizes[1] * sizes[2];
    return {blocks.Size(block), channel * plane, plane, channel * bins + bin, bins};
  }

  constexpr ParameterPlace Parameter(int64_t /*block*/, int64_t image, int64_t bin, int i) const {
    return {0, (image * bins + bin) * kAxes + i};
  }

  template <typename Number>
  OARLOCK_PORTABLE Neighbours<Number> Around(const Number& coordinate, int64_t size) const {
    const int64_t span = align_corners ? size - 1 : size;
    const Number margin = align_corners ? 0 : 0.5F;
    Number at = (coordinate + 1) * (Number(0.5F) * span);
    if (padding == kReflection && span > 0) {
      at = at - std::floor(ValueOf(at) / (2 * span)) * (2 * span);
      if (ValueOf(at) > span) at = 2 * span - at;
    }
    at = at - margin;
    if (nearest) at = std::round(ValueOf(at));
    auto found = padding == kZeros ? Neighbours<Number>::Padded(at, size) : Neighbours<Number>::Clamped(at, size);
    if (nearest) found.index[1] = -1;
    return found;
  }

  template <typename Number, typename Tap>
  OARLOCK_PORTABLE void Visit(int64_t /*block*/, int64_t /*image*/, int64_t /*bin*/, const Number* point,
                              const Tap& tap) const {
    const auto columns = Around(point[0], sizes[0]);
    const auto rows = Around(point[1], sizes[1]);
    if constexpr (kAxes == 2) {
      VisitPlane(rows, columns, sizes[0], Number(1), tap);
    } else {
      Around(point[2], sizes[2]).Visit([&](int64_t z, const Number& factor) {
        VisitPlane(rows, columns, sizes[0], factor,
                   [&](int64_t pixel, const Number& weight) { tap(z * sizes[0] * sizes[1] + pixel, weight); });
      });
    }
  }

  ChannelBlocks blocks;
  int64_t units, bins;
  int64_t sizes[3];  // Width, height, depth.
  bool nearest, align_corners;
  Padding padding;
};

// The patches of one image as [channels, taps, places]. A unit is a tap, and a bin a place. The parameters are the
// offsets down and across, [groups, taps, 2, places], and a factor, [groups, taps, places].
struct DeformedPatchSampler {
  static constexpr int kParameters = 3;
  static constexpr bool kOwnMaps = false;

  constexpr Site Locate(int64_t block, int64_t tap, int64_t place) const {
    const int64_t channel = blocks.First(block);
    const int64_t plane = down.size * across.size;
    return {blocks.Size(block), channel * plane, plane, (channel * units + tap) * bins + place, units * bins};
  }

  constexpr ParameterPlace Parameter(int64_t block, int64_t tap, int64_t place, int i) const {
    const int64_t line = blocks.Group(block) * units + tap;
    return {i / 2, (i < 2 ? 2 * line + i : line) * bins + place};
  }

  template <typename Number, typename Tap>
  constexpr void Visit(int64_t /*block*/, int64_t unit, int64_t place, const Number* given, const Tap& tap) const {
    const int64_t row = place / across.places * down.stride + unit / across.taps * down.dilation;
    const int64_t column = place % across.places * across.stride + unit % across.taps * across.dilation;
    const Number y = given[0] + (row - down.padding);
    const Number x = given[1] + (column - across.padding);
    if (!(ValueOf(y) > -1 && ValueOf(x) > -1)) return;
    VisitPlane(Neighbours<Number>::Padded(y, down.size), Neighbours<Number>::Padded(x, across.size), across.size,
               given[2], tap);
  }

  ChannelBlocks blocks;
  int64_t units, bins;
  Window down, across;
};

}  // namespace oarlock
