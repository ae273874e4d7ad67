// Pooling goes tap by tap: one tap of every window in a block of planes is copied into a row, so that the arithmetic
// fills whole vectors however narrow the planes are.
#include "paddle/device/pooling.h"

#include <cstring>
#include <limits>
#include <utility>

#include "paddle/device/cpu/boxes.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/rows.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/pooling.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd_total.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

using Range = Window::Range;
using Ranges = std::array<Range, 4>;
using Point = std::array<int64_t, 4>;

template <typename Visit>
void ForEachPoint(const Ranges& ranges, const Visit& visit) {
  for (int64_t a = ranges[0].begin; a < ranges[0].end; ++a) {
    for (int64_t b = ranges[1].begin; b < ranges[1].end; ++b) {
      for (int64_t c = ranges[2].begin; c < ranges[2].end; ++c) {
        for (int64_t d = ranges[3].begin; d < ranges[3].end; ++d) visit(Point{a, b, c, d});
      }
    }
  }
}

template <typename T>
class Pooler {
 public:
  using Index = hwy::MakeSigned<T>;

  explicit Pooler(const Pooling& pooling) : p_(pooling) {
    for (int i = 3; i >= 0; --i) {
      const Window& axis = p_.axes[i];
      in_strides_[i] = std::exchange(inputs_, inputs_ * axis.size);
      out_strides_[i] = std::exchange(outputs_, outputs_ * axis.places);
      places_[i] = {0, axis.places};
      taps_[i] = {std::max<int64_t>(0, -axis.At(axis.places - 1, 0)), std::min(axis.taps, axis.size + axis.padding)};
    }
    constexpr int64_t kBlockElements = 4096;
    block_ = std::clamp<int64_t>(kBlockElements / std::max(inputs_, 4 * outputs_), 1, p_.planes);
    double taps = 1;
    for (const Range& range : taps_) taps *= static_cast<double>(range.count());
    by_window_ = p_.adaptive || block_ * outputs_ < 16 || taps > static_cast<double>(inputs_);
    Tabulate();
  }

  void Run() const {
    const int64_t cycles = p_.planes * (inputs_ + 2 * outputs_) / 2;
    ParallelFor(p_.planes, cycles, [&](int64_t begin, int64_t end) {
      const Scratch row(Room() * sizeof(T));
      const Scratch values(Room() * sizeof(T));
      const Scratch positions(Room() * sizeof(Index));
      for (; begin < end; begin += block_) {
        const Block block{begin, std::min(block_, end - begin), row.As<T>(), values.As<T>(), positions.As<Index>()};
        p_.kind == Pooling::kMax ? Maxima(block) : Means(block);
      }
    });
  }

 private:
  struct Block {
    int64_t first, planes;
    T* row;  // These three have room for whole vectors.
    T* values;
    Index* positions;  // From the start of the block.
  };

  static constexpr T kNothing = -std::numeric_limits<T>::infinity();

  int64_t Room() const { return RoundUp(block_ * outputs_, kLanes<T>); }
  T* InputOf(const Tensor* tensor, const Block& b) const { return static_cast<T*>(tensor->raw()) + b.first * inputs_; }
  T* OutputOf(const Block& b) const { return static_cast<T*>(p_.output->raw()) + b.first * outputs_; }

  int64_t Offset(const Point& element) const {
    return element[0] * in_strides_[0] + element[1] * in_strides_[1] + element[2] * in_strides_[2] + element[3];
  }

  Ranges WindowAt(const Point& place) const {
    Ranges window;
    for (int i = 0; i < 4; ++i) {
      const Window& axis = p_.axes[i];
      window[i] = p_.adaptive
                      ? Range{place[i] * axis.size / axis.places, DivideUp((place[i] + 1) * axis.size, axis.places)}
                      : Range{std::clamp<int64_t>(axis.At(place[i], 0), 0, axis.size),
                              std::clamp<int64_t>(axis.At(place[i], axis.taps), 0, axis.size)};
    }
    return window;
  }

