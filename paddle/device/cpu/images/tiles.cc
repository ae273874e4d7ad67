#include "paddle/device/cpu/images/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/images/tiles.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/images/pixels.h"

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
        [[maybe_unused]] const Vec<float> factor = Splat(input[i * input_pitch]);
        if constexpr (std::is_same_v<D, Tag<float>>) sum = hn::MulAdd(factor, hn::LoadU(d, weights + at), sum);
        else if constexpr (kWhole == 0)
          sum = hn::MulAdd(hn::Set(d, input[i * input_pitch]), hn::LoadU(d, weights + at), sum);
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

void MultiplyPanelImpl(PanelProduct& panel, int64_t width, int64_t fetch) {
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

VectorShape WidestPanelImpl() { return {kWide, kMostVectors}; }

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(MultiplyPanelImpl);
HWY_EXPORT(WidestPanelImpl);

void MultiplyPanel(PanelProduct& panel, int64_t width, int64_t fetch) {
  HWY_DYNAMIC_DISPATCH(MultiplyPanelImpl)(panel, width, fetch);
}

VectorShape WidestPanel() { return HWY_DYNAMIC_DISPATCH(WidestPanelImpl)(); }

}  // namespace oarlock::cpu
#endif
