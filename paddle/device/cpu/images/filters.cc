#include "paddle/device/cpu/images/filters.h"

#include <string>

#include "paddle/core/error.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/images/filters.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/images/pixels.h"

#ifndef OARLOCK_FILTERS_CC_
#define OARLOCK_FILTERS_CC_
namespace oarlock::cpu {

// One stretch of one panel, and the pixels that go through it.
struct PanelProduct {
  PixelProduct product;
  const float* weights;
  int64_t depth;
  uintptr_t ahead;  // Weights to fetch meanwhile, these many bytes further for each level of each tile.
  int64_t ahead_step;
};

}  // namespace oarlock::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// A tile's sums and one row of its panel fill the registers, of which AVX-512 and NEON have 32 and the others 16.
constexpr bool kManyRegisters = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;
constexpr int kMostVectors = kManyRegisters ? 4 : 2;
constexpr int kMostGranules = kMostVectors * kWide / kGranule;
constexpr int kMostPixels = kManyRegisters ? 8 : 6;

constexpr int TallestTile(int64_t width) { return width > (kMostVectors - 1) * kWide ? 6 : kMostPixels; }

// Works on `tiles` tiles, and moves the product past them.
template <int kPixels, int kWidth>
void MultiplyTiles(PanelProduct& panel, int64_t tiles) {
  constexpr int kWhole = kWidth / kWide;
  constexpr bool kHalf = kWidth % kWide != 0;
  PixelProduct& p = panel.product;
  for (; tiles > 0; --tiles) {
    Vec<float> sums[kPixels][kWhole + 1];
    hn::Vec<GranuleTag> halves[kPixels];
    const auto each = [&](const auto& body) OARLOCK_INLINE {
      Unroll<kPixels>([&](int i) OARLOCK_INLINE {
        Unroll<kWhole>([&](int v) OARLOCK_INLINE { body(Tag<float>(), sums[i][v], i, v * kWide); });
        if constexpr (kHalf) body(GranuleTag(), halves[i], i, kWhole * kWide);
      });
    };
    const int64_t pitch = p.output_pitch;
    const float* const bias = p.bias;
    each([&](auto d, auto& sum, int, int64_t at) OARLOCK_INLINE { sum = hn::LoadU(d, bias + at); });
    if (const float* residual = p.residual) {
      each([&](auto, auto&, int i, int64_t at) OARLOCK_INLINE { __builtin_prefetch(residual + i * pitch + at); });
    }

    const float* input = p.input;
    const float* weights = panel.weights;
    const int64_t input_pitch = p.input_pitch;
    const int64_t input_step = p.input_step;
    const int64_t ahead_step = panel.ahead_step;
    uintptr_t ahead = panel.ahead;
    for (const float* end = weights + panel.depth * kWidth; weights != end; weights += kWidth, input += input_step) {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      ahead += ahead_step;
      each([&]<typename D>(D d, auto& sum, int i, int64_t at) OARLOCK_INLINE {
        const Vec<float> factor = Splat(input[i * input_pitch]);
        if constexpr (std::is_same_v<D, Tag<float>>) sum = hn::MulAdd(factor, hn::LoadU(d, weights + at), sum);
        else sum = hn::MulAdd(FirstGranule(factor), hn::LoadU(d, weights + at), sum);
      });
    }
    panel.ahead = ahead;

    if (const float* residual = p.residual) {
      each([&](auto d, auto& sum, int i, int64_t at)
               OARLOCK_INLINE { sum = sum + hn::LoadU(d, residual + i * pitch + at); });
      p.residual += kPixels * pitch;
    }
    Activate(p.activation, [&](const auto& apply) OARLOCK_INLINE {
      each([&](auto, auto& sum, int, int64_t) OARLOCK_INLINE { apply(sum); });
    });
    float* const output = p.output;
    p.input += kPixels * input_pitch;
    p.output += kPixels * pitch;
    each([&](auto d, auto& sum, int i, int64_t at) OARLOCK_INLINE { hn::StoreU(sum, d, output + i * pitch + at); });
  }
}

template <size_t... shapes>
constexpr auto TileKernels(std::index_sequence<shapes...> /*unused*/) {
  constexpr auto width = [](size_t shape) { return static_cast<int>(shape / kMostPixels + 1) * kGranule; };
  return std::array{
      &MultiplyTiles<std::min<int>(shapes % kMostPixels + 1, TallestTile(width(shapes))), width(shapes)>...};
}

// `fetch` is the bytes at `panel.ahead` that are worth fetching.
void MultiplyPanel(PanelProduct& panel, int64_t width, int64_t fetch) {
  static constexpr auto kKernels = TileKernels(std::make_index_sequence<kMostGranules * kMostPixels>());
  const auto* kernels = &kKernels[(width / kGranule - 1) * kMostPixels];
  // Tiles share the pixels evenly, since one of few pixels waits on memory.
  const int64_t pixels = panel.product.pixels;
  const int64_t tiles = TallestTile(width) == 6 ? DivideUp(pixels, 6) : DivideUp(pixels, kMostPixels);
  const int64_t height = pixels / tiles;
  const int64_t taller = pixels - height * tiles;
  panel.ahead_step = fetch == 0 || panel.depth == 0 ? 0 : std::min<int64_t>(64, DivideUp(fetch, tiles * panel.depth));
  if (taller > 0) kernels[height](panel, taller);
  kernels[height - 1](panel, tiles - taller);
}

std::pair<int64_t, int64_t> LanesAndPanelVectors() { return {kWide, kMostVectors}; }

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(MultiplyPanel);
HWY_EXPORT(LanesAndPanelVectors);

