#include "paddle/device/cpu/rows.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/rows.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// Rows of at least kBytes, in pieces of that size. A row's last piece overlaps the one before, which spares a mask.
template <int64_t kBytes>
HWY_INLINE void CopyInPieces(const RowCopy& copy) {
  if constexpr (kBytes > 1) {
    if (copy.bytes < kBytes) return CopyInPieces<kBytes / 2>(copy);
  }
  const hn::CappedTag<uint8_t, kBytes> d;
  const auto [source, target, bytes, rows, from_pitch, to_pitch] = copy;
  const auto* from = static_cast<const uint8_t*>(source);
  auto* to = static_cast<uint8_t*>(target);
  const int64_t last = bytes - kBytes;
  for (int64_t row = 0; row < rows; ++row, from += from_pitch, to += to_pitch) {
    for (int64_t i = 0; i < last; i += kBytes) hn::StoreU(hn::LoadU(d, from + i), d, to + i);
    hn::StoreU(hn::LoadU(d, from + last), d, to + last);
  }
}

template <typename Word>
void RepeatWords(const void* from, int64_t elements, int64_t times, void* target) {
  auto* to = static_cast<Word*>(target);
  const Word* const end = to + elements * times;
  for (int64_t element = 0; element < elements; ++element, to += times) {
    Word word;
    std::memcpy(&word, static_cast<const Word*>(from) + element, sizeof(word));
    // A whole vector may spill into the rows that are written next.
    const Vec<Word> repeated = Splat(word);
    if (end - to >= times + kLanes<Word>) {
      for (int64_t i = 0; i < times; i += kLanes<Word>) Store(repeated, to + i);
    } else {
      for (int64_t i = 0; i < times; i += kLanes<Word>) Store(repeated, to + i, end - (to + i));
    }
  }
}

void CopyRowsImpl(const RowCopy& copy) {
  if (copy.bytes == 0) return;
  if (copy.bytes == sizeof(float) && copy.from_pitch == 0 && copy.to_pitch == copy.bytes) {
    return RepeatWords<uint32_t>(copy.from, 1, copy.rows, copy.to);
  }
  if (copy.bytes <= 128 * kLanes<float>) return CopyInPieces<kLanes<uint8_t>>(copy);
  for (int64_t row = 0; row < copy.rows; ++row) {
    std::memcpy(static_cast<char*>(copy.to) + row * copy.to_pitch,
                static_cast<const char*>(copy.from) + row * copy.from_pitch, copy.bytes);
  }
}

void RepeatElementsImpl(const void* from, int64_t size, int64_t elements, int64_t times, void* to) {
  switch (size) {
    case 1: return RepeatWords<uint8_t>(from, elements, times, to);
    case 2: return RepeatWords<uint16_t>(from, elements, times, to);
    case 4: return RepeatWords<uint32_t>(from, elements, times, to);
    default: return RepeatWords<uint64_t>(from, elements, times, to);
  }
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(CopyRowsImpl);
HWY_EXPORT(RepeatElementsImpl);

void CopyRows(const RowCopy& copy) { HWY_DYNAMIC_DISPATCH(CopyRowsImpl)(copy); }

void RepeatElements(const void* from, int64_t size, int64_t elements, int64_t times, void* to) {
  HWY_DYNAMIC_DISPATCH(RepeatElementsImpl)(from, size, elements, times, to);
}

}  // namespace oarlock::cpu
#endif
