#include "paddle/device/cpu/listed_rows.h"

#include <utility>

#include "paddle/device/cpu/cpu_device.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/listed_rows.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// A tile's sums and operands fill the registers, of which AVX-512 and NEON have 32 and the others 16.
constexpr bool kManyRegisters = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;
constexpr int64_t kListedRows = 6;
constexpr int64_t kListedVectors = kManyRegisters ? 4 : 2;
constexpr int64_t kDots = kManyRegisters ? 5 : 3;

// The next piece of what is left. The last two are even, since a small tile waits on memory.
HWY_INLINE int64_t Piece(int64_t left, int64_t most) { return left <= most ? left : std::min(most, (left + 1) / 2); }

template <typename T, int kRows, int kVectors>
void MultiplyListedTile(const ListedProduct& product, int64_t row, int64_t column, bool adds) {
  const int64_t last_lanes = product.width - column - (kVectors - 1) * kLanes<T>;
  const int64_t a_row_stride = product.a.row_stride;
  const int64_t a_step = product.a.column_stride;
  const T* a = static_cast<const T*>(product.a.data) + row * a_row_stride;
  const T* b = static_cast<const T*>(product.b.data) + column;
  Vec<T> sums[kRows][kVectors];
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = Splat(T{0});
  const int64_t* offset = product.b.offsets;
  const int64_t* const end = offset + product.b.count;
  do {
    Vec<T> values[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      values[v] = Load(b + *offset + v * kLanes<T>, v == kVectors - 1 ? last_lanes : kLanes<T>);
    }
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const Vec<T> factor = Splat(a[r * a_row_stride]);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, values[v], sums[r][v]);
    }
    a += a_step;
  } while (++offset != end);

  T* const c = static_cast<T*>(product.c.data) + column;
  const int64_t* const targets = product.c.offsets + row;
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    T* const to = c + targets[r];
    const auto lanes = [=](int v) { return v == kVectors - 1 ? last_lanes : kLanes<T>; };
    if (adds) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) sums[r][v] = sums[r][v] + Load(to + v * kLanes<T>, lanes(v));
    }
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) Store(sums[r][v], to + v * kLanes<T>, lanes(v));
  }
}

template <typename T, size_t... shapes>
void MultiplyListedTiles(const ListedProduct& product, bool adds, std::index_sequence<shapes...> /*unused*/) {
  static constexpr std::array kTiles{
      &MultiplyListedTile<T, shapes / kListedVectors + 1, shapes % kListedVectors + 1>...};
  for (int64_t column = 0; column < product.width;) {
    const int64_t vectors = Piece(DivideUp(product.width - column, kLanes<T>), kListedVectors);
    for (int64_t row = 0; row < product.c.count;) {
      const int64_t rows = Piece(product.c.count - row, kListedRows);
      kTiles[(rows - 1) * kListedVectors + vectors - 1](product, row, column, adds);
      row += rows;
    }
    column += vectors * kLanes<T>;
  }
}

// Writes the sum of each vector's lanes, and may write a vector's worth more. Halving two vectors into one at each step
// costs far less than reducing each by itself.
template <int kCount, int64_t kLanesEach, typename T>
HWY_INLINE void StoreSums(const Vec<T> (&vectors)[kCount], T* to) {
  if constexpr (kLanesEach == 1) {
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) Store(vectors[i], to + i * kLanes<T>);
  } else {
#if HWY_TARGET != HWY_SCALAR
    Vec<T> halved[(kCount + 1) / 2];
#pragma GCC unroll 32
    for (int i = 0; i < kCount; i += 2) {
      const Vec<T> high = vectors[std::min(i + 1, kCount - 1)];
      halved[i / 2] = hn::ConcatEven(Tag<T>(), high, vectors[i]) + hn::ConcatOdd(Tag<T>(), high, vectors[i]);
    }
    StoreSums<(kCount + 1) / 2, kLanesEach / 2>(halved, to);
#endif
  }
}

template <typename T, int kRows>
void CorrelateListedTile(const ListedProduct& product, int64_t row, int64_t column) {
  const int64_t columns = std::min(kDots, product.b.count - column);
  const T* b[kDots];
  const T* c[kRows];
  Vec<T> sums[kRows * kDots];
#pragma GCC unroll 8
  for (int j = 0; j < kDots; ++j) {
    b[j] = static_cast<const T*>(product.b.data) + product.b.offsets[column + std::min<int64_t>(j, columns - 1)];
  }
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) c[r] = static_cast<const T*>(product.c.data) + product.c.offsets[row + r];
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kDots; ++i) sums[i] = Splat(T{0});
  ForEachVector<T>(product.width, [&](int64_t i, int64_t lanes) OARLOCK_INLINE {
    Vec<T> factors[kRows];
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) factors[r] = Load(c[r] + i, lanes);
#pragma GCC unroll 8
    for (int j = 0; j < kDots; ++j) {
      const Vec<T> values = Load(b[j] + i, lanes);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) sums[r * kDots + j] = hn::MulAdd(factors[r], values, sums[r * kDots + j]);
    }
  });
  HWY_ALIGN T dots[kRows * kDots + kLanes<T>];
  StoreSums<kRows * kDots, kLanes<T>>(sums, dots);
  T* a = static_cast<T*>(const_cast<void*>(product.a.data)) + row * product.a.row_stride + column;
  for (int r = 0; r < kRows; ++r, a += product.a.row_stride) {
    for (int64_t j = 0; j < columns; ++j) a[j] += dots[r * kDots + j];
  }
}

template <typename T, size_t... shapes>
void CorrelateListedTiles(const ListedProduct& product, std::index_sequence<shapes...> /*unused*/) {
  static constexpr std::array kTiles{&CorrelateListedTile<T, shapes + 1>...};
  for (int64_t row = 0; row < product.c.count;) {
    const int64_t rows = Piece(product.c.count - row, kDots);
    for (int64_t column = 0; column < product.b.count; column += kDots) kTiles[rows - 1](product, row, column);
    row += rows;
  }
}

void MultiplyListedImpl(const ListedProduct& product, bool adds) {
  constexpr auto kShapes = std::make_index_sequence<kListedRows * kListedVectors>();
  if (product.type == DType::FP32) return MultiplyListedTiles<float>(product, adds, kShapes);
  MultiplyListedTiles<double>(product, adds, kShapes);
}

void CorrelateListedImpl(const ListedProduct& product) {
  constexpr auto kShapes = std::make_index_sequence<kDots>();
  if (product.type == DType::FP32) return CorrelateListedTiles<float>(product, kShapes);
  CorrelateListedTiles<double>(product, kShapes);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(MultiplyListedImpl);
HWY_EXPORT(CorrelateListedImpl);

void MultiplyListed(const ListedProduct& product, bool adds) {
  HWY_DYNAMIC_DISPATCH(MultiplyListedImpl)(product, adds);
}

void CorrelateListed(const ListedProduct& product) { HWY_DYNAMIC_DISPATCH(CorrelateListedImpl)(product); }

}  // namespace oarlock::cpu
#endif