int64_t LaneCount() { return HWY_DYNAMIC_DISPATCH(LanesAndPanelVectors)().first; }

int64_t PitchOf(int64_t channels) { return RoundUp(channels, std::min<int64_t>(LaneCount(), 8)); }

FilterLayout::FilterLayout(int64_t depth, int64_t columns)
    : depth_(depth), columns_(columns), pitch_(PitchOf(columns)) {
  constexpr int64_t kMostDepth = 512;
  stretch_ =
      depth <= kMostDepth ? std::max<int64_t>(depth, 1) : RoundUp(DivideUp(depth, DivideUp(depth, kMostDepth)), 2);
  const auto [lanes, most] = HWY_DYNAMIC_DISPATCH(LanesAndPanelVectors)();
  const int64_t vectors = DivideUp(pitch_, lanes);
  const int64_t count = DivideUp(vectors, most);
  for (int64_t i = 0; i <= count; ++i) starts_.push_back(std::min(pitch_, vectors * i / count * lanes));
}

bool FilterLayout::DividesEvenly(int parts) const {
  for (int part = 0; part < parts; ++part) {
    if (Columns(Share{part, parts}.Of(panels())).count() * parts * 14 > pitch_ * 15) return false;
  }
  return true;
}

void FilterLayout::Pack(const float* from, const int64_t* offsets, int64_t column_stride, const float* scale,
                        float* to) const {
  constexpr int64_t kAtOnce = 8;  // More columns than this would push each other out of the cache.
  std::fill(to + depth_ * pitch_, to + size(), 0.F);
  for (int64_t level = 0; level < depth_; level += stretch_) {
    const int64_t depth = std::min(stretch_, depth_ - level);
    for (int64_t panel = 0; panel < panels(); ++panel) {
      const int64_t width = starts_[panel + 1] - starts_[panel];
      const int64_t given = std::min(width, columns_ - starts_[panel]);
      if (given < width) std::fill_n(to, depth * width, 0.F);
      for (int64_t first = 0; first < given; first += kAtOnce) {
        const int64_t column = starts_[panel] + first;
        const int64_t count = std::min(kAtOnce, given - first);
        for (int64_t k = 0; k < depth; ++k) {
          const float* source = from + offsets[level + k] + column * column_stride;
          for (int64_t i = 0; i < count; ++i) to[k * width + first + i] = source[i * column_stride] * scale[column + i];
        }
      }
      to += depth * width;
    }
  }
}

void FilterLayout::Multiply(const float* packed, const PixelProduct& product, Range panels) const {
  alignas(64) static constexpr float kZeros[64] = {};
  // A block of pixels goes through all the weights. It is small if those stay in cache, so that it does too.
  constexpr int64_t kCachedWeights = 64 * 1024;
  const int64_t most = size() > kCachedWeights ? 240 : this->panels() > 1 ? 48 : product.pixels;
  const int64_t block = product.pixels < 2 * most ? product.pixels : most;
  for (int64_t first = 0, pixels = 0; first < product.pixels; first += pixels) {
    pixels = product.pixels - first < block + block / 2 ? product.pixels - first : block;
    for (int64_t level = 0; level == 0 || level < depth_; level += stretch_) {
      const int64_t depth = std::min(stretch_, depth_ - level);
      const bool last = level + depth == depth_;
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        const auto [column, end] = Columns({panel, panel + 1});
        const int64_t at = first * product.output_pitch + column;
        PanelProduct own{product, packed + level * pitch_ + column * depth, depth};
        own.product.pixels = pixels;
        own.product.input += first * product.input_pitch + level * product.input_step;
        own.product.output += at;
        own.product.bias = level == 0 && product.bias != nullptr ? product.bias + column : kZeros;
        own.product.residual = level > 0 ? own.product.output : product.residual ? product.residual + at : nullptr;
        if (!last) own.product.activation = {};
        // After its last panel, a thread goes on to its first one in the next stretch or matrix.
        const int64_t next = panel + 1 < panels.end ? level * pitch_ + end * depth
                                                    : (level + depth) * pitch_ + starts_[panels.begin] * depth;
        own.ahead = reinterpret_cast<uintptr_t>(packed) + next * sizeof(float);
        const bool fetches = first == 0 || size() > kCachedWeights;
        HWY_DYNAMIC_DISPATCH(MultiplyPanel)
        (own, end - column, fetches ? (end - column) * depth * int64_t{sizeof(float)} : 0);
      }
    }
  }
}

Memo PackedFilter(const ImageLayer& layer, std::initializer_list<int64_t> form, int64_t size,
                  const std::function<void(const float* filter, float* to)>& pack) {
  const auto hash = [](const auto& list) {
    const std::string_view bytes(reinterpret_cast<const char*>(&*list.begin()), list.size() * sizeof(*list.begin()));
    return static_cast<int64_t>(std::hash<std::string_view>()(bytes));
  };
  const auto* filter = static_cast<const float*>(layer.filter->raw());
  // No product's key has a negative number.
  const Derived::Key key{reinterpret_cast<intptr_t>(filter), -1 - layer.kind, size,
                         hash(layer.filter->dims()),         hash(form),      hash(layer.scale)};
  Memo memo;
  layer.filter->storage()->Derive(key, size * sizeof(float), memo,
                                  [&](void* to) { pack(filter, static_cast<float*>(to)); });
  OARLOCK_CHECK(memo != nullptr, "a filter is being written while the program runs");
  return memo;
}

}  // namespace oarlock::cpu
#endif
