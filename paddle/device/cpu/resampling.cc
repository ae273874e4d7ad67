// Resamples one axis at a time, a few planes at once so that what lies between two passes stays in the cache.
#include "paddle/device/resampling.h"

#include "paddle/core/shape.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/resampling.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// Turns [lines, size, inner] into [lines, places, inner].
template <typename T>
class AxisPass {
 public:
  AxisPass(const Resampling::Axis& axis, int64_t lines, int64_t inner) : axis_(&axis), lines_(lines), inner_(inner) {
    if (inner == 1) LayOutVectors();
  }

  int64_t OutputPerPlane() const { return lines_ * axis_->places * inner_; }
  int64_t CyclesPerPlane() const { return OutputPerPlane() * axis_->taps / (inner_ > 1 || near_ ? 4 : 1); }

  void Run(const T* from, T* to, int64_t planes) const {
    const int64_t parts = planes * lines_ * (inner_ > 1 ? axis_->places : 1);
    const auto part = axis_->weights.empty() ? &AxisPass::Part<0>
                      : axis_->taps == 2     ? &AxisPass::Part<2>
                                             : &AxisPass::Part<-1>;
    ParallelFor(parts, planes * CyclesPerPlane(),
                [&](int64_t begin, int64_t end) { (this->*part)(from, to, begin, end); });
  }

 private:
  using Index = hwy::MakeSigned<T>;
  static constexpr int64_t kWidth = kLanes<T>;

  // The taps as [vectors, taps, lanes]. When enlarging, a vector's sources all lie within one vector of the input, and
  // a shuffle replaces the gather.
  void LayOutVectors() {
    const auto& [size, places, taps, sources, weights] = *axis_;
    for (int64_t first = 0; first < places; first += kWidth) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        for (int64_t lane = 0; lane < kWidth; ++lane) {
          const int64_t at = tap * places + std::min(first + lane, places - 1);
          indices_.push_back(sources[at]);
          if (!weights.empty()) weights_.push_back(static_cast<T>(weights[at]));
        }
      }
      const auto [low, high] = std::minmax_element(indices_.end() - taps * kWidth, indices_.end());
      bases_.push_back(std::min<int64_t>(*low, std::max<int64_t>(size - kWidth, 0)));
      near_ = near_ && *high - bases_.back() < kWidth;
    }
    for (int64_t i = 0; near_ && i < std::ssize(indices_); ++i) indices_[i] -= bases_[i / (taps * kWidth)];
  }

  // kTaps is 0 for a copy, and -1 for any number.
  template <int kTaps>
  void Part(const T* from, T* to, int64_t begin, int64_t end) const {
    if (inner_ > 1) return Rows<kTaps>(from, to, begin, end);
    near_ ? Elements<kTaps, true>(from, to, begin, end) : Elements<kTaps, false>(from, to, begin, end);
  }

  template <int kTaps, bool kNear>
  void Elements(const T* from, T* to, int64_t begin, int64_t end) const {
    const int64_t size = axis_->size;
    const int64_t places = axis_->places;
    const int64_t taps = kTaps < 0 ? axis_->taps : std::max(kTaps, 1);
    const Index* indices = indices_.data();
    const T* weights = weights_.data();
    const int64_t* bases = bases_.data();
    for (int64_t line = begin; line < end; ++line) {
      const T* row = from + line * size;
      ForEachVector<T>(places, [&](int64_t i, int64_t lanes) OARLOCK_INLINE {
        const Vec<T> window = kNear ? Load(row + bases[i / kWidth], size) : Splat(T{0});
        Vec<T> sum = Splat(T{0});
        for (int64_t at = i * taps, tap = 0; tap < taps; ++tap, at += kWidth) {
          const Vec<T> picked = kNear ? hn::TableLookupLanes(window, hn::SetTableIndices(Tag<T>(), indices + at))
                                      : hn::GatherIndex(Tag<T>(), row, Load(indices + at));
          if constexpr (kTaps == 0) {
            sum = picked;
          } else {
            const Vec<T> weight = Load(weights + at);
            sum = hn::MulAdd(weight, hn::IfThenZeroElse(hn::Eq(weight, Splat(T{0})), picked), sum);
          }
        }
        Store(sum, to + line * places + i, lanes);
      });
    }
  }

  template <int kTaps>
  void Rows(const T* from, T* to, int64_t begin, int64_t end) const {
    const int64_t inner = inner_;
    const int64_t places = axis_->places;
    const int64_t taps = kTaps < 0 ? axis_->taps : kTaps;
    const int32_t* sources = axis_->sources.data();
    const double* weights = axis_->weights.data();
    const T* line = from + begin / places * axis_->size * inner;
    for (int64_t row = begin, place = begin % places; row < end; ++row) {
      T* target = to + row * inner;
      const T* first = line + sources[place] * inner;
      if (kTaps == 0) {
        ForEachVector<T>(
            inner, [&](int64_t i, int64_t lanes) OARLOCK_INLINE { Store(Load(first + i, lanes), target + i, lanes); });
      } else if (kTaps == 2 && weights[place] != 0 && weights[places + place] != 0) {
        const T* second = line + sources[places + place] * inner;
        const Vec<T> a = Splat(static_cast<T>(weights[place]));
        const Vec<T> b = Splat(static_cast<T>(weights[places + place]));
        ForEachVector<T>(inner, [&](int64_t i, int64_t lanes) OARLOCK_INLINE {
          Store(hn::MulAdd(b, Load(second + i, lanes), hn::Mul(a, Load(first + i, lanes))), target + i, lanes);
        });
      } else {
        ForEachVector<T>(inner, [&](int64_t i, int64_t lanes) OARLOCK_INLINE {
          Vec<T> sum = Splat(T{0});
          for (int64_t at = place; at < taps * places; at += places) {
            if (weights[at] == 0) continue;
            sum = hn::MulAdd(Splat(static_cast<T>(weights[at])), Load(line + sources[at] * inner + i, lanes), sum);
          }
          Store(sum, target + i, lanes);
        });
      }
      if (++place == places) {
        place = 0;
        line += axis_->size * inner;
      }
    }
  }

  const Resampling::Axis* axis_;
  int64_t lines_, inner_;
  std::vector<Index> indices_;
  std::vector<T> weights_;
  std::vector<int64_t> bases_;
  bool near_ = true;
};

