// The steps of device/kernels/scalar.h on vectors. In float32 they are within 3 units in the last place, for any
// input, infinities and NaN included; results below 1e-37 may be 0. float64 goes through the C library.
#if defined(OARLOCK_SIMD_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OARLOCK_SIMD_MATH_H_
#undef OARLOCK_SIMD_MATH_H_
#else
#define OARLOCK_SIMD_MATH_H_
#endif

#include <hwy/contrib/math/math-inl.h>

#include <limits>

#include "paddle/device/cpu/simd.h"
#include "paddle/device/kernels/scalar.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

using Floats = Vec<float>;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Keeps NaN, which Highway's Min and Max treat differently on each target.
HWY_INLINE Floats Limit(Floats x, float low, float high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::Min(Splat(high), hn::Max(Splat(low), x));  // These give their second operand if it is NaN.
#else
  x = hn::IfThenElse(x < Splat(low), Splat(low), x);
  return hn::IfThenElse(x > Splat(high), Splat(high), x);
#endif
}

template <typename... Rest>
HWY_INLINE Floats Polynomial(Floats x, float constant, Rest... higher) {
  if constexpr (sizeof...(Rest) == 0) {
    return Splat(constant);
  } else {
    return hn::MulAdd(Polynomial(x, higher...), x, Splat(constant));
  }
}

// exp(x) = 2^(n - bias) * 2^bias * (1 + fraction), for x in [-87, 89].
struct SplitExponential {
  HWY_INLINE explicit SplitExponential(Floats x, int bias = 0) {
    // Adding 1.5 * 2^23 rounds x / ln 2 to the integer n, and leaves n + 127 in the low bits.
    const Floats shifter = Splat(0x1.8p23F + 127);
    const Floats shifted = hn::MulAdd(x, Splat(1.44269504F), shifter);
    const Floats n = shifted - shifter;
    const Floats r = hn::NegMulAdd(n, Splat(-2.12194440e-4F), hn::NegMulAdd(n, Splat(0.693359375F), x));
    // Taylor's series of expm1 on |r| <= ln 2 / 2, in pairs so that the chain of dependent steps is short.
    const Floats r2 = r * r;
    const Floats upper = hn::MulAdd(Polynomial(r, 1.F / 720, 1.F / 5040), r2, Polynomial(r, 1.F / 24, 1.F / 120));
    fraction = hn::MulAdd(hn::MulAdd(upper, r2, Polynomial(r, 1.F / 2, 1.F / 6)), r2, r);
    const Floats exponent = bias == 0 ? shifted : shifted - Splat(static_cast<float>(bias));
    power = hn::BitCast(Tag<float>(), hn::ShiftLeft<23>(hn::BitCast(Tag<int32_t>(), exponent)));
  }

  Floats power;
  Floats fraction;
};

HWY_INLINE Floats ExpOf(Floats x) {
  const SplitExponential e(Limit(x, -86.5F, 89), 1);  // 2^128 is no float, though e^88.7 is.
  const Floats half = hn::MulAdd(e.power, e.fraction, e.power);
  return hn::IfThenZeroElse(x < Splat(-86.5F), half + half);
}

HWY_INLINE Floats Expm1Of(Floats x) {
  const SplitExponential e(Limit(x, -20, 89), 1);
  const Floats half = hn::MulAdd(e.power, e.fraction, e.power - Splat(0.5F));
  return hn::IfThenElse(hn::Abs(x) < Splat(0x1p-30F), x, half + half);
}

HWY_INLINE Floats SigmoidOf(Floats x) {
  const SplitExponential e(Limit(hn::Neg(x), -20, 89));
  return Splat(1.F) / hn::MulAdd(e.power, e.fraction + Splat(1.F), Splat(1.F));
}

// Through expm1, which keeps it accurate near zero.
HWY_INLINE Floats TanhOf(Floats x) {
  const SplitExponential e(Limit(x + x, -20, 20));
  const Floats expm1 = hn::MulAdd(e.power, e.fraction, e.power - Splat(1.F));
  return expm1 / (expm1 + Splat(2.F));
}

// A minimax fit of atanh(erf(x)) / x on [0, 4]; beyond that erf rounds to 1.
HWY_INLINE Floats ErfOf(Floats x) {
  x = Limit(x, -4, 4);
  return TanhOf(x * Polynomial(x * x, 1.12837925F, 0.102769899F, -1.95437783e-4F, -6.14621059e-4F, 8.4460066e-5F,
                               -4.75425215e-6F, 2.21185715e-8F, 5.69092884e-9F));
}

