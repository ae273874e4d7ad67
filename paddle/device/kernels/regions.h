// Samplers that pool each region of interest to a grid of bins: see sampling.h. A unit is a region.
#pragma once

#include "paddle/device/kernels/sampling.h"

namespace oarlock {

// The input is [images, channels * maps, height, width], and the result [regions, channels, rows, columns].
template <typename T>
struct RegionBins {
  static constexpr int kParameters = 0;
  static constexpr bool kOwnMaps = false;

  constexpr Site Locate(int64_t block, int64_t region, int64_t bin) const { return LocateIn(block, region, bin, 0, 1); }

  constexpr Site LocateIn(int64_t block, int64_t region, int64_t bin, int64_t map, int64_t maps) const {
    const int64_t channel = blocks.First(block);
    const int64_t plane = height * width;
    return {blocks.Size(block), (images[region] * input_channels + channel * maps + map) * plane, maps * plane,
            (region * blocks.channels + channel) * bins + bin, bins};
  }

  // A bin's place in the grid. They are few, and a 32-bit division is faster.
  constexpr int64_t Row(int64_t bin) const { return static_cast<uint32_t>(bin) / static_cast<uint32_t>(columns); }
  constexpr int64_t Column(int64_t bin) const { return bin - Row(bin) * columns; }

  ChannelBlocks blocks;
  int64_t units, bins;
  int64_t rows, columns;
  int64_t input_channels, height, width;
  const T* boxes;
  const int64_t* images;  // Of each region.
  T scale;
};

// Evenly spaced samples along one axis of a bin. Those that are up to a pixel outside read the edge.
template <typename T>
struct EvenSamples {
  // With `asked` 0, there is about one for each pixel.
  constexpr EvenSamples(T start, T extent, int64_t asked, int64_t size)
      : start(start), extent(extent), count(asked > 0 ? asked : CeilWithin(extent, 0, 1 << 30)), size(size) {
    // However large the box is, only those near the image matter.
    if (asked > 0 || count <= 2 * size + 4) return;
    first = FloorWithin((-2 - start) / extent * count, 0, count);
    last = std::min(count, first + 2 * size + 8);
  }

  // Adjacent samples share pixels, whose weights are joined.
  template <typename Tap>
  constexpr void Visit(const Tap& tap) const {
    Neighbours<T> held{{-1, -1}, {0, 0}};
    for (int64_t i = first; i < last; ++i) {
      const T at = start + (i + T{0.5}) * extent / count;
      if (!(at >= -1 && at <= size)) continue;
      auto next = Neighbours<T>::Clamped(at, size);
      for (int j = 0; j < 2; ++j) {
        if (held.index[j] < 0) continue;
        if (held.index[j] == next.index[0]) {
          next.weight[0] += held.weight[j];
        } else if (held.index[j] == next.index[1]) {
          next.weight[1] += held.weight[j];
        } else {
          tap(held.index[j], held.weight[j]);
        }
      }
      held = next;
    }
    held.Visit(tap);
  }

  T start, extent;
  int64_t count, size;
  int64_t first = 0, last = count;
};

// A few taps of an axis, worked out once.
template <typename T>
struct ListedTaps {
  static constexpr int kMost = 8;

  template <typename Tap>
  constexpr void Visit(const Tap& tap) const {
    for (int i = 0; i < count; ++i) tap(index[i], weight[i]);
  }

  int count = 0;
  int64_t index[kMost];
  T weight[kMost];
};

template <typename T>
struct AlignedRegionSampler : RegionBins<T> {
  template <typename Tap>
  OARLOCK_PORTABLE void Visit(int64_t /*block*/, int64_t region, int64_t bin, const T* /*none*/, const Tap& tap) const {
    const auto along = [&](int axis, int64_t place, int64_t places, int64_t size) {
      const T shift = centred ? 0.5 : 0;
      const T start = this->boxes[4 * region + axis] * this->scale - shift;
      const T extent = this->boxes[4 * region + axis + 2] * this->scale - shift - start;
      const T step = (centred ? extent : std::max<T>(extent, 1)) / places;
      return EvenSamples<T>(start + place * step, step, samples, size);
    };
    const auto across = along(0, this->Column(bin), this->columns, this->width);
    const auto down = along(1, this->Row(bin), this->rows, this->height);
    const T share = T{1} / std::max<int64_t>(down.count * across.count, 1);
    // Each sample adds two taps at most.
    for (auto part = across; part.first < across.last; part.first = part.last) {
      part.last = std::min(across.last, part.first + ListedTaps<T>::kMost / 2);
      ListedTaps<T> listed;
      part.Visit([&](int64_t x, T weight) {
        listed.index[listed.count] = x;
        listed.weight[listed.count++] = weight;
      });
      VisitPlane(down, listed, this->width, share, tap);
    }
  }

