#include "paddle/device/cpu/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/transpose.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// A square of one vector a side, or the corner of one. Parting even from odd elements rotates the bits of each
// element's position by one, so log2(side) rounds swap its row and column.
template <typename Word>
HWY_INLINE void TransposeTile(const Word* from, int64_t from_stride, Word* to, int64_t to_stride, int64_t rows,
                              int64_t columns) {
  constexpr int kSide = kLanes<Word>;
  Vec<Word> tile[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) tile[i] = i < rows ? Load(from + i * from_stride, columns) : Splat(Word{0});
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    Vec<Word> parted[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide; i += 2) {
      parted[i / 2] = hn::ConcatEven(Tag<Word>(), tile[i + 1], tile[i]);
      parted[(kSide + i) / 2] = hn::ConcatOdd(Tag<Word>(), tile[i + 1], tile[i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) tile[i] = parted[i];
  }
#endif
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    if (i < columns) Store(tile[i], to + i * to_stride, rows);
  }
}

template <typename Word>
void TransposeWords(const Transposition& matrix) {
  constexpr int64_t kSide = kLanes<Word>;
  constexpr int64_t kBand = 64;  // Rows whose cache lines and pages stay at hand from one column of tiles to the next.
  const auto [source, target, bytes, rows, columns, from_stride, to_stride] = matrix;
  for (int64_t band = 0; band < rows; band += kBand) {
    for (int64_t column = 0; column < columns; column += kSide) {
      for (int64_t row = band; row < std::min(rows, band + kBand); row += kSide) {
        const Word* from = static_cast<const Word*>(source) + row * from_stride + column;
        Word* to = static_cast<Word*>(target) + column * to_stride + row;
        if (row + kSide <= rows && column + kSide <= columns) {
          TransposeTile(from, from_stride, to, to_stride, kSide, kSide);
        } else {
          TransposeTile(from, from_stride, to, to_stride, rows - row, columns - column);
        }
      }
    }
  }
}

void TransposeImpl(const Transposition& matrix) {
  matrix.element_bytes == 4 ? TransposeWords<uint32_t>(matrix) : TransposeWords<uint64_t>(matrix);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(TransposeImpl);

void Transpose(const Transposition& matrix) { HWY_DYNAMIC_DISPATCH(TransposeImpl)(matrix); }

}  // namespace oarlock::cpu
#endif