// Highway's logarithms are right only where `argument` is positive and finite.
HWY_INLINE Floats WithLogLimits(Floats argument, Floats logarithm) {
  const Floats nan = Splat(std::numeric_limits<float>::quiet_NaN());
  const Floats outside = hn::IfThenElse(argument == Splat(0.F), Splat(-kInfinity), nan);
  return hn::IfThenElse(argument == Splat(kInfinity), argument,
                        hn::IfThenElse(argument > Splat(0.F), logarithm, outside));
}

template <typename V>
HWY_NOINLINE V ApplyToLanes(Code code, V a) {
  using T = hn::TFromV<V>;
  HWY_ALIGN T lanes[kLanes<T>];
  Store(a, lanes);
  for (T& lane : lanes) lane = Evaluate(code, lane);
  return Load(lanes);
}

// Highway's sine and cosine lose precision far from zero, and near their own zeros.
template <Code code>
HWY_INLINE Floats WaveOf(Floats x) {
  const Floats wave = code == Code::kSin ? hn::Sin(Tag<float>(), x) : hn::Cos(Tag<float>(), x);
  const auto precise = hn::And(hn::Abs(x) < Splat(39000.F), hn::Abs(wave) >= hn::Abs(x) * Splat(0x1p-20F));
  return hn::AllTrue(Tag<float>(), precise) ? wave : hn::IfThenElse(precise, wave, ApplyToLanes(code, x));
}

// Whether Apply has vector instructions for it.
template <typename T>
constexpr bool HasVectorStep(Code code) {
  if (std::is_integral_v<T>) return code <= Code::kCeil && code != Code::kMultiply && code != Code::kDivide;
  return code < (std::is_same_v<T, float> ? Code::kFirstScalar : Code::kExp);
}

template <Code code, typename V>
HWY_INLINE V Apply(V a, V b, V c) {
  using T = hn::TFromV<V>;
  constexpr bool kInteger = std::is_integral_v<T>;
  const V one = Splat(T{1});
  if constexpr (code == Code::kAdd) return a + b;
  else if constexpr (kInteger && code == Code::kMax) return hn::Max(a, b);
  else if constexpr (kInteger && code == Code::kMin) return hn::Min(a, b);
  else if constexpr (kInteger && code == Code::kLessEqual) return hn::IfThenZeroElse(b < a, one);
  else if constexpr (kInteger && (code == Code::kFloor || code == Code::kCeil)) return a;
  else if constexpr (code == Code::kSubtract) return a - b;
  else if constexpr (code == Code::kMultiply) return a * b;
  else if constexpr (code == Code::kDivide) return a / b;
  else if constexpr (code == Code::kMax) return hn::IfThenElse(hn::Or(a < b, hn::IsNaN(b)), b, a);
  else if constexpr (code == Code::kMin) return hn::IfThenElse(hn::Or(b < a, hn::IsNaN(b)), b, a);
  else if constexpr (code == Code::kLess) return hn::IfThenElseZero(a < b, one);
  else if constexpr (code == Code::kLessEqual) return hn::IfThenElseZero(a <= b, one);
  else if constexpr (code == Code::kEqual) return hn::IfThenElseZero(a == b, one);
  else if constexpr (code == Code::kSelect) return hn::IfThenElse(a == Splat(T{0}), c, b);
  else if constexpr (code == Code::kNegate) return hn::Neg(a);
  else if constexpr (code == Code::kAbs) return hn::Abs(a);
  else if constexpr (code == Code::kFloor) return hn::Floor(a);
  else if constexpr (code == Code::kCeil) return hn::Ceil(a);
  else if constexpr (code == Code::kSqrt && HWY_TARGET != HWY_SCALAR) return hn::Sqrt(a);
  else if constexpr (code == Code::kSqrt || !std::is_same_v<T, float>) return ApplyToLanes(code, a);
  else if constexpr (code == Code::kExp) return ExpOf(a);
  else if constexpr (code == Code::kExpm1) return Expm1Of(a);
  else if constexpr (code == Code::kLog) return WithLogLimits(a, hn::Log(Tag<T>(), a));
  else if constexpr (code == Code::kLog1p) return WithLogLimits(a + one, hn::Log1p(Tag<T>(), a));
  else if constexpr (code == Code::kTanh) return TanhOf(a);
  else if constexpr (code == Code::kSigmoid) return SigmoidOf(a);
  else if constexpr (code == Code::kErf) return ErfOf(a);
  else if constexpr (code == Code::kSin || code == Code::kCos) return WaveOf<code>(a);
}

template <Code code, typename V>
HWY_INLINE V Apply(V a, V b) {
  return Apply<code>(a, b, a);
}

template <Code code, typename V>
HWY_INLINE V Apply(V a) {
  return Apply<code>(a, a, a);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
