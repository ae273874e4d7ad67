#include "paddle/device/cpu/division.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/division.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

HWY_INLINE bool AllBelow(Vec<double> v, double limit) { return hn::AllTrue(Tag<double>(), hn::Abs(v) < Splat(limit)); }

// Below 2^52, no quotient is near enough to the next integer to be rounded to it. A divisor of 0 gives no number.
int64_t DivideIntegersImpl(const int64_t* a, const int64_t* b, int64_t* result, int64_t count, bool remainders) {
  int64_t i = 0;
  for (; i + kLanes<double> <= count; i += kLanes<double>) {
    const Vec<double> x = hn::ConvertTo(Tag<double>(), Load(a + i)), y = hn::ConvertTo(Tag<double>(), Load(b + i));
    const Vec<double> quotient = hn::Trunc(x / y);
    if (!AllBelow(hn::Abs(x) + hn::Abs(quotient), 0x1p52)) break;
    Store(hn::ConvertTo(Tag<int64_t>(), remainders ? hn::NegMulAdd(quotient, y, x) : quotient), result + i);
  }
  return i;
}

// A quotient of 28 bits times a divisor of 24 is exact.
int64_t FloatRemaindersImpl(const float* a, const float* b, float* result, int64_t count) {
  const Tag<double> wide;
  const hn::Rebind<float, Tag<double>> narrow;
  const Vec<double> zero = Splat(0.0);
  int64_t i = 0;
  for (; i + kLanes<double> <= count; i += kLanes<double>) {
    const Vec<double> x = hn::PromoteTo(wide, hn::LoadU(narrow, a + i));
    const Vec<double> y = hn::PromoteTo(wide, hn::LoadU(narrow, b + i));
    const Vec<double> quotient = x / y;
    if (!AllBelow(quotient, 0x1p28) || !AllBelow(y, std::numeric_limits<double>::infinity())) break;
    const Vec<double> rest = hn::CopySign(hn::NegMulAdd(hn::Trunc(quotient), y, x), x);
    hn::StoreU(hn::DemoteTo(narrow, hn::IfThenElse(rest * y < zero, rest + y, rest)), narrow, result + i);
  }
  return i;
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(DivideIntegersImpl);
HWY_EXPORT(FloatRemaindersImpl);

int64_t DivideIntegers(const int64_t* a, const int64_t* b, int64_t* result, int64_t count, bool remainders) {
  return HWY_DYNAMIC_DISPATCH(DivideIntegersImpl)(a, b, result, count, remainders);
}

int64_t FloatRemainders(const float* a, const float* b, float* result, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(FloatRemaindersImpl)(a, b, result, count);
}

}  // namespace oarlock::cpu
#endif