  // For each window of a block: where its first tap and first element are, or what its sum is divided by.
  void Tabulate() {
    auto* corners = static_cast<Index*>(corners_.Allocate(Room() * sizeof(Index)));
    auto* firsts = static_cast<Index*>(firsts_.Allocate(Room() * sizeof(Index)));
    auto* divisors = static_cast<T*>(divisors_.Allocate(Room() * sizeof(T)));
    int64_t done = 0;
    ForEachPoint(places_, [&](const Point& place) {
      const Ranges window = WindowAt(place);
      Point corner, first;
      T inside = 1, taps = 1;
      for (int i = 0; i < 4; ++i) {
        corner[i] = p_.axes[i].At(place[i], taps_[i].begin);
        first[i] = window[i].begin;
        inside *= window[i].count();
        taps *= p_.axes[i].taps;
      }
      corners[done] = static_cast<Index>(Offset(corner));
      firsts[done] = inside > 0 ? static_cast<Index>(Offset(first)) : -1;
      divisors[done++] = p_.kind == Pooling::kMeanOfTaps && !p_.adaptive ? taps : std::max<T>(inside, 1);
    });
    for (; done < Room(); ++done) {
      corners[done] = static_cast<Index>(corners[done - outputs_] + inputs_);
      firsts[done] = firsts[done - outputs_] < 0 ? -1 : static_cast<Index>(firsts[done - outputs_] + inputs_);
      divisors[done] = divisors[done - outputs_];
    }
  }

  // Calls visit(box, is_whole, distance from the first tap) with the box from each tap's elements to `row`.
  template <typename Visit>
  void ForEachTap(T* input, T* row, int64_t planes, const Visit& visit) const {
    ForEachPoint(taps_, [&](const Point& tap) {
      Box box{kDTypeOf<T>, nullptr, nullptr, {{{planes, inputs_, outputs_}}}};
      int64_t from = 0, to = 0, count = 1, distance = 0;
      for (int i = 0; i < 4; ++i) {
        const Window& axis = p_.axes[i];
        const Range places = axis.Inside(tap[i], 0, axis.places);
        box.axes[i + 1] = {places.count(), axis.stride * in_strides_[i], out_strides_[i]};
        from += axis.At(places.begin, tap[i]) * in_strides_[i];
        to += places.begin * out_strides_[i];
        count *= places.count();
        distance += (tap[i] - taps_[i].begin) * in_strides_[i];
      }
      if (count == 0) return;
      box.from = input + from;
      box.to = row + to;
      visit(box, count == outputs_, distance);
    });
  }

  // Calls visit(window, element) for each element of each window; both count from the start of the block.
  template <typename Visit>
  void ForEachElement(int64_t planes, const Visit& visit) const {
    int64_t output = 0;
    ForEachPoint(places_, [&](const Point& place) {
      const Ranges window = WindowAt(place);
      for (int64_t plane = 0; plane < planes; ++plane) {
        ForEachPoint(window, [&](const Point& at) { visit(plane * outputs_ + output, plane * inputs_ + Offset(at)); });
      }
      ++output;
    });
  }

  static void Fill(T* to, int64_t count, T value) {
    for (int64_t i = 0; i < count; i += kLanes<T>) Store(Splat(value), to + i);
  }

  void FindMaxima(const Block& block) const {
    const auto [first, planes, row, values, positions] = block;
    const int64_t count = planes * outputs_;
    const Index* corners = corners_.As<Index>();
    const Index* firsts = firsts_.As<Index>();
    T* input = InputOf(p_.input, block);
    for (int64_t i = 0; i < count; i += kLanes<T>) {
      const auto empty = hn::RebindMask(Tag<T>(), Load(firsts + i) < Splat(Index{0}));
      Store(hn::IfThenElse(empty, Splat(std::numeric_limits<T>::lowest()), Splat(kNothing)), values + i);
      Store(Load(firsts + i), positions + i);
    }
    if (by_window_) {
      return ForEachElement(planes, [&](int64_t i, int64_t element) {
        if (input[element] <= block.values[i] || std::isnan(block.values[i])) return;
        block.values[i] = input[element];
        block.positions[i] = static_cast<Index>(element);
      });
    }
    const bool locates = p_.positions != nullptr || p_.input_gradient != nullptr || p_.values != nullptr;
    ForEachTap(input, row, planes, [&](const Box& box, bool is_whole, int64_t distance) {
      if (!is_whole) Fill(block.row, count, kNothing);
      CopyBox(box);
      TakeGreater(block, count, locates ? corners : nullptr, static_cast<Index>(distance));
    });
  }

  static void TakeGreater(Block block, int64_t count, const Index* corners, Index distance) {
    for (int64_t i = 0; i < count; i += kLanes<T>) {
      const Vec<T> next = Load(block.row + i);
      const Vec<T> best = Load(block.values + i);
      const auto takes = hn::AndNot(next <= best, best == best);  // NOLINT(misc-redundant-expression): not NaN.
      Store(hn::IfThenElse(takes, next, best), block.values + i);
      if (corners == nullptr) continue;
      const Vec<Index> position = Load(corners + i) + Splat(distance);
      Store(hn::IfThenElse(hn::RebindMask(Tag<Index>(), takes), position, Load(block.positions + i)),
            block.positions + i);
    }
  }

