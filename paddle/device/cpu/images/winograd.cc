// 3x3 convolutions by Winograd's F(4x4, 3x3): 36 products for a tile of 16 pixels, in place of 144. The points are 0,
// +-5/8, +-3/2 and infinity, which lose several times less precision than 0, +-1 and +-2 do.
#include "paddle/device/cpu/images/filters.h"
#include "paddle/device/cpu/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/images/winograd.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/images/pixels.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {
namespace {

constexpr int kSide = 4;
constexpr int kSpan = 6;
constexpr int kPoints = kSpan * kSpan;
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;

using V = Vec<float>;

HWY_INLINE V Plus(V sum, float factor, V term) { return hn::MulAdd(Splat(factor), term, sum); }
HWY_INLINE V Minus(V sum, float factor, V term) { return hn::NegMulAdd(Splat(factor), term, sum); }

// Each transform is applied to the rows of a tile, and then to its columns.

template <typename Put>
HWY_INLINE void TransformInput(const V (&d)[kSpan], const Put& put) {
  constexpr float kAA = kA * kA, kBB = kB * kB;
  const V even_a = Minus(d[4], kBB, d[2]), odd_a = Minus(d[3], kBB, d[1]);
  const V even_b = Minus(d[4], kAA, d[2]), odd_b = Minus(d[3], kAA, d[1]);
  put(0, Plus(Minus(d[4], kAA + kBB, d[2]), kAA * kBB, d[0]));
  put(1, Plus(even_a, kA, odd_a));
  put(2, Minus(even_a, kA, odd_a));
  put(3, Plus(even_b, kB, odd_b));
  put(4, Minus(even_b, kB, odd_b));
  put(5, Plus(Minus(d[5], kAA + kBB, d[3]), kAA * kBB, d[1]));
}

template <typename Put>
HWY_INLINE void TransformFilter(V g0, V g1, V g2, const Put& put) {
  put(0, g0 * Splat(1 / (kA * kA * kB * kB)));
  const auto pair = [&](int i, float point, float other) OARLOCK_INLINE {
    const V even = Plus(g0, point * point, g2);
    const V scale = Splat(1 / (2 * point * point * (point * point - other * other)));
    put(i, Plus(even, point, g1) * scale);
    put(i + 1, Minus(even, point, g1) * scale);
  };
  pair(1, kA, kB);
  pair(3, kB, kA);
  put(5, g2);
}

HWY_INLINE void TransformOutput(const V (&m)[kSpan], V (&y)[kSide]) {
  const V sum_a = m[1] + m[2], gap_a = m[1] - m[2], sum_b = m[3] + m[4], gap_b = m[3] - m[4];
  y[0] = m[0] + sum_a + sum_b;
  y[1] = Plus(gap_a * Splat(kA), kB, gap_b);
  y[2] = Plus(sum_a * Splat(kA * kA), kB * kB, sum_b);
  y[3] = Plus(Plus(m[5], kA * kA * kA, gap_a), kB * kB * kB, gap_b);
}

class Winograd final : public LayerKernel {
 public:
  Winograd(const ImageLayer& layer, const ImageShapes& images)
      : LayerKernel(layer, images),
        input_(layer.input),
        residual_(layer.residual),
        source_(images[input_]),
        source_pitch_(PitchOf(source_.channels)),
        axes_(layer.axes),
        layout_(source_.channels, shape.channels),
        bias_(Padded(layer.bias)),
        zeros_(source_pitch_ + kSlack),
        activation_(layer.activation) {
    packed_ = PackedFilter(layer, {-kSide}, kPoints * layout_.size(),
                           [&](const float* filter, float* to) { Pack(filter, layer.scale.data(), to); });
    ReadsThrough(input_, axes_[0]);
    if (residual_ != kNoImage) ReadsAlike(residual_);
    cycles_per_row = DivideUp(shape.width, kSide) * CyclesPerTile(source_.channels, shape.channels) / kSide;
    weight_bytes = kPoints * layout_.size() * int64_t{sizeof(float)};
    grain = kSide;
  }

  static int64_t CyclesPerTile(int64_t channels, int64_t filters) {
    return kPoints * channels * PitchOf(filters) / kWide + 240 * (DivideUp(channels, kWide) + DivideUp(filters, kWide));
  }

