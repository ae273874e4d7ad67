#include "paddle/device/cpu/panels.h"

#include <utility>

#include "paddle/device/cpu/cpu_device.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/panels.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// A tile's sums and one row of its panel fill the registers, of which AVX-512 and NEON have 32 and the others 16.
constexpr int64_t kPanelVectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2;

template <typename T>
struct Tile {
  const T* a;
  int64_t a_row_stride, a_step;
  const T* b;
  int64_t b_step;
  int64_t depth;
  T* c;
  int64_t c_stride;
  const T* addend;
  int64_t addend_stride;
  T alpha;
  int64_t last_lanes;  // The columns that exist in the last vector.
};

template <typename T, int kRows, int kVectors>
HWY_INLINE void Accumulate(const T* a, int64_t a_row_stride, const T* b, Vec<T> (&sums)[kRows][kVectors]) {
  Vec<T> weights[kVectors];
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) weights[v] = Load(b + v * kLanes<T>);
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    const Vec<T> factor = Splat(a[r * a_row_stride]);
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, weights[v], sums[r][v]);
  }
}

template <typename T, int kRows, int kVectors>
void MultiplyTile(const Tile<T>& tile) {
  // Eight independent sums keep the multipliers busy, so a small tile spreads its depth over several sets.
  constexpr int kSets = kRows * kVectors >= 8 ? 1 : kRows * kVectors >= 4 ? 2 : 4;
  Vec<T> sums[kSets][kRows][kVectors];
#pragma GCC unroll 32
  for (int i = 0; i < kSets * kRows * kVectors; ++i) {
    sums[i / (kRows * kVectors)][i / kVectors % kRows][i % kVectors] = Splat(T{0});
  }
  const T* a = tile.a;
  const T* b = tile.b;
  const int64_t a_row_stride = tile.a_row_stride;
  const int64_t a_step = tile.a_step;
  const int64_t b_step = tile.b_step;
  int64_t depth = tile.depth;
  for (; depth >= kSets; depth -= kSets) {
#pragma GCC unroll 4
    for (int set = 0; set < kSets; ++set, a += a_step, b += b_step) Accumulate(a, a_row_stride, b, sums[set]);
  }
  for (; kSets > 1 && depth > 0; --depth, a += a_step, b += b_step) Accumulate(a, a_row_stride, b, sums[0]);

  const Tile<T> out = tile;  // A copy, which the stores below cannot change.
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int r = i / kVectors;
    const int v = i % kVectors;
    const int64_t lanes = v == kVectors - 1 ? out.last_lanes : kLanes<T>;
    Vec<T> sum = sums[0][r][v];
    if constexpr (kSets >= 2) sum = sum + sums[1][r][v];
    if constexpr (kSets == 4) sum = sum + (sums[2][r][v] + sums[3][r][v]);
    const Vec<T> addend = out.addend ? Load(out.addend + r * out.addend_stride + v * kLanes<T>, lanes) : Splat(T{0});
    Store(hn::MulAdd(sum, Splat(out.alpha), addend), out.c + r * out.c_stride + v * kLanes<T>, lanes);
  }
}

template <typename T, size_t... shapes>
constexpr auto TileKernels(std::index_sequence<shapes...> /*unused*/) {
  return std::array{&MultiplyTile<T, shapes / kPanelVectors + 1, shapes % kPanelVectors + 1>...};
}

template <typename T>
void MultiplyBlocks(const Gemm& gemm, const Panels& b, int64_t row_begin, int64_t row_end, int64_t panel_begin,
                    int64_t panel_end) {
  static constexpr auto kKernels = TileKernels<T>(std::make_index_sequence<kTileRows * kPanelVectors>());
  // A block of A and a stretch of one panel stay in the second-level cache together.
  constexpr int64_t kBlockRows = 16 * kTileRows;
  constexpr int64_t kBlockDepth = 2048 / sizeof(T);
  constexpr int64_t kWidth = kPanelVectors * kLanes<T>;

  Tile<T> tile;
  tile.a_row_stride = gemm.a.row_stride;
  tile.a_step = gemm.a.column_stride;
  tile.c_stride = gemm.c_stride;
  tile.alpha = static_cast<T>(gemm.alpha);
  for (int64_t block = row_begin; block < row_end; block += kBlockRows) {
    const int64_t block_end = std::min(row_end, block + kBlockRows);
    for (int64_t level = 0; level == 0 || level < gemm.k; level += kBlockDepth) {
      tile.depth = std::min(kBlockDepth, gemm.k - level);
      const auto* addend = static_cast<const T*>(level == 0 ? gemm.addend : gemm.c);
      tile.addend_stride = level == 0 ? gemm.addend_stride : gemm.c_stride;
      for (int64_t panel = panel_begin; panel < panel_end; ++panel) {
        const int64_t column = panel * kWidth;
        const int64_t columns = std::min(kWidth, gemm.n - column);
        const int64_t vectors = DivideUp(columns, kLanes<T>);
        const bool whole = columns == kWidth;
        tile.b_step = whole ? b.row_stride / int64_t{sizeof(T)} : vectors * kLanes<T>;
        tile.b = reinterpret_cast<const T*>(whole ? b.data + panel * b.panel_stride : b.rest) + level * tile.b_step;
        tile.last_lanes = columns - (vectors - 1) * kLanes<T>;
        for (int64_t row = block; row < block_end;) {
          // The last two tiles share their rows evenly, since a tile of one or two rows waits on memory.
          const int64_t left = block_end - row;
          const int64_t rows = left <= kTileRows ? left : std::min(kTileRows, (left + 1) / 2);
          tile.a = static_cast<const T*>(gemm.a.data) + row * tile.a_row_stride + level * tile.a_step;
          tile.c = static_cast<T*>(gemm.c) + row * gemm.c_stride + column;
          tile.addend = addend ? addend + row * tile.addend_stride + column : nullptr;
          kKernels[(rows - 1) * kPanelVectors + vectors - 1](tile);
          row += rows;
        }
      }
    }
  }
}

