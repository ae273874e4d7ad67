// Depthwise convolutions. The sums of a few neighbouring pixels stay in registers, so each input is loaded once for
// all the taps of a row. Taps in the padding are left out.
#include "paddle/core/small_list.h"
#include "paddle/device/cpu/images/filters.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/images/depthwise.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/images/pixels.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {
namespace {

constexpr int kMostPixels = 8;

// One row of the output.
struct Row {
  const float* const* inputs;  // For each row of taps that is inside the image.
  int64_t input_count;
  const float* weights;  // [vector of channels, row, column, lane], from the first of those rows on.
  int64_t weights_per_vector;
  const float* bias;
  float* output;
  int64_t pitch;
  Window window;
  Activation activation;
};

// The compiler would otherwise read the memory again in each instruction that uses the vector.
HWY_INLINE Vec<float> LoadOnce(const float* from) {
  Vec<float> v = Load(from);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("" : "+v"(v.raw));
#endif
  return v;
}

template <int kPixels>
HWY_INLINE void Finish(const Row& row, Vec<float> (&sums)[kPixels], int64_t pitch, int64_t c, float* to) {
  ActivateAll(row.activation, sums);
  WithStore(pitch - c, [&](const auto& store) OARLOCK_INLINE {
    Unroll<kPixels>([&](int i) OARLOCK_INLINE { store(sums[i], to + i * pitch + c); });
  });
}

// For `tiles` tiles from pixel x on. The middle tap of every window is inside the row.
template <int kTaps, int kStride, int kPixels>
void SlideTiles(const Row& given, int64_t x, int64_t tiles) {
  constexpr int kSpan = (kPixels - 1) * kStride + kTaps;
  const Row row = given;  // A copy, which the stores cannot change.
  const int64_t pitch = row.pitch;
  for (; tiles > 0; --tiles, x += kPixels) {
    const int64_t first = x * kStride - row.window.padding;
    const int64_t room = row.window.size - first;
    const float* weights = row.weights;
    for (int64_t c = 0; c < pitch; c += kWide, weights += row.weights_per_vector) {
      Vec<float> sums[kPixels];
      Unroll<kPixels>([&](int i) OARLOCK_INLINE { sums[i] = Load(row.bias + c); });
      for (int64_t r = 0; r < row.input_count; ++r) {
        Vec<float> taps[kTaps];
        Unroll<kTaps>([&](int t) OARLOCK_INLINE { taps[t] = Load(weights + (r * kTaps + t) * kWide); });
        const float* from = row.inputs[r];
        int64_t at = first * pitch + c;
        Unroll<kSpan>([&](int i) OARLOCK_INLINE {
          if ((i >= kTaps / 2 || first + i >= 0) && (i < kSpan - kTaps / 2 || i < room)) {
            const Vec<float> value = LoadOnce(from + at);
            Unroll<kTaps>([&](int t) OARLOCK_INLINE {
              const int pixel = (i - t) / kStride;
              if (i < t || (i - t) % kStride != 0 || pixel >= kPixels) return;
              sums[pixel] = hn::MulAdd(value, taps[t], sums[pixel]);
            });
          }
          at += pitch;
        });
      }
      Finish(row, sums, pitch, c, row.output + x * pitch);
    }
  }
}

// For any window, with a load for each product.
template <int kPixels>
void SlideAnyTiles(const Row& given, int64_t x, int64_t tiles) {
  const Row row = given;
  const int64_t pitch = row.pitch;
  for (; tiles > 0; --tiles, x += kPixels) {
    const float* weights = row.weights;
    for (int64_t c = 0; c < pitch; c += kWide, weights += row.weights_per_vector) {
      Vec<float> sums[kPixels];
      Unroll<kPixels>([&](int i) OARLOCK_INLINE { sums[i] = Load(row.bias + c); });
      for (int64_t r = 0; r < row.input_count; ++r) {
        for (int64_t t = 0; t < row.window.taps; ++t) {
          const Vec<float> tap = Load(weights + (r * row.window.taps + t) * kWide);
          Unroll<kPixels>([&](int i) OARLOCK_INLINE {
            const int64_t column = row.window.At(x + i, t);
            if (column < 0 || column >= row.window.size) return;
            sums[i] = hn::MulAdd(Load(row.inputs[r] + column * pitch + c), tap, sums[i]);
          });
        }
      }
      Finish(row, sums, pitch, c, row.output + x * pitch);
    }
  }
}

using Slide = void (*)(const Row&, int64_t, int64_t);

template <int... kLess>
Slide SlideFor(const Window& window, int64_t pixels, std::integer_sequence<int, kLess...> /*unused*/) {
  const int64_t middle = window.taps / 2;
  const bool inside = window.At(0, middle) >= 0 && window.At(window.places - 1, middle) < window.size;
  const auto is = [&](int taps, int stride) {
    return inside && window.dilation == 1 && window.taps == taps && window.stride == stride;
  };
  if (is(3, 1)) return std::array{&SlideTiles<3, 1, kLess + 1>...}[pixels - 1];
  if (is(3, 2)) return std::array{&SlideTiles<3, 2, kLess + 1>...}[pixels - 1];
  if (is(5, 1)) return std::array{&SlideTiles<5, 1, kLess + 1>...}[pixels - 1];
  if (is(5, 2)) return std::array{&SlideTiles<5, 2, kLess + 1>...}[pixels - 1];
  return std::array{&SlideAnyTiles<kLess + 1>...}[pixels - 1];
}

class Depthwise final : public LayerKernel {
 public:
  Depthwise(const ImageLayer& layer, const ImageShapes& images)
      : LayerKernel(layer, images),
        input_(layer.input),
        axes_(layer.axes),
        area_(axes_[0].taps * axes_[1].taps),
        tiles_(DivideUp(shape.width, kMostPixels)),
        bias_(Padded(layer.bias)),
        activation_(layer.activation) {
    const int64_t size = RoundUp(shape.channels, kWide) * area_;
    packed_ = PackedFilter(layer, {}, size, [&](const float* filter, float* to) {
      std::fill_n(to, size, 0.F);
      for (int64_t c = 0; c < shape.channels; ++c) {
        for (int64_t tap = 0; tap < area_; ++tap) {
          to[(c / kWide * area_ + tap) * kWide + c % kWide] = filter[c * area_ + tap] * layer.scale[c];
        }
      }
    });
    const auto all = std::make_integer_sequence<int, kMostPixels>();
    narrow_ = SlideFor(axes_[1], shape.width / tiles_, all);
    wide_ = SlideFor(axes_[1], DivideUp(shape.width, tiles_), all);
    ReadsThrough(input_, axes_[0]);
    cycles_per_row =
        shape.width * DivideUp(pitch, kWide) * (std::min(axes_[0].taps, axes_[0].size) * axes_[1].taps + 5);
    weight_bytes = size * int64_t{sizeof(float)};
  }