  void Run(const Rows* images, Range rows, Share share) const override {
    std::vector<Tile> tiles;
    for (int64_t row = rows.begin; row < rows.end;) {
      const int64_t height = std::min({int64_t{kSide}, rows.end - row, shape.height - row % shape.height});
      for (int64_t x = 0; x < shape.width; x += kSide) tiles.push_back({row, height, x});
      row += height;
    }
    Range own{0, std::ssize(tiles)};
    Range panels{0, layout_.panels()};
    if (share.parts > 1) {
      const bool by_columns = own.count() < 16 * share.parts && layout_.DividesEvenly(share.parts);
      (by_columns ? panels : own) = share.Of(by_columns ? panels : own);
    }
    if (own.count() == 0) return;
    // The transformed tiles stay in cache. Weights that cannot stay there too should be read few times.
    const int64_t width = RoundUp(std::max(source_pitch_, pitch), kWide);
    const int64_t most = weight_bytes > 640 * 1024 ? 32 : std::clamp<int64_t>(1536 / width, 8, 32);
    const int blocks = static_cast<int>(DivideUp(own.count(), most));
    // Each product overwrites the inputs of the one before it.
    const int64_t slot = RoundUp(DivideUp(own.count(), blocks) * width, kSlack) | kSlack;
    const Scratch scratch((kPoints + 1) * slot * int64_t{sizeof(float)});
    float* const products = scratch.As<float>();
    float* const inputs = products + slot;
    for (int block = 0; block < blocks; ++block) {
      const Range some = Share{block, blocks}.Of(own);
      for (int64_t i = 0; i < some.count(); ++i) Spread(images, tiles[some.begin + i], inputs + i * width, slot);
      for (int point = 0; point < kPoints; ++point) {
        layout_.Multiply(FloatsOf(packed_) + point * layout_.size(),
                         {some.count(), inputs + point * slot, width, 1, products + point * slot, width}, panels);
      }
      for (int64_t i = 0; i < some.count(); ++i) {
        Collect(images, tiles[some.begin + i], products + i * width, slot, layout_.Columns(panels));
      }
    }
  }

 private:
  struct Tile {
    int64_t row, height, x;
  };

  void Pack(const float* filter, const float* scale, float* to) const {
    const int64_t size = layout_.size();
    std::vector<int64_t> offsets(source_.channels);
    for (int64_t channel = 0; channel < source_.channels; ++channel) offsets[channel] = channel * 9;
    // The nine taps are packed first, and transformed where they are.
    for (int tap = 0; tap < 9; ++tap)
      layout_.Pack(filter + tap, offsets.data(), source_.channels * 9, scale, to + tap * size);
    for (float* at = to; at < to + size; at += kWide) {
      V half[kSpan][3];
      const auto tap = [&](int i) OARLOCK_INLINE { return Load(at + i * size); };
      for (int j = 0; j < 3; ++j) {
        TransformFilter(tap(j), tap(3 + j), tap(6 + j), [&](int i, V v) OARLOCK_INLINE { half[i][j] = v; });
      }
      for (int i = 0; i < kSpan; ++i) {
        TransformFilter(half[i][0], half[i][1], half[i][2],
                        [&](int j, V v) OARLOCK_INLINE { Store(v, at + (i * kSpan + j) * size); });
      }
    }
  }

