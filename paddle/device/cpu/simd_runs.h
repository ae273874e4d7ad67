// Reducing a run of elements. As with simd.h, the guard lets this in once for each instruction set.
#if defined(OARLOCK_SIMD_RUNS_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OARLOCK_SIMD_RUNS_H_
#undef OARLOCK_SIMD_RUNS_H_
#else
#define OARLOCK_SIMD_RUNS_H_
#endif

#include "paddle/device/cpu/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

template <Code code, typename T>
Vec<T> CombineHalves(const T* from, int64_t count, int64_t stride, int64_t lanes);

// Combines `count` vectors that lie `stride` apart. Long runs are halved, so that a sum's error grows slowly.
template <Code code, typename T>
HWY_INLINE Vec<T> Combine(const T* from, int64_t count, int64_t stride, int64_t lanes) {
  if (count > 256) return CombineHalves<code>(from, count, stride, lanes);
  Vec<T> even = Load(from, lanes);
  if (count == 1) return even;
  Vec<T> odd = Load(from + stride, lanes);
  int64_t i = 2;
  for (; i + 2 <= count; i += 2) {
    even = Apply<code>(even, Load(from + i * stride, lanes));
    odd = Apply<code>(odd, Load(from + (i + 1) * stride, lanes));
  }
  if (i < count) even = Apply<code>(even, Load(from + i * stride, lanes));
  return Apply<code>(even, odd);
}

template <Code code, typename T>
HWY_NOINLINE Vec<T> CombineHalves(const T* from, int64_t count, int64_t stride, int64_t lanes) {
  const int64_t half = count / 2;
  return Apply<code>(Combine<code>(from, half, stride, lanes),
                     Combine<code>(from + half * stride, count - half, stride, lanes));
}

template <Code code, typename T>
HWY_INLINE T CombineScalars(const T* from, int64_t count, int64_t stride) {
  T result = from[0];
  for (int64_t i = 1; i < count; ++i) result = Evaluate(code, result, from[i * stride]);
  return result;
}

// Combines `count` adjacent elements, at least one.
template <Code code, typename T>
HWY_INLINE T CombineRun(const T* from, int64_t count) {
  if (count < std::max<int64_t>(kLanes<T> / 2, 2)) return CombineScalars<code>(from, count, 1);
  const Tag<T> d;
  const Vec<T> neutral = Splat(code == Code::kAdd ? -T{0} : code == Code::kMultiply ? T{1} : *from);
  const int64_t rest = count % kLanes<T>;
  Vec<T> v = count > rest ? Combine<code>(from, count / kLanes<T>, kLanes<T>, kLanes<T>) : neutral;
  if (rest > 0) v = Apply<code>(v, FirstLanes(Load(from + count - rest, rest), rest, neutral));
  if constexpr (code == Code::kAdd) {
    return SumOf(v);
  } else if constexpr (code == Code::kMultiply) {
    HWY_ALIGN T lanes[kLanes<T>];
    Store(v, lanes);
    return CombineScalars<code>(lanes, kLanes<T>, 1);
  } else {
    if constexpr (std::is_floating_point_v<T>) {
      if (!hn::AllFalse(d, hn::IsNaN(v))) return std::numeric_limits<T>::quiet_NaN();
    }
    return hn::GetLane(code == Code::kMax ? hn::MaxOfLanes(d, v) : hn::MinOfLanes(d, v));
  }
}

// The first row that has that value or a NaN.
template <typename T>
HWY_INLINE int64_t FindExtreme(const T* from, int64_t rows, int64_t width, T extreme) {
  int64_t row = 0;
  if constexpr (std::is_floating_point_v<T>) {
    for (; width == 1 && row + kLanes<T> <= rows; row += kLanes<T>) {
      const Vec<T> v = Load(from + row);
      const int64_t lane = hn::FindFirstTrue(Tag<T>(), hn::Or(v == Splat(extreme), hn::IsNaN(v)));
      if (lane >= 0) return row + lane;
    }
  }
  while (row + 1 < rows && from[row * width] != extreme && !std::isnan(from[row * width])) ++row;
  return row;
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
