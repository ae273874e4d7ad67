#include "paddle/device/cpu/panels.h"

#include <utility>

#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/scratch.h"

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
  const char* ahead;   // What a later tile will read, to be fetched from memory at these many bytes for each level.
  int64_t ahead_step;
  bool fetches_result;  // It is too large to be in cache.
  T* packed;            // Where the next tile leaves a copy of `b`, if it should.
};

enum class Variant : uint8_t {
  kPlain,
  kPacks,  // It reads the matrix where it is, and leaves a packed copy for the other tiles.
  kHalf,   // Of at most half a vector's columns. Some processors take twice as long over a whole one.
};

template <typename T, int kRows, int kVectors, Variant kVariant = Variant::kPlain>
void MultiplyTile(const Tile<T>& tile) {
  const hn::CappedTag<T, kVariant == Variant::kHalf ? kLanes<T> / 2 : kLanes<T>> d;
  using V = hn::Vec<decltype(d)>;
  // Eight independent sums keep the multipliers busy, so a small tile spreads its depth over several sets.
  constexpr int kSets = kRows * kVectors >= 8 ? 1 : kRows * kVectors >= 4 ? 2 : 4;
  V sums[kSets][kRows][kVectors];
#pragma GCC unroll 32
  for (int i = 0; i < kSets * kRows * kVectors; ++i) {
    sums[i / (kRows * kVectors)][i / kVectors % kRows][i % kVectors] = hn::Zero(d);
  }
  const T* a = tile.a;
  const T* b = tile.b;
  T* packed = tile.packed;
  const int64_t a_row_stride = tile.a_row_stride;
  const int64_t a_step = tile.a_step;
  const int64_t b_step = tile.b_step;
  const auto accumulate = [&](V(&set)[kRows][kVectors]) OARLOCK_INLINE {
    V weights[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      weights[v] = hn::LoadU(d, b + v * kLanes<T>);
      if constexpr (kVariant == Variant::kPacks) Store(weights[v], std::exchange(packed, packed + kLanes<T>));
    }
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const V factor = hn::Set(d, a[r * a_row_stride]);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) set[r][v] = hn::MulAdd(factor, weights[v], set[r][v]);
    }
    a += a_step;
    b += b_step;
  };
  int64_t depth = tile.depth;
  const char* ahead = tile.ahead;
  const int64_t ahead_step = tile.ahead_step;
  constexpr bool kFetches = kRows > kTileRows / 2 && kVectors == kPanelVectors;
  if (kFetches && tile.fetches_result) {
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i) {
      __builtin_prefetch(tile.c + i / kVectors * tile.c_stride + i % kVectors * kLanes<T>);
    }
  }
  for (; depth >= kSets; depth -= kSets) {
    if constexpr (kFetches) __builtin_prefetch(std::exchange(ahead, ahead + ahead_step), 0, 2);
#pragma GCC unroll 4
    for (int set = 0; set < kSets; ++set) accumulate(sums[set]);
  }
  for (; kSets > 1 && depth > 0; --depth) accumulate(sums[0]);

  const Tile<T> out = tile;  // A copy, which the stores below cannot change.
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int r = i / kVectors;
    const int v = i % kVectors;
    const int64_t lanes = v == kVectors - 1 ? out.last_lanes : kLanes<T>;
    V part = sums[0][r][v];
    if constexpr (kSets >= 2) part = part + sums[1][r][v];
    if constexpr (kSets == 4) part = part + (sums[2][r][v] + sums[3][r][v]);
    Vec<T> sum;
    if constexpr (kVariant == Variant::kHalf) {
      sum = ZeroExtendVector(Tag<T>(), part);
    } else {
      sum = part;
    }
    const Vec<T> addend = out.addend ? Load(out.addend + r * out.addend_stride + v * kLanes<T>, lanes) : Splat(T{0});
    Store(hn::MulAdd(sum, Splat(out.alpha), addend), out.c + r * out.c_stride + v * kLanes<T>, lanes);
  }
}

template <typename T, size_t... rows>
constexpr auto HalfKernels(std::index_sequence<rows...> /*unused*/) {
  constexpr Variant kVariant = HWY_TARGET == HWY_AVX3 ? Variant::kHalf : Variant::kPlain;
  return std::array{&MultiplyTile<T, rows + 1, 1, kVariant>...};
}

template <typename T, size_t... shapes>
constexpr auto TileKernels(std::index_sequence<shapes...> /*unused*/) {
  return std::array{&MultiplyTile<T, shapes / kPanelVectors + 1, shapes % kPanelVectors + 1>...};
}

// Four rows of four columns, from columns that lie `stride` apart.
template <typename T>
HWY_INLINE void TransposeSquare(const T* from, int64_t stride, T* to, int64_t width) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<T, float>) {
    const hn::FixedTag<float, 4> d;
    const auto column = [&](int i) OARLOCK_INLINE { return hn::LoadU(d, from + i * stride); };
    const auto low02 = hn::InterleaveLower(d, column(0), column(2));
    const auto low13 = hn::InterleaveLower(d, column(1), column(3));
    const auto high02 = hn::InterleaveUpper(d, column(0), column(2));
    const auto high13 = hn::InterleaveUpper(d, column(1), column(3));
    hn::StoreU(hn::InterleaveLower(d, low02, low13), d, to);
    hn::StoreU(hn::InterleaveUpper(d, low02, low13), d, to + width);
    hn::StoreU(hn::InterleaveLower(d, high02, high13), d, to + 2 * width);
    hn::StoreU(hn::InterleaveUpper(d, high02, high13), d, to + 3 * width);
    return;
  }
