#include "paddle/device/cpu/rows.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/rows.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

void CopyRowsImpl(const RowCopy& copy) {
  using Word = uint32_t;
  const auto [source, target, bytes, rows, from_pitch, to_pitch] = copy;
  const auto* from = static_cast<const char*>(source);
  auto* to = static_cast<char*>(target);
  const auto offsets = reinterpret_cast<intptr_t>(from) | reinterpret_cast<intptr_t>(to) | from_pitch | to_pitch;
  if (HWY_MEM_OPS_MIGHT_FAULT || bytes > 1024 || (bytes | offsets) % sizeof(Word) != 0) {
    for (int64_t row = 0; row < rows; ++row) std::memcpy(to + row * to_pitch, from + row * from_pitch, bytes);
    return;
  }
  for (int64_t row = 0; row < rows; ++row, from += from_pitch, to += to_pitch) {
    ForEachVector<Word>(bytes / 4, [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
      Store(Load(reinterpret_cast<const Word*>(from) + i, lanes), reinterpret_cast<Word*>(to) + i, lanes);
    });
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
    for (int64_t i = 0; i < times; i += kLanes<Word>) Store(Splat(word), to + i, end - (to + i));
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
