// Kernels whose results are weighted sums of pixels at positions that depend on data. A sampler only lists those
// pixels; the values and all the gradients follow from that here. It has:
//
//   Site Locate(block, unit, bin)    where a block of channels reads and writes
//   Visit(block, unit, bin, parameters, tap)    calls tap(pixel, weight) for each term of the sum
//   kParameters, Parameter(block, unit, bin, i)    the elements on which the weights depend smoothly
//   kOwnMaps    whether each bin has planes of its own, so that a block's planes are not adjacent
//
// No two blocks read the same pixels, and no two units have the same parameters.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "paddle/device/kernels/dual.h"
#include "paddle/device/kernels/portable.h"

namespace oarlock {

constexpr int64_t kChannelBlock = 32;

// Channels in groups that sample alike, cut into blocks that share the work of finding the pixels.
struct ChannelBlocks {
  constexpr ChannelBlocks(int64_t groups, int64_t channels)
      : per_group(channels / groups),
        blocks_per_group((per_group + kChannelBlock - 1) / kChannelBlock),
        count(groups * blocks_per_group),
        channels(channels) {}

  constexpr int64_t Group(int64_t block) const { return count == blocks_per_group ? 0 : block / blocks_per_group; }
  constexpr int64_t First(int64_t block) const {
    return Group(block) * per_group + (block - Group(block) * blocks_per_group) * kChannelBlock;
  }
  constexpr int64_t Size(int64_t block) const {
    const int64_t rest = (Group(block) + 1) * per_group - First(block);
    return rest < kChannelBlock ? rest : kChannelBlock;
  }

  int64_t per_group, blocks_per_group, count, channels;
};

// The first channel's plane and result, and the steps to the next channel's.
struct Site {
  int64_t channels;
  int64_t from, from_step;
  int64_t to, to_step;
};

// An element of one of a sampler's two tensors of parameters.
struct ParameterPlace {
  int tensor;
  int64_t at;
};

// Rounds down to an index in [low, high]. NaN gives `low`.
template <typename T>
constexpr int64_t FloorWithin(T x, int64_t low, int64_t high) {
  if (!(x > static_cast<T>(low))) return low;
  if (x >= static_cast<T>(high)) return high;
  const auto whole = static_cast<int64_t>(x);
  return static_cast<T>(whole) > x ? whole - 1 : whole;
}

template <typename T>
constexpr int64_t CeilWithin(T x, int64_t low, int64_t high) {
  return -FloorWithin(-x, -high, -low);
}

// The two pixels of an axis around a position. One that is outside has the index -1.
template <typename Number>
struct Neighbours {
  // As if zeros surrounded the axis.
  static constexpr Neighbours Padded(const Number& at, int64_t size) {
    const int64_t low = FloorWithin(ValueOf(at), -2, size);
    const Number past = at - low;
    return {{low >= 0 && low < size ? low : -1, low + 1 < size ? low + 1 : -1}, {1 - past, past}};
  }

  // As if the pixels at the ends went on.
  static constexpr Neighbours Clamped(const Number& at, int64_t size) {
    if (ValueOf(at) >= 0 && ValueOf(at) < size - 1) return Padded(at, size);
    return {{ValueOf(at) > 0 ? size - 1 : 0, -1}, {1, 0}};
  }

  template <typename Tap>
  constexpr void Visit(const Tap& tap) const {
    for (int i = 0; i < 2; ++i) {
      if (index[i] >= 0) tap(index[i], weight[i]);
    }
  }

  int64_t index[2];
  Number weight[2];
};

// The products of the taps of two axes.
template <typename Rows, typename Columns, typename Number, typename Tap>
constexpr void VisitPlane(const Rows& rows, const Columns& columns, int64_t width, const Number& factor,
                          const Tap& tap) {
  rows.Visit([&](int64_t y, const Number& down) {
    const Number scaled = down * factor;
    columns.Visit([&](int64_t x, const Number& across) { tap(y * width + x, scaled * across); });
  });
}

template <typename T>
OARLOCK_PORTABLE void Accumulate(T* total, T term) {
#ifdef __CUDA_ARCH__
  atomicAdd(total, term);
#else
  *total += term;
#endif
}

template <typename T, typename Sampler>
struct Sampling {
  constexpr Site Locate(int64_t block, int64_t unit, int64_t bin) const {
    Site site = sampler.Locate(block, unit, bin);
    if (padding > 0) site.from += site.from / (sampler.blocks.per_group * site.from_step) * padding * site.from_step;
    return site;
  }