  int64_t samples;
  bool centred;  // Whether coordinates count from a pixel's corner, so that its centre is at 0.5.
};

// The whole pixels that a bin touches along one axis.
template <typename T>
struct CoveredPixels {
  constexpr CoveredPixels(T low, T high, int64_t size)
      : begin(FloorWithin(low, 0, size)), end(std::max(CeilWithin(high, 0, size), begin)) {}

  template <typename Tap>
  constexpr void Visit(const Tap& tap) const {
    for (int64_t i = begin; i < end; ++i) tap(i, T{1});
  }

  int64_t begin, end;
};

// The mean of a bin, in a map of its own.
template <typename T>
struct PositionSensitiveSampler : RegionBins<T> {
  static constexpr bool kOwnMaps = true;

  constexpr Site Locate(int64_t block, int64_t region, int64_t bin) const {
    return this->LocateIn(block, region, bin, bin, this->bins);
  }

  template <typename Tap>
  OARLOCK_PORTABLE void Visit(int64_t /*block*/, int64_t region, int64_t bin, const T* /*none*/, const Tap& tap) const {
    const auto along = [&](int axis, int64_t place, int64_t places, int64_t size) {
      const T start = std::round(this->boxes[4 * region + axis]) * this->scale;
      const T end = (std::round(this->boxes[4 * region + axis + 2]) + 1) * this->scale;
      const T step = std::max<T>(end - start, 0.1) / places;
      return CoveredPixels<T>(place * step + start, (place + 1) * step + start, size);
    };
    const auto across = along(0, this->Column(bin), this->columns, this->width);
    const auto down = along(1, this->Row(bin), this->rows, this->height);
    VisitPlane(down, across, this->width, T{1} / ((down.end - down.begin) * (across.end - across.begin)), tap);
  }
};

// Each pixel's share in the integral of the linear interpolation over [low, high].
template <typename Number>
struct IntegratedPixels {
  // The area of a pixel's tent up to that distance from its peak.
  static constexpr Number Area(const Number& to) {
    if (ValueOf(to) <= -1 || ValueOf(to) >= 1) return ValueOf(to) > 0 ? 1 : 0;
    return ValueOf(to) < 0 ? (1 + to) * (1 + to) * 0.5F : 1 - (1 - to) * (1 - to) * 0.5F;
  }

  template <typename Tap>
  constexpr void Visit(const Tap& tap) const {
    const int64_t last = CeilWithin(ValueOf(high), -1, size - 1);
    for (int64_t i = FloorWithin(ValueOf(low), 0, size); i <= last; ++i) tap(i, Area(high - i) - Area(low - i));
  }

  Number low, high;
  int64_t size;
};

// The exact mean of the bilinear surface over a bin. The parameters are the box.
template <typename T>
struct PreciseRegionSampler : RegionBins<T> {
  static constexpr int kParameters = 4;

  constexpr ParameterPlace Parameter(int64_t /*block*/, int64_t region, int64_t /*bin*/, int i) const {
    return {0, 4 * region + i};
  }

  template <typename Number, typename Tap>
  constexpr void Visit(int64_t /*block*/, int64_t /*region*/, int64_t bin, const Number* box, const Tap& tap) const {
    const Number wide = (box[2] - box[0]) * this->scale / this->columns;
    const Number high = (box[3] - box[1]) * this->scale / this->rows;
    if (!(ValueOf(wide) > 0 && ValueOf(high) > 0)) return;
    const Number left = box[0] * this->scale + wide * this->Column(bin);
    const Number top = box[1] * this->scale + high * this->Row(bin);
    VisitPlane(IntegratedPixels<Number>{top, top + high, this->height},
               IntegratedPixels<Number>{left, left + wide, this->width}, this->width, 1 / (wide * high), tap);
  }
};

// The mean of samples of a shifted bin. The parameters are the shift, [regions, groups, 2, part rows, part columns].
template <typename T>
struct DeformedRegionSampler : RegionBins<T> {
  static constexpr int kParameters = 2;
  static constexpr bool kOwnMaps = true;

  // The cell of a coarser grid in which a bin starts.
  constexpr int64_t Cell(int64_t bin, const int64_t* grid) const {
    return this->Row(bin) * grid[0] / this->rows * grid[1] + this->Column(bin) * grid[1] / this->columns;
  }