#endif
  for (int i = 0; i < 16; ++i) to[i / 4 * width + i % 4] = from[i % 4 * stride + i / 4];
}

template <typename T>
void PackColumns(const Matrix& b, int64_t depth, int64_t column, int64_t columns, T* to) {
  const T* from = static_cast<const T*>(b.data) + column * b.column_stride;
  const int64_t width = RoundUp(columns, kLanes<T>);
  const int64_t row_stride = b.row_stride;
  const int64_t column_stride = b.column_stride;
  if (column_stride == 1) {
    for (int64_t row = 0; row < depth; ++row, from += row_stride, to += width) {
      ForEachVector<T>(columns, [=](int64_t i, int64_t lanes) OARLOCK_INLINE { Store(Load(from + i, lanes), to + i); });
    }
    return;
  }
  for (int64_t row = 0; width > columns && row < depth; ++row) Store(Splat(T{0}), to + (row + 1) * width - kLanes<T>);
  // Bands of rows, so that the lines being written stay in the first-level cache.
  constexpr int64_t kBand = 64;
  const int64_t square_rows = row_stride == 1 ? depth / 4 * 4 : 0;
  const int64_t square_columns = columns / 4 * 4;
  for (int64_t band = 0; band < square_rows; band += kBand) {
    for (int64_t i = 0; i < square_columns; i += 4) {
      for (int64_t row = band; row < std::min(square_rows, band + kBand); row += 4) {
        TransposeSquare(from + i * column_stride + row, column_stride, to + row * width + i, width);
      }
    }
  }
  for (int64_t row = 0; row < depth; ++row) {
    for (int64_t i = row < square_rows ? square_columns : 0; i < columns; ++i) {
      to[row * width + i] = from[row * row_stride + i * column_stride];
    }
  }
}

// One stretch of one panel, for rows [row, row_end). `tile` has all but what depends on the rows.
template <typename T>
HWY_INLINE void MultiplyRows(Tile<T>& tile, int64_t vectors, const T* a, T* c, const T* addend, int64_t row,
                             int64_t row_end, std::span<Fetch>& fetches) {
  static constexpr auto kKernels = TileKernels<T>(std::make_index_sequence<kTileRows * kPanelVectors>());
  static constexpr auto kHalfKernels = HalfKernels<T>(std::make_index_sequence<kTileRows>());
  while (row < row_end) {
    // The last two tiles share their rows evenly, since a tile of one or two rows waits on memory.
    const int64_t left = row_end - row;
    const int64_t rows = left <= kTileRows ? left : std::min(kTileRows, (left + 1) / 2);
    tile.a = a + row * tile.a_row_stride;
    tile.c = c + row * tile.c_stride;
    tile.addend = addend ? addend + row * tile.addend_stride : nullptr;
    tile.ahead = reinterpret_cast<const char*>(tile.b);
    tile.ahead_step = 0;
    if (!fetches.empty() && vectors == kPanelVectors) {
      Fetch& fetch = fetches.front();
      tile.ahead = std::exchange(fetch.from, fetch.from + fetch.pitch);
      tile.ahead_step = fetch.step;
      if (--fetch.tiles <= 0) fetches = fetches.subspan(1);
    }
    if (tile.packed != nullptr) {
      MultiplyTile<T, kTileRows, kPanelVectors, Variant::kPacks>(tile);
      tile.b = std::exchange(tile.packed, nullptr);
      tile.b_step = kPanelVectors * kLanes<T>;
    } else if (vectors == 1 && 2 * tile.last_lanes <= kLanes<T>) {
      kHalfKernels[rows - 1](tile);
    } else {
      kKernels[(rows - 1) * kPanelVectors + vectors - 1](tile);
    }
    row += rows;
  }
}

// How `tiles` tiles can fetch a stretch whose rows, and columns, lie that many bytes apart.
template <typename T>
Fetch FetchOf(const char* from, int64_t depth, int64_t row_stride, int64_t column_stride, int64_t tiles) {
  constexpr int64_t kLine = 64;
  constexpr int64_t kWidth = kPanelVectors * kLanes<T>;
  constexpr int64_t kSize = sizeof(T);
  if ((row_stride == kWidth * kSize && column_stride == kSize) ||
      (row_stride == kSize && column_stride == depth * kSize)) {
    const int64_t step = std::min(kLine, DivideUp(kWidth * kSize, tiles));
    return {from, step, step * depth, tiles};
  }
  if (column_stride != kSize) return {from, row_stride, column_stride, kWidth};
  const bool aligned = (reinterpret_cast<uintptr_t>(from) | row_stride) % kLine == 0;
  return {from, row_stride, kLine, DivideUp(kWidth * kSize, kLine) + (aligned ? 0 : 1)};
}

