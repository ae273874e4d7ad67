#include "paddle/device/cpu/truths.h"

#include "paddle/core/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/truths.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// Returns how many it has done.
int64_t ConvertTruths(const void* from, void* to, int64_t count, bool to_floats) {
  const hn::Rebind<uint8_t, Tag<float>> bytes;
  const int64_t whole = count / kLanes<float> * kLanes<float>;
  for (int64_t i = 0; i < whole && to_floats; i += kLanes<float>) {
    const auto truths = hn::PromoteTo(Tag<int32_t>(), hn::LoadU(bytes, static_cast<const uint8_t*>(from) + i));
    Store(hn::ConvertTo(Tag<float>(), hn::Min(truths, Splat(1))), static_cast<float*>(to) + i);
  }
  for (int64_t i = 0; i < whole && !to_floats; i += kLanes<float>) {
    const auto zero = hn::RebindMask(Tag<int32_t>(), Load(static_cast<const float*>(from) + i) == Splat(0.F));
    hn::StoreU(hn::DemoteTo(bytes, hn::IfThenZeroElse(zero, Splat(1))), bytes, static_cast<uint8_t*>(to) + i);
  }
  return whole;
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(ConvertTruths);

void ConvertTile(const void* from, DType from_type, void* to, DType to_type, int64_t count) {
  const bool to_floats = from_type == DType::BOOL && to_type == DType::FP32;
  const bool truths = to_floats || (from_type == DType::FP32 && to_type == DType::BOOL);
  const int64_t done = truths ? HWY_DYNAMIC_DISPATCH(ConvertTruths)(from, to, count, to_floats) : 0;
  if (done == count) return;
  Convert(static_cast<const char*>(from) + done * SizeOfType(from_type), from_type,
          static_cast<char*>(to) + done * SizeOfType(to_type), to_type, count - done);
}

}  // namespace oarlock::cpu
#endif