  void Maxima(const Block& block) const {
    FindMaxima(block);
    const int64_t count = block.planes * outputs_;
    T* output = OutputOf(block);
    if (p_.input_gradient != nullptr) {
      T* gradient = InputOf(p_.input_gradient, block);
      std::memset(gradient, 0, block.planes * inputs_ * sizeof(T));
      for (int64_t i = 0; i < count; ++i) {
        if (block.positions[i] >= 0) gradient[block.positions[i]] += output[i];
      }
      return;
    }
    for (int64_t i = 0; p_.values != nullptr && i < count; ++i) {
      block.values[i] = block.positions[i] < 0 ? 0 : InputOf(p_.values, block)[block.positions[i]];
    }
    std::memcpy(output, block.values, count * sizeof(T));
    for (int64_t plane = 0; p_.positions != nullptr && plane < block.planes; ++plane) {
      auto* to = static_cast<int32_t*>(p_.positions->raw()) + block.first * outputs_;
      for (int64_t i = plane * outputs_; i < (plane + 1) * outputs_; ++i) {
        to[i] = static_cast<int32_t>(std::max<int64_t>(block.positions[i] - plane * inputs_, -1));
      }
    }
  }

  void Divide(const T* from, int64_t count, T* to) const {
    ForEachVector<T>(count, [=, divisors = divisors_.As<T>()](int64_t i, int64_t lanes)
                                OARLOCK_INLINE { Store(Load(from + i, lanes) / Load(divisors + i), to + i, lanes); });
  }

  bool IsWholePlane() const {
    return std::ranges::all_of(p_.axes, [](const Window& axis) { return axis.At(0, axis.taps) >= axis.size; });
  }

  void Means(const Block& block) const {
    const int64_t count = block.planes * outputs_;
    T* const values = block.values;
    if (p_.input_gradient != nullptr) {
      T* gradient = InputOf(p_.input_gradient, block);
      Divide(OutputOf(block), count, values);
      if (outputs_ == 1 && IsWholePlane()) return RepeatElements(values, sizeof(T), count, inputs_, gradient);
      std::memset(gradient, 0, block.planes * inputs_ * sizeof(T));
      if (by_window_) return ForEachElement(block.planes, [=](int64_t i, int64_t at) { gradient[at] += values[i]; });
      return ForEachTap(gradient, values, block.planes, [](const Box& box, bool, int64_t) { AddBox(box.Reversed()); });
    }
    T* input = InputOf(p_.values != nullptr ? p_.values : p_.input, block);
    Fill(values, count, 0);
    if (outputs_ == 1 && IsWholePlane()) {
      for (int64_t i = 0; i < count; ++i)
        values[i] = Total<T>(inputs_, [from = input + i * inputs_](int64_t at, int64_t lanes)
                                          OARLOCK_INLINE { return Load(from + at, lanes); });
    } else if (by_window_) {
      ForEachElement(block.planes, [=](int64_t i, int64_t at) { values[i] += input[at]; });
    } else {
      ForEachTap(input, block.row, block.planes, [=, row = block.row](const Box& box, bool is_whole, int64_t) {
        if (!is_whole) Fill(row, count, 0);
        CopyBox(box);
        for (int64_t i = 0; i < count; i += kLanes<T>) Store(Load(values + i) + Load(row + i), values + i);
      });
    }
    Divide(values, count, OutputOf(block));
  }

  const Pooling& p_;
  int64_t inputs_ = 1, outputs_ = 1;  // Of a plane.
  Point in_strides_, out_strides_;
  Ranges places_, taps_;  // Without the taps that never touch the plane.
  int64_t block_;
  bool by_window_;  // For windows that are uneven, too few to fill a vector, or mostly padding.
  Scratch corners_, firsts_, divisors_;
};

void PoolingImpl(const Pooling& pooling) {
  pooling.output->type() == DType::FP32 ? Pooler<float>(pooling).Run() : Pooler<double>(pooling).Run();
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(PoolingImpl);

void Launch(Cpu /*on*/, const Pooling& pooling) {
  if (pooling.output->numel() > 0) return HWY_DYNAMIC_DISPATCH(PoolingImpl)(pooling);
  if (pooling.input_gradient != nullptr) Device::For({}).Fill(*pooling.input_gradient, 0);
}

}  // namespace oarlock::cpu
#endif