template <typename T>
void MultiplyBlocks(const Gemm& gemm, const Panels& b, int64_t row_begin, int64_t row_end, int64_t panel_begin,
                    int64_t panel_end, std::span<Fetch> fetches) {
  // A block of A and a stretch of one panel stay in the second-level cache together.
  constexpr int64_t kBlockBytes = 512 * 1024;
  constexpr int64_t kMostDepth = 2048 / sizeof(T);
  constexpr int64_t kWidth = kPanelVectors * kLanes<T>;
  constexpr int64_t kSize = sizeof(T);
  const int64_t depth = gemm.k <= kMostDepth ? gemm.k : DivideUp(gemm.k, DivideUp(gemm.k, kMostDepth));
  int64_t block_rows = row_end - row_begin;
  if (block_rows * depth * kSize > kBlockBytes) {
    block_rows = RoundUp(DivideUp(block_rows, DivideUp(block_rows * depth * kSize, kBlockBytes)), kTileRows);
  }
  const bool packs = b.data == nullptr;
  Scratch stretch;
  if (packs) stretch.Allocate(depth * kWidth * kSize);
  // Where each stretch is read from, and how far its rows and columns are apart.
  const char* source = packs ? static_cast<const char*>(gemm.b.data) : b.data;
  const int64_t column_stride = packs ? gemm.b.column_stride * kSize : kSize;
  const int64_t panel_stride = packs ? kWidth * column_stride : b.panel_stride;
  const int64_t row_stride = packs ? gemm.b.row_stride * kSize : b.row_stride;
  const bool streams =
      fetches.empty() && (packs || (row_stride == kWidth * kSize && gemm.k * gemm.n * kSize > kBlockBytes));
  Fetch next;

  Tile<T> tile;
  tile.a_row_stride = gemm.a.row_stride;
  tile.a_step = gemm.a.column_stride;
  tile.c_stride = gemm.c_stride;
  tile.alpha = static_cast<T>(gemm.alpha);
  tile.fetches_result = (row_end - row_begin) * gemm.n * kSize > kBlockBytes;
  tile.packed = nullptr;
  for (int64_t block = row_begin; block < row_end; block += block_rows) {
    const int64_t rows = std::min(block_rows, row_end - block);
    for (int64_t level = 0; level == 0 || level < gemm.k; level += std::max<int64_t>(depth, 1)) {
      tile.depth = std::min(depth, gemm.k - level);
      const auto* addend = static_cast<const T*>(level == 0 ? gemm.addend : gemm.c);
      tile.addend_stride = level == 0 ? gemm.addend_stride : gemm.c_stride;
      for (int64_t panel = panel_begin; panel < panel_end; ++panel) {
        const int64_t column = panel * kWidth;
        const int64_t columns = std::min(kWidth, gemm.n - column);
        const int64_t vectors = DivideUp(columns, kLanes<T>);
        const char* start = source + panel * panel_stride + level * row_stride;
        tile.last_lanes = columns - (vectors - 1) * kLanes<T>;
        tile.b_step = vectors * kLanes<T>;
        if (columns == kWidth && (!packs || (column_stride == kSize && rows >= 2 * kTileRows))) {
          tile.b = reinterpret_cast<const T*>(start);
          tile.b_step = row_stride / kSize;
          if (packs) tile.packed = stretch.As<T>();
        } else if (packs) {
          PackColumns({start, gemm.b.row_stride, gemm.b.column_stride}, tile.depth, 0, columns, stretch.As<T>());
          tile.b = stretch.As<T>();
        } else {
          tile.b = reinterpret_cast<const T*>(b.rest) + level * tile.b_step;
        }
        // While the rows go through this stretch, they fetch the next one.
        if (streams) {
          const int64_t offset =
              panel + 1 < panel_end ? panel_stride : (panel_begin - panel) * panel_stride + depth * row_stride;
          next = FetchOf<T>(start + offset, depth, row_stride, column_stride, DivideUp(rows, kTileRows));
          fetches = {&next, 1};
        }
        MultiplyRows(tile, vectors, static_cast<const T*>(gemm.a.data) + level * tile.a_step,
                     static_cast<T*>(gemm.c) + column, addend ? addend + column : nullptr, block, block + rows,
                     fetches);
      }
    }
  }
}

void MultiplyPanelsImpl(const Gemm& gemm, const Panels& b, int64_t row_begin, int64_t row_end, int64_t panel_begin,
                        int64_t panel_end, std::span<Fetch> fetches) {
  const auto multiply = gemm.type == DType::FP32 ? MultiplyBlocks<float> : MultiplyBlocks<double>;
  multiply(gemm, b, row_begin, row_end, panel_begin, panel_end, fetches);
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
                    int64_t panel_end, std::span<Fetch> fetches) {
  HWY_DYNAMIC_DISPATCH(MultiplyPanelsImpl)(gemm, b, row_begin, row_end, panel_begin, panel_end, fetches);
}

}  // namespace oarlock::cpu
#endif