  constexpr Site Locate(int64_t block, int64_t region, int64_t bin) const {
    return this->LocateIn(block, region, bin, Cell(bin, maps), maps[0] * maps[1]);
  }

  constexpr ParameterPlace Parameter(int64_t block, int64_t region, int64_t bin, int i) const {
    const int64_t groups = this->blocks.count / this->blocks.blocks_per_group;
    return {0, ((region * groups + this->blocks.Group(block)) * 2 + i) * parts[0] * parts[1] + Cell(bin, parts)};
  }

  template <typename Number>
  struct Samples {
    constexpr bool Counts(int64_t i) const { return ValueOf(At(i)) >= -0.5 && ValueOf(At(i)) <= size - 0.5; }
    constexpr Number At(int64_t i) const { return start + i * step; }

    constexpr int64_t Inside() const {
      int64_t inside = 0;
      for (int64_t i = 0; i < count; ++i) inside += Counts(i) ? 1 : 0;
      return inside;
    }

    template <typename Tap>
    constexpr void Visit(const Tap& tap) const {
      for (int64_t i = 0; i < count; ++i) {
        if (Counts(i)) Neighbours<Number>::Clamped(At(i), size).Visit(tap);
      }
    }

    Number start;
    T step;
    int64_t count, size;
  };

  template <typename Number, typename Tap>
  OARLOCK_PORTABLE void Visit(int64_t /*block*/, int64_t region, int64_t bin, const Number* shift,
                              const Tap& tap) const {
    const auto along = [&](int axis, int64_t place, int64_t places, int64_t size) {
      const T start = std::round(this->boxes[4 * region + axis]) * this->scale - T{0.5};
      const T end = (std::round(this->boxes[4 * region + axis + 2]) + 1) * this->scale - T{0.5};
      const T extent = std::max<T>(end - start, 0.1);
      const T step = extent / places;
      return Samples<Number>{place * step + start + shift[axis] * shift_scale * extent, step / samples, samples, size};
    };
    const auto across = along(0, this->Column(bin), this->columns, this->width);
    const auto down = along(1, this->Row(bin), this->rows, this->height);
    VisitPlane(down, across, this->width, Number(T{1} / std::max<int64_t>(down.Inside() * across.Inside(), 1)), tap);
  }

  int64_t maps[2], parts[2];  // Rows and columns.
  int64_t samples;
  T shift_scale;
};

// The maximum of each bin, or 0 for an empty one. NaN is the greatest.
template <typename T>
struct RegionMaximum : RegionBins<T> {
  OARLOCK_PORTABLE void operator()(int64_t block, int64_t region, int64_t bin) const {
    const auto along = [&](int axis, int64_t place, int64_t places, int64_t size) {
      const T start = std::round(this->boxes[4 * region + axis] * this->scale);
      const T end = std::round(this->boxes[4 * region + axis + 2] * this->scale);
      const T step = std::max<T>(end - start + 1, 1) / places;
      return CoveredPixels<T>(std::floor(place * step) + start, std::ceil((place + 1) * step) + start, size);
    };
    const auto across = along(0, this->Column(bin), this->columns, this->width);
    const auto down = along(1, this->Row(bin), this->rows, this->height);
    const bool empty = across.begin == across.end || down.begin == down.end;
    const Site site = this->Locate(block, region, bin);
    for (int64_t c = 0; c < site.channels; ++c) {
      const int64_t first = site.from + c * site.from_step;
      int64_t best = empty ? -1 : down.begin * this->width + across.begin;
      T greatest = empty ? 0 : input[first + best];
      VisitPlane(down, across, this->width, T{1}, [&](int64_t pixel, T /*one*/) {
        const T value = input[first + pixel];
        // As arithmetic, since a branch on this could not be predicted.
        best += (pixel - best) * static_cast<int64_t>(value > greatest);
        greatest = std::max(greatest, value);
        if (std::isnan(value)) {
          best = pixel;
          greatest = value;
        }
      });
      const int64_t at = site.to + c * site.to_step;
      if (upstream == nullptr) output[at] = greatest;
      if (upstream != nullptr && !empty) Accumulate(output + first + best, upstream[at]);
      if (positions != nullptr) positions[at] = best;
    }
  }

  const T* input;
  const T* upstream;  // If not null, `output` accumulates the input's gradient.
  T* output;
  int64_t* positions;  // May be null.
};

}  // namespace oarlock