  void Run(const Rows* images, Range rows, Share share) const override {
    const Window& vertical = axes_[0];
    const SmallList<const float*, 8> inputs(vertical.taps);
    Row row{inputs.begin(), 0, nullptr, area_ * kWide, bias_.data(), nullptr, pitch, axes_[1], activation_};
    const int64_t wide_tiles = shape.width % tiles_;
    rows = share.Of(rows);
    for (int64_t at = rows.begin; at < rows.end; ++at) {
      const int64_t first_row = at / shape.height * vertical.size;
      row.input_count = 0;
      row.weights = FloatsOf(packed_);
      for (int64_t tap = 0, y = vertical.At(at % shape.height, 0); tap < vertical.taps; ++tap, y += vertical.dilation) {
        if (y < 0) row.weights += axes_[1].taps * kWide;
        else if (y < vertical.size) inputs[row.input_count++] = images[input_][first_row + y];
      }
      row.output = images[output][at];
      if (wide_tiles > 0) wide_(row, 0, wide_tiles);
      narrow_(row, wide_tiles * (shape.width / tiles_ + 1), tiles_ - wide_tiles);
    }
  }

 private:
  int input_;
  std::array<Window, 2> axes_;
  int64_t area_, tiles_;
  Slide wide_, narrow_;  // The tiles of a row differ by one pixel at most.
  std::vector<float> bias_;
  Activation activation_;
  Memo packed_;
};

}  // namespace

KernelPointer MakeDepthwiseImpl(const ImageLayer& layer, const ImageShapes& images) {
  return std::make_unique<Depthwise>(layer, images);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(MakeDepthwiseImpl);

KernelPointer MakeDepthwise(const ImageLayer& layer, const ImageShapes& images) {
  return HWY_DYNAMIC_DISPATCH(MakeDepthwiseImpl)(layer, images);
}

}  // namespace oarlock::cpu
#endif
