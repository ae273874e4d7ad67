#include "paddle/device/cpu/images/planar_patches.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/images/planar_patches.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/images/pixels.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

HWY_INLINE void Clear(float* to, int64_t count) {
  ForEachVector<float>(count, [&](int64_t i, int64_t lanes) OARLOCK_INLINE { Store(Splat(0.F), to + i, lanes); });
}

HWY_INLINE void CopyStrided(const float* from, int64_t stride, int64_t count, float* to) {
  if (stride == 1) {
    return ForEachVector<float>(
        count, [&](int64_t i, int64_t lanes) OARLOCK_INLINE { Store(Load(from + i, lanes), to + i, lanes); });
  }
#if HWY_TARGET != HWY_SCALAR
  if (stride == 2 && count > kWide) {
    const Tag<float> d;
    int64_t i = 0;
    for (; i + kWide < count; i += kWide)
      Store(hn::ConcatEven(d, Load(from + 2 * i + kWide), Load(from + 2 * i)), to + i);
    // The last vector overlaps, and starts one element early so as to read nothing after the end.
    i = count - kWide;
    return Store(hn::ConcatOdd(d, Load(from + 2 * i - 1 + kWide), Load(from + 2 * i - 1)), to + i);
  }
#endif
  for (int64_t i = 0; i < count; ++i) to[i] = from[i * stride];
}

void GatherPlanarPatchesImpl(const PlanarPatches& patches) {
  const auto [planes, channels, axes, y, places, start, step] = patches;
  const auto [vertical, horizontal] = axes;
  const int64_t plane = vertical.size * horizontal.size;
  for (int64_t column_tap = 0; column_tap < horizontal.taps; ++column_tap) {
    const Range inside = horizontal.Inside(column_tap, places.begin, places.end);
    for (int64_t row_tap = 0; row_tap < vertical.taps; ++row_tap) {
      const int64_t row = vertical.At(y, row_tap);
      float* const to = start + (row_tap * horizontal.taps + column_tap) * channels * step;
      if (row < 0 || row >= vertical.size || inside.count() <= 0) {
        for (int64_t channel = 0; channel < channels; ++channel) Clear(to + channel * step, places.count());
        continue;
      }
      for (const Range& outside : {Range{places.begin, inside.begin}, Range{inside.end, places.end}}) {
        for (int64_t x = outside.begin; x < outside.end; ++x) {
          for (int64_t channel = 0; channel < channels; ++channel) to[channel * step + x - places.begin] = 0;
        }
      }
      const float* from = planes + row * horizontal.size + horizontal.At(inside.begin, column_tap);
      for (int64_t channel = 0; channel < channels; ++channel) {
        CopyStrided(from + channel * plane, horizontal.stride, inside.count(),
                    to + channel * step + inside.begin - places.begin);
      }
    }
  }
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(GatherPlanarPatchesImpl);

void GatherPlanarPatches(const PlanarPatches& patches) { HWY_DYNAMIC_DISPATCH(GatherPlanarPatchesImpl)(patches); }

}  // namespace oarlock::cpu
#endif
