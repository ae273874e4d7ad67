// Vector helpers for the channels of a pixel. It is let in once for each instruction set, as simd.h is.
#if defined(OARLOCK_PIXELS_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OARLOCK_PIXELS_H_
#undef OARLOCK_PIXELS_H_
#else
#define OARLOCK_PIXELS_H_
#endif

#include <utility>

#include "paddle/device/cpu/images/kernel.h"
#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

constexpr int64_t kWide = kLanes<float>;
constexpr int64_t kGranule = std::min<int64_t>(kWide, 8);  // Pitches are multiples of it.
using GranuleTag = hn::CappedTag<float, kGranule>;

template <int kCount, typename Body>
HWY_INLINE void Unroll(const Body& body) {
#pragma GCC unroll 32
  for (int i = 0; i < kCount; ++i) body(i);
}

template <typename V>
HWY_INLINE hn::Vec<GranuleTag> FirstGranule(V v) {
  if constexpr (kGranule == kWide) return v;
  else return hn::LowerHalf(hn::Half<hn::DFromV<V>>(), v);
}

// Calls body(store), where store(vector, to) writes no further than the pixel, of which `left` floats remain.
template <typename Body>
HWY_INLINE void WithStore(int64_t left, const Body& body) {
  if (kGranule == kWide || left >= kWide) {
    body([](Vec<float> v, float* to) OARLOCK_INLINE { Store(v, to); });
  } else {
    body([](Vec<float> v, float* to) OARLOCK_INLINE { hn::StoreU(FirstGranule(v), GranuleTag(), to); });
  }
}

// Calls each(apply), which must call apply(sum) on every vector that is to be activated. NaN stays NaN: x86 then gives
// the second operand of Min and Max, and NEON's minimum and maximum of numbers must be avoided.
template <typename Each>
HWY_INLINE void Activate(const Activation& activation, const Each& each) {
  const auto limit = [&]<typename V>(V x) OARLOCK_INLINE {
    const V low = hn::Set(hn::DFromV<V>(), activation.low);
    const V high = hn::Set(hn::DFromV<V>(), activation.high);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
    return hn::Min(high, hn::Max(low, x));
#else
    return hn::IfThenElse(x < low, low, hn::IfThenElse(x > high, high, x));
#endif
  };
  if (activation.kind == Activation::kClamp) {
    each([&](auto& x) OARLOCK_INLINE { x = limit(x); });
  } else if (activation.kind == Activation::kGated) {
    each([&]<typename V>(V& x) OARLOCK_INLINE {
      const hn::DFromV<V> d;
      const V gate = limit(hn::MulAdd(x, hn::Set(d, activation.slope), hn::Set(d, activation.offset)));
      x = hn::MulAdd(x, gate, hn::Set(d, activation.shift));
    });
  }
}

template <int kCount>
HWY_INLINE void ActivateAll(const Activation& activation, Vec<float> (&sums)[kCount]) {
  Activate(activation,
           [&](const auto& apply) OARLOCK_INLINE { Unroll<kCount>([&](int i) OARLOCK_INLINE { apply(sums[i]); }); });
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
