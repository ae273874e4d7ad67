#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/labels.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/softmax.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// Where the maxima and the logarithms of the sums go; null if nowhere.
template <typename T>
struct Totals {
  T* peaks = nullptr;
  T* logarithms = nullptr;
};

// e^x, but at least e^-64, as in Paddle. A probability of 0 would give cross_entropy after it a gradient of NaN.
template <typename T>
HWY_INLINE Vec<T> FlooredExp(Vec<T> x) {
  const Vec<T> lowest = Splat(T{-64});
  x = hn::IfThenElse(x < lowest, lowest, x);
  if constexpr (std::is_same_v<T, float>) {
    const SplitExponential e(x);  // No x that counts is above 0, so the other limits are not needed.
    return hn::MulAdd(e.power, e.fraction, e.power);
  } else {
    return Apply<Code::kExp>(x);
  }
}

// Along `count` adjacent elements.
template <typename T>
void SoftmaxAlong(const T* from, int64_t count, bool logarithm, T* to, Totals<T> totals) {
  Vec<T> top = Splat(-std::numeric_limits<T>::infinity());
  ForEachVector<T>(count, [&](int64_t i, int64_t lanes)
                              OARLOCK_INLINE { top = hn::Max(top, FirstLanes(Load(from + i, lanes), lanes, top)); });
  top = Splat(MaxOf(top));
  Vec<T> sum = Splat(T{0});
  ForEachVector<T>(count, [&](int64_t i, int64_t lanes) OARLOCK_INLINE {
    __builtin_prefetch(from + count + i);  // The next row arrives during the arithmetic.
    const Vec<T> power = FlooredExp<T>(Load(from + i, lanes) - top);
    sum = sum + FirstLanes(power, lanes, Splat(T{0}));
    if (!logarithm) Store(power, to + i, lanes);
  });
  if (totals.peaks != nullptr) {
    *totals.peaks = hn::GetLane(top);
    *totals.logarithms = std::log(SumOf(sum));
  }
  if (logarithm) {
    const Vec<T> shift = Splat(std::log(SumOf(sum)));
    return ForEachVector<T>(count, [&](int64_t i, int64_t lanes)
                                       OARLOCK_INLINE { Store(Load(from + i, lanes) - top - shift, to + i, lanes); });
  }
  const Vec<T> scale = Splat(1 / SumOf(sum));
  ForEachVector<T>(count,
                   [&](int64_t i, int64_t lanes) OARLOCK_INLINE { Store(Load(to + i, lanes) * scale, to + i, lanes); });
}

// Down `rows` rows, for one vector of columns.
template <typename T>
void SoftmaxDown(const T* from, int64_t rows, int64_t width, int64_t lanes, bool logarithm, T* to, Totals<T> totals) {
  const int64_t end = rows * width;
  Vec<T> top = Splat(-std::numeric_limits<T>::infinity());
  for (int64_t i = 0; i < end; i += width) top = hn::Max(top, Load(from + i, lanes));
  Vec<T> sum = Splat(T{0});
  for (int64_t i = 0; i < end; i += width) {
    const Vec<T> power = FlooredExp<T>(Load(from + i, lanes) - top);
    sum = sum + power;
    if (!logarithm) Store(power, to + i, lanes);
  }
  if (totals.peaks != nullptr) {
    Store(top, totals.peaks, lanes);
    Store(Apply<Code::kLog>(sum), totals.logarithms, lanes);
  }
  if (logarithm) {
    const Vec<T> shift = Apply<Code::kLog>(sum);
    for (int64_t i = 0; i < end; i += width) Store(Load(from + i, lanes) - top - shift, to + i, lanes);
    return;
  }
  const Vec<T> scale = Splat(T{1}) / sum;
  for (int64_t i = 0; i < end; i += width) Store(Load(to + i, lanes) * scale, to + i, lanes);
}

template <typename T>
void SoftmaxOf(const SoftmaxWithTotals& whole) {
  const Softmax& softmax = whole.softmax;
  const int64_t width = softmax.width;
  const int64_t vectors = DivideUp(width, kLanes<T>);
  const int64_t tasks = softmax.segments.count * vectors;
  ParallelFor(tasks, softmax.input->numel() + tasks * 60, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t segment = vectors == 1 ? task : task / vectors;
      const int64_t column = (task - segment * vectors) * kLanes<T>;
      const int64_t offset = softmax.segments.Begin(segment) * width + column;
      const T* from = static_cast<const T*>(softmax.input->raw()) + offset;
      T* to = static_cast<T*>(softmax.output->raw()) + offset;
      Totals<T> totals;
      if (whole.peaks != nullptr) {
        const int64_t place = segment * width + column;
        totals = {static_cast<T*>(whole.peaks->raw()) + place, static_cast<T*>(whole.log_totals->raw()) + place};
      }
      if (width == 1) {
        SoftmaxAlong(from, softmax.segments.Length(segment), softmax.logarithm, to, totals);
      } else {
        SoftmaxDown(from, softmax.segments.Length(segment), width, width - column, softmax.logarithm, to, totals);
      }
    }
  });
}

void SoftmaxImpl(const SoftmaxWithTotals& whole) {
  whole.softmax.input->type() == DType::FP32 ? SoftmaxOf<float>(whole) : SoftmaxOf<double>(whole);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(SoftmaxImpl);

void Launch(Cpu /*on*/, const SoftmaxWithTotals& softmax) { HWY_DYNAMIC_DISPATCH(SoftmaxImpl)(softmax); }

void Launch(Cpu on, const Softmax& softmax) { Launch(on, SoftmaxWithTotals{softmax, nullptr, nullptr}); }

}  // namespace oarlock::cpu
#endif