template <typename T>
void MultiplyDots(const Gemm& gemm, int64_t row_begin, int64_t row_end) {
  const auto* b = static_cast<const T*>(gemm.b.data);
  const auto* addend = static_cast<const T*>(gemm.addend);
  const int64_t depth = gemm.k;
  const auto alpha = static_cast<T>(gemm.alpha);
  for (int64_t row = row_begin; row < row_end; ++row) {
    const T* a = static_cast<const T*>(gemm.a.data) + row * gemm.a.row_stride;
    Vec<T> sum = Splat(T{0});
    Vec<T> other = sum;  // The two take turns.
    ForEachVector<T>(depth, [&](int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> next = hn::MulAdd(Load(a + i, lanes), Load(b + i, lanes), other);
      other = sum;
      sum = next;
    });
    static_cast<T*>(gemm.c)[row * gemm.c_stride] =
        alpha * SumOf(sum + other) + (addend ? addend[row * gemm.addend_stride] : T{0});
  }
}

template <typename T>
void PackColumns(const Matrix& b, int64_t depth, int64_t column, int64_t columns, T* to) {
  const T* from = static_cast<const T*>(b.data) + column * b.column_stride;
  const int64_t width = RoundUp(columns, kLanes<T>);
  const int64_t row_stride = b.row_stride;
  const int64_t column_stride = b.column_stride;
  for (int64_t row = 0; row < depth; ++row, from += row_stride, to += width) {
    if (column_stride == 1) {
      ForEachVector<T>(columns, [=](int64_t i, int64_t lanes) OARLOCK_INLINE { Store(Load(from + i, lanes), to + i); });
    } else {
      Store(Splat(T{0}), to + width - kLanes<T>);
      for (int64_t i = 0; i < columns; ++i) to[i] = from[i * column_stride];
    }
  }
}

void MultiplyPanelsImpl(const Gemm& gemm, const Panels& b, int64_t row_begin, int64_t row_end, int64_t panel_begin,
                        int64_t panel_end) {
  if (gemm.type == DType::FP32) return MultiplyBlocks<float>(gemm, b, row_begin, row_end, panel_begin, panel_end);
  MultiplyBlocks<double>(gemm, b, row_begin, row_end, panel_begin, panel_end);
}

void MultiplyVectorImpl(const Gemm& gemm, int64_t row_begin, int64_t row_end) {
  if (gemm.type == DType::FP32) return MultiplyDots<float>(gemm, row_begin, row_end);
  MultiplyDots<double>(gemm, row_begin, row_end);
}

void PackImpl(DType type, const Matrix& b, int64_t depth, int64_t column, int64_t columns, void* to) {
  if (type == DType::FP32) return PackColumns(b, depth, column, columns, static_cast<float*>(to));
  PackColumns(b, depth, column, columns, static_cast<double*>(to));
}

std::pair<int64_t, int64_t> LanesAndWidth(DType type) {
  const int64_t lanes = type == DType::FP32 ? kLanes<float> : kLanes<double>;
  return {lanes, lanes * kPanelVectors};
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(MultiplyPanelsImpl);
HWY_EXPORT(MultiplyVectorImpl);
HWY_EXPORT(PackImpl);
HWY_EXPORT(LanesAndWidth);

PanelLayout::PanelLayout(DType type, int64_t k, int64_t n)
    : type_(type), size_(static_cast<int64_t>(SizeOfType(type))), k_(k), n_(n) {
  std::tie(lanes_, width_) = HWY_DYNAMIC_DISPATCH(LanesAndWidth)(type);
}

int64_t PanelLayout::rest_bytes() const { return k_ * (((n_ & (width_ - 1)) + lanes_ - 1) & -lanes_) * size_; }

void PanelLayout::PackPanel(const Matrix& b, int64_t panel, char* to) const {
  HWY_DYNAMIC_DISPATCH(PackImpl)(type_, b, k_, panel * width_, std::min(width_, n_ - panel * width_), to);
}

void PanelLayout::Pack(const Matrix& b, int64_t begin, int64_t end, void* packed) const {
  for (int64_t panel = begin; panel < end; ++panel) {
    PackPanel(b, panel, static_cast<char*>(packed) + panel * k_ * width_ * size_);
  }
}

Panels PanelLayout::Packed(const void* packed) const {
  const auto* data = static_cast<const char*>(packed);
  return {data, k_ * width_ * size_, width_ * size_, data + whole_bytes()};
}

Panels PanelLayout::InPlace(const Matrix& b, void* rest) const {
  if (rest_bytes() > 0) PackPanel(b, count() - 1, static_cast<char*>(rest));
  return {static_cast<const char*>(b.data), width_ * size_, b.row_stride * size_, static_cast<const char*>(rest)};
}

void MultiplyPanels(const Gemm& gemm, const Panels& b, int64_t row_begin, int64_t row_end, int64_t panel_begin,
                    int64_t panel_end) {
  HWY_DYNAMIC_DISPATCH(MultiplyPanelsImpl)(gemm, b, row_begin, row_end, panel_begin, panel_end);
}

void MultiplyVector(const Gemm& gemm, int64_t row_begin, int64_t row_end) {
  HWY_DYNAMIC_DISPATCH(MultiplyVectorImpl)(gemm, row_begin, row_end);
}

}  // namespace oarlock::cpu
#endif