// The last axis costs most for each element, so it comes when the others are smallest.
template <typename T>
std::vector<AxisPass<T>> PassesOf(const Resampling& resampling) {
  const auto axes = resampling.axes;
  DDim dims;
  for (const Resampling::Axis& axis : axes) dims.push_back(axis.size);
  std::vector<AxisPass<T>> passes;
  const auto add = [&](int i) {
    passes.emplace_back(axes[i], Extent(dims, 0, i), Extent(dims, i + 1) * resampling.inner);
    dims[i] = axes[i].places;
  };
  for (int i = 0; i < dims.size(); ++i) {
    if (axes[i].places < axes[i].size) add(i);
  }
  for (int i = dims.size() - 1; i >= 0; --i) {
    if (axes[i].places >= axes[i].size) add(i);
  }
  return passes;
}

template <typename T>
void Resample(const Resampling& resampling) {
  constexpr int64_t kBytesBetween = 16 << 10;
  const std::vector<AxisPass<T>> passes = PassesOf<T>(resampling);
  int64_t between = 1;
  int64_t cycles = 0;
  for (const AxisPass<T>& pass : passes) {
    if (&pass != &passes.back()) between = std::max(between, pass.OutputPerPlane());
    cycles += pass.CyclesPerPlane() * resampling.outer;
  }
  const int64_t step = std::max<int64_t>(kBytesBetween / (between * sizeof(T)), 1);
  const int64_t input_plane = resampling.input->numel() / resampling.outer;
  // With few planes, the threads share each pass instead.
  ParallelFor(resampling.outer, resampling.outer >= 4 * MaxThreads() ? cycles : 0, [&](int64_t begin, int64_t end) {
    const Scratch scratch((std::ssize(passes) - 1) * step * between * static_cast<int64_t>(sizeof(T)));
    for (; begin < end; begin += step) {
      const T* from = static_cast<const T*>(resampling.input->raw()) + begin * input_plane;
      for (int64_t i = 0; i < std::ssize(passes); ++i) {
        T* to = i + 1 < std::ssize(passes)
                    ? scratch.As<T>() + i * step * between
                    : static_cast<T*>(resampling.output->raw()) + begin * passes[i].OutputPerPlane();
        passes[i].Run(from, to, std::min(step, end - begin));
        from = to;
      }
    }
  });
}

void ResampleImpl(const Resampling& resampling) {
  resampling.input->type() == DType::FP32 ? Resample<float>(resampling) : Resample<double>(resampling);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(ResampleImpl);

void Launch(Cpu /*on*/, const Resampling& resampling) { HWY_DYNAMIC_DISPATCH(ResampleImpl)(resampling); }

}  // namespace oarlock::cpu
#endif
