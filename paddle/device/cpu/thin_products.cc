#include "paddle/device/cpu/thin_products.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/thin_products.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// kVectors vectors of the row, from `column` on. The last may reach past the row's end.
template <typename T, int kVectors>
HWY_INLINE void MultiplyColumns(const Gemm& gemm, int64_t column) {
  constexpr int kSets = kVectors == 1 ? 4 : 8 / kVectors;  // Independent sums keep the multipliers busy.
  const int64_t last_lanes = std::min(kLanes<T>, gemm.n - column - (kVectors - 1) * kLanes<T>);
  const int64_t a_step = gemm.a.column_stride;
  const int64_t b_step = gemm.b.row_stride;
  const auto* a = static_cast<const T*>(gemm.a.data);
  const auto* b = static_cast<const T*>(gemm.b.data) + column;
  Vec<T> sums[kSets][kVectors];
#pragma GCC unroll 8
  for (int i = 0; i < kSets * kVectors; ++i) sums[i / kVectors][i % kVectors] = Splat(T{0});
  const auto add_row = [&](Vec<T>(&set)[kVectors], int64_t lanes) OARLOCK_INLINE {
    const Vec<T> factor = Splat(*a);
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      set[v] = hn::MulAdd(factor, Load(b + v * kLanes<T>, v == kVectors - 1 ? lanes : kLanes<T>), set[v]);
    }
    a += a_step;
    b += b_step;
  };
  // Spare lanes read on into the rows below, as long as there are enough of those.
  int64_t left = gemm.k;
  for (; left >= kSets && (left - kSets) * b_step >= kLanes<T> - last_lanes; left -= kSets) {
#pragma GCC unroll 8
    for (int set = 0; set < kSets; ++set) add_row(sums[set], kLanes<T>);
  }
  for (; left > 0; --left) add_row(sums[0], last_lanes);

  const auto* addend = static_cast<const T*>(gemm.addend);
  auto* c = static_cast<T*>(gemm.c);
  const Vec<T> alpha = Splat(static_cast<T>(gemm.alpha));
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v, column += kLanes<T>) {
    const int64_t lanes = v == kVectors - 1 ? last_lanes : kLanes<T>;
    Vec<T> sum = sums[0][v];
    if constexpr (kSets >= 2) sum = sum + sums[1][v];
    if constexpr (kSets == 4) sum = sum + (sums[2][v] + sums[3][v]);
    Store(hn::MulAdd(sum, alpha, addend ? Load(addend + column, lanes) : Splat(T{0})), c + column, lanes);
  }
}

template <typename T>
HWY_INLINE void MultiplyRowOf(const Gemm& gemm) {
  int64_t column = 0;
  const auto has = [&](int vectors) { return gemm.n - column > (vectors - 1) * kLanes<T>; };
  for (; has(8); column += 8 * kLanes<T>) MultiplyColumns<T, 8>(gemm, column);
  for (; has(4); column += 4 * kLanes<T>) MultiplyColumns<T, 4>(gemm, column);
  for (; has(2); column += 2 * kLanes<T>) MultiplyColumns<T, 2>(gemm, column);
  if (has(1)) MultiplyColumns<T, 1>(gemm, column);
}

// The sum of each vector's lanes.
template <typename T>
HWY_INLINE void SumEach(const Vec<T> (&v)[4], T (&sums)[4]) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<T, float>) {
    const Tag<T> d;
    const auto fold = [&](Vec<T> x, Vec<T> y)
                          OARLOCK_INLINE { return hn::InterleaveLower(d, x, y) + hn::InterleaveUpper(d, x, y); };
    HWY_ALIGN T blocks[kLanes<T>];
    Store(fold(fold(v[0], v[2]), fold(v[1], v[3])), blocks);
    const hn::FixedTag<T, 4> four;
    auto total = hn::Load(four, blocks);
#pragma GCC unroll 4
    for (int i = 4; i < kLanes<T>; i += 4) total = total + hn::Load(four, blocks + i);
    return hn::StoreU(total, four, sums);
  }
#endif
  for (int i = 0; i < 4; ++i) sums[i] = SumOf(v[i]);
}

template <typename T>
void MultiplyDots(const Gemm& gemm, int64_t row_begin, int64_t row_end) {
  const auto* a = static_cast<const T*>(gemm.a.data);
  const auto* b = static_cast<const T*>(gemm.b.data);
  const auto* addend = static_cast<const T*>(gemm.addend);
  auto* c = static_cast<T*>(gemm.c);
  const int64_t depth = gemm.k;
  const int64_t a_stride = gemm.a.row_stride;
  const int64_t c_stride = gemm.c_stride;
  const int64_t addend_stride = gemm.addend_stride;
  const auto alpha = static_cast<T>(gemm.alpha);
  const auto give = [=](int64_t row, T dot) OARLOCK_INLINE {
    c[row * c_stride] = alpha * dot + (addend ? addend[row * addend_stride] : 0);
  };
  if (depth == 1) {
    for (int64_t row = row_begin; row < row_end; ++row) give(row, a[row * a_stride] * *b);
    return;
  }
  // Four rows at a time. Where fewer are left, the last is repeated.
  for (int64_t row = row_begin; row < row_end; row += 4) {
    const int64_t rows = std::min<int64_t>(4, row_end - row);
    const T* from[4];
    Vec<T> sums[4];
#pragma GCC unroll 4
    for (int64_t r = 0; r < 4; ++r) {
      from[r] = a + (row + std::min(r, rows - 1)) * a_stride;
      sums[r] = Splat(T{0});
    }
    ForEachVector<T>(depth, [&](int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> weights = Load(b + i, lanes);
#pragma GCC unroll 4
      for (int r = 0; r < 4; ++r) sums[r] = hn::MulAdd(Load(from[r] + i, lanes), weights, sums[r]);
    });
    T dots[4];
    SumEach(sums, dots);
    for (int64_t r = 0; r < rows; ++r) give(row + r, dots[r]);
  }
}

void MultiplyRowImpl(const Gemm& gemm) {
  gemm.type == DType::FP32 ? MultiplyRowOf<float>(gemm) : MultiplyRowOf<double>(gemm);
}

void MultiplyVectorImpl(const Gemm& gemm, int64_t row_begin, int64_t row_end) {
  if (gemm.type == DType::FP32) return MultiplyDots<float>(gemm, row_begin, row_end);
  MultiplyDots<double>(gemm, row_begin, row_end);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(MultiplyRowImpl);
HWY_EXPORT(MultiplyVectorImpl);

void MultiplyRow(const Gemm& gemm) { HWY_DYNAMIC_DISPATCH(MultiplyRowImpl)(gemm); }

void MultiplyVector(const Gemm& gemm, int64_t row_begin, int64_t row_end) {
  HWY_DYNAMIC_DISPATCH(MultiplyVectorImpl)(gemm, row_begin, row_end);
}

}  // namespace oarlock::cpu
#endif