  template <typename Number, typename Tap>
  OARLOCK_PORTABLE void Visit(int64_t block, int64_t unit, int64_t bin, const Tap& tap) const {
    Number values[Sampler::kParameters + 1] = {};
    if constexpr (Sampler::kParameters > 0) {
      for (int i = 0; i < Sampler::kParameters; ++i) {
        const ParameterPlace place = sampler.Parameter(block, unit, bin, i);
        values[i] = parameters[place.tensor] != nullptr ? parameters[place.tensor][place.at] : T{1};
        if constexpr (sizeof(Number) > sizeof(T)) values[i].slopes[i] = 1;
      }
    }
    sampler.Visit(block, unit, bin, values, tap);
  }

  // Calls task(channel, element of the input) for the site's channels at one pixel.
  template <typename Task>
  constexpr void AtPixel(const Site& site, int64_t pixel, const Task& task) const {
    if (!Sampler::kOwnMaps && interleaved) {
      for (int64_t c = 0; c < kChannelBlock; ++c) task(c, site.from + pixel * kChannelBlock + c);
    } else {
      for (int64_t c = 0; c < site.channels; ++c) task(c, site.from + pixel + c * site.from_step);
    }
  }

  Sampler sampler;
  const T* parameters[2];  // A null tensor reads as ones.
  bool interleaved;        // Whether the input and its gradient are [blocks, pixels, kChannelBlock].
  int64_t padding;         // If so, the channels of zeros that fill each group's last block.
};

template <typename T, typename Sampler>
struct Sample {
  OARLOCK_PORTABLE void operator()(int64_t block, int64_t unit, int64_t bin) const {
    const Site site = sampling.Locate(block, unit, bin);
    T sums[kChannelBlock] = {};
    sampling.template Visit<T>(block, unit, bin, [&](int64_t pixel, T weight) {
      sampling.AtPixel(site, pixel, [&](int64_t c, int64_t at) { sums[c] += weight * input[at]; });
    });
    for (int64_t c = 0; c < site.channels; ++c) output[site.to + c * site.to_step] = sums[c];
  }

  Sampling<T, Sampler> sampling;
  const T* input;
  T* output;
};

// Accumulates the input's gradient.
template <typename T, typename Sampler>
struct SampleInputGradient {
  OARLOCK_PORTABLE void operator()(int64_t block, int64_t unit, int64_t bin) const {
    const Site site = sampling.Locate(block, unit, bin);
    T terms[kChannelBlock] = {};
    for (int64_t c = 0; c < site.channels; ++c) terms[c] = upstream[site.to + c * site.to_step];
    sampling.template Visit<T>(block, unit, bin, [&](int64_t pixel, T weight) {
      sampling.AtPixel(site, pixel, [&](int64_t c, int64_t at) { Accumulate(gradient + at, weight * terms[c]); });
    });
  }

  Sampling<T, Sampler> sampling;
  const T* upstream;
  T* gradient;
};

// Accumulates the gradients of the parameters, where they are not null.
template <typename T, typename Sampler>
struct SampleParameterGradient {
  OARLOCK_PORTABLE void operator()(int64_t unit, int64_t block, int64_t bin) const {
    using Number = Dual<T, Sampler::kParameters>;
    const Site site = sampling.Locate(block, unit, bin);
    T terms[kChannelBlock] = {};
    for (int64_t c = 0; c < site.channels; ++c) terms[c] = upstream[site.to + c * site.to_step];
    T slopes[Sampler::kParameters] = {};
    sampling.template Visit<Number>(block, unit, bin, [&](int64_t pixel, const Number& weight) {
      T sum = 0;
      sampling.AtPixel(site, pixel, [&](int64_t c, int64_t at) { sum += terms[c] * input[at]; });
      for (int i = 0; i < Sampler::kParameters; ++i) slopes[i] += weight.slopes[i] * sum;
    });
    for (int i = 0; i < Sampler::kParameters; ++i) {
      const ParameterPlace place = sampling.sampler.Parameter(block, unit, bin, i);
      if (gradients[place.tensor] != nullptr) Accumulate(gradients[place.tensor] + place.at, slopes[i]);
    }
  }

  Sampling<T, Sampler> sampling;
  const T* input;
  const T* upstream;
  T* gradients[2];
};

}  // namespace oarlock
