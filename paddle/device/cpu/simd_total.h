// Sums of vector terms. As with simd.h, the guard lets this in once for each instruction set.
#if defined(OARLOCK_SIMD_TOTAL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OARLOCK_SIMD_TOTAL_H_
#undef OARLOCK_SIMD_TOTAL_H_
#else
#define OARLOCK_SIMD_TOTAL_H_
#endif

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// The sum of the first `lanes` of term(i, lanes), over the vectors of [0, count). Short stretches are summed in T and
// joined in double, so that the error does not grow with the length.
template <typename T, typename Term>
HWY_INLINE double Total(int64_t count, const Term& term) {
  constexpr int64_t kStretch = 128 * kLanes<T>;
  double total = 0;
  for (int64_t i = 0; i < count;) {
    const int64_t end = std::min(count, i + kStretch);
    Vec<T> even = Splat(T{0});
    Vec<T> odd = even;
    for (; i + 2 * kLanes<T> <= end; i += 2 * kLanes<T>) {
      even = even + term(i, kLanes<T>);
      odd = odd + term(i + kLanes<T>, kLanes<T>);
    }
    for (; i < end; i += kLanes<T>) even = even + FirstLanes(term(i, end - i), end - i, Splat(T{0}));
    total += SumOf(even + odd);
  }
  return total;
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
