#include "paddle/device/cpu/contenders.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/contenders.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// A value that at least `count` of sign * line reach: that of the maxima of some interleaved groups.
float Threshold(std::span<const float> line, int64_t count, Vec<float> sign) {
  constexpr int64_t kGroups = 2 * kMostContended;
  constexpr int64_t kVectors = kGroups / kLanes<float>;
  const Vec<float> lowest = Splat(-std::numeric_limits<float>::infinity());
  Vec<float> tops[kVectors];
  for (Vec<float>& top : tops) top = lowest;
  for (int64_t i = 0; i + kGroups <= std::ssize(line); i += kGroups) {
#pragma GCC unroll 16
    for (int64_t v = 0; v < kVectors; ++v) {
      const Vec<float> x = Load(line.data() + i + v * kLanes<float>) * sign;
      tops[v] = hn::IfThenElse(x > tops[v], x, tops[v]);
    }
  }
  Vec<float> taken = lowest;
  for (; count > 0; --count) {
    Vec<float> best = lowest;
    for (const Vec<float>& top : tops) best = hn::Max(best, top);
    taken = hn::MaxOfLanes(Tag<float>(), best);
    for (Vec<float>& top : tops) top = hn::IfThenElse(top == taken, lowest, top);
  }
  return hn::GetLane(taken);
}

size_t ContendersImpl(std::span<const float> line, int64_t count, bool greatest, std::span<uint32_t> room) {
  const Tag<float> d;
  const Vec<float> sign = Splat(greatest ? 1.F : -1.F);
  const Vec<float> threshold = Splat(Threshold(line, count, sign));
  size_t found = 0;
  ForEachVector<float>(std::ssize(line), [&](int64_t i, int64_t lanes) OARLOCK_INLINE {
    auto chosen = hn::AndNot(Load(line.data() + i, lanes) * sign < threshold, hn::FirstN(d, lanes));
    for (; !hn::AllFalse(d, chosen) && found < room.size(); ++found) {
      const int64_t lane = hn::FindFirstTrue(d, chosen);
      room[found] = static_cast<uint32_t>(i + lane);
      chosen = hn::AndNot(hn::FirstN(d, lane + 1), chosen);
    }
  });
  return found < room.size() ? found : 0;
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(ContendersImpl);

std::span<uint32_t> Contenders(std::span<const float> line, int64_t count, bool greatest, std::span<uint32_t> room) {
  return room.first(HWY_DYNAMIC_DISPATCH(ContendersImpl)(line, count, greatest, room));
}

}  // namespace oarlock::cpu
#endif