  void Spread(const Rows* images, const Tile& tile, float* to, int64_t slot) const {
    const int64_t image = tile.row / shape.height;
    const int64_t top = axes_[0].At(tile.row % shape.height, 0);
    const int64_t left = axes_[1].At(tile.x, 0);
    const float* pixels[kSpan][kSpan];
    for (int i = 0; i < kSpan; ++i) {
      // Rows that only the missing part of a short tile would read may not have been made yet.
      const bool inside = top + i >= 0 && top + i < source_.height && i < tile.height + 2;
      const float* row = inside ? images[input_][image * source_.height + top + i] : nullptr;
      for (int j = 0; j < kSpan; ++j) {
        pixels[i][j] =
            inside && left + j >= 0 && left + j < source_.width ? row + (left + j) * source_pitch_ : zeros_.data();
      }
    }
    for (int64_t c = 0, end = source_pitch_; c < end; c += kWide) {
      V half[kSpan][kSpan];
      Unroll<kSpan>([&](int j) OARLOCK_INLINE {
        V column[kSpan];
        Unroll<kSpan>([&](int i) OARLOCK_INLINE { column[i] = Load(pixels[i][j] + c); });
        TransformInput(column, [&](int i, V v) OARLOCK_INLINE { half[i][j] = v; });
      });
      Unroll<kSpan>([&](int i) OARLOCK_INLINE {
        float* row = to + i * kSpan * slot + c;
        TransformInput(half[i], [&](int j, V v) OARLOCK_INLINE { Store(v, row + j * slot); });
      });
    }
  }

  void Collect(const Rows* images, const Tile& tile, const float* from, int64_t slot, Range columns) const {
    const int64_t width = std::min<int64_t>(kSide, shape.width - tile.x);
    const int64_t height = tile.height;
    const int64_t step = pitch;
    const Activation activation = activation_;
    float* targets[kSide] = {};
    const float* residuals[kSide] = {};
    for (int i = 0; i < height; ++i) {
      targets[i] = images[output][tile.row + i] + tile.x * step;
      if (residual_ != kNoImage) residuals[i] = images[residual_][tile.row + i] + tile.x * step;
    }
    for (int64_t c = columns.begin; c < columns.end; c += kWide) {
      V half[kSide][kSpan];
      Unroll<kSpan>([&](int j) OARLOCK_INLINE {
        V column[kSpan], result[kSide];
        Unroll<kSpan>([&](int i) OARLOCK_INLINE { column[i] = Load(from + (i * kSpan + j) * slot + c); });
        TransformOutput(column, result);
        Unroll<kSide>([&](int i) OARLOCK_INLINE { half[i][j] = result[i]; });
      });
      const V bias = Load(&bias_[c]);
      Unroll<kSide>([&](int i) OARLOCK_INLINE {
        if (i >= height) return;
        V row[kSide];
        TransformOutput(half[i], row);
        Unroll<kSide>([&](int j) OARLOCK_INLINE {
          row[j] = row[j] + bias;
          if (residuals[i] != nullptr && j < width) row[j] = row[j] + Load(residuals[i] + j * step + c);
        });
        ActivateAll(activation, row);
        WithStore(step - c, [&](const auto& store) OARLOCK_INLINE {
          Unroll<kSide>([&](int j) OARLOCK_INLINE {
            if (j < width) store(row[j], targets[i] + j * step + c);
          });
        });
      });
    }
  }

  int input_, residual_;
  ImageShape source_;
  int64_t source_pitch_;
  std::array<Window, 2> axes_;
  FilterLayout layout_;
  std::vector<float> bias_, zeros_;
  Activation activation_;
  Memo packed_;
};

}  // namespace

KernelPointer MakeWinogradImpl(const ImageLayer& layer, const ImageShapes& images, int64_t batch) {
  const auto suits = [](const Window& axis) { return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1; };
  const ImageShape& source = images[layer.input];
  const ImageShape& shape = images[layer.output];
  if (source.planar() || layer.groups != 1 || !suits(layer.axes[0]) || !suits(layer.axes[1])) return nullptr;
  // Four times the weights must come from memory, at about one float in a cycle.
  const int64_t weights = source.channels * PitchOf(shape.channels);
  const int64_t tiles = batch * DivideUp(shape.height, kSide) * DivideUp(shape.width, kSide);
  const int64_t direct = batch * shape.height * shape.width * 9 * (weights / kWide + source.channels / 8 + 8);
  if (tiles * Winograd::CyclesPerTile(source.channels, shape.channels) + kPoints * weights >= direct) return nullptr;
  return std::make_unique<Winograd>(layer, images);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(MakeWinogradImpl);

KernelPointer MakeWinograd(const ImageLayer& layer, const ImageShapes& images, int64_t batch) {
  return HWY_DYNAMIC_DISPATCH(MakeWinogradImpl)(layer, images, batch);
}

}  // namespace oarlock::cpu
#endif
