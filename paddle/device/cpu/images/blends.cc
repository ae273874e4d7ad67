// Sums of scaled, gated and resampled images, side by side in the channels of the output, in one pass.
#include "paddle/core/small_list.h"
#include "paddle/device/cpu/images/kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/images/blends.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/images/pixels.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {
namespace {

class Blends final : public LayerKernel {
 public:
  Blends(const ImageLayer& layer, const ImageShapes& images) : LayerKernel(layer, images) {
    int64_t first = 0;
    for (const Blend& blend : layer.blends) {
      const int64_t channels = std::ssize(blend.bias);
      const int64_t end =
          first + channels == shape.channels && first + PitchOf(channels) == pitch ? pitch : first + channels;
      Part& part = parts_.emplace_back(Part{{first, end}, Padded(blend.bias), blend.activation});
      for (const Blend::Addend& addend : blend.addends) {
        part.addends.push_back({SourceOf(addend.source, images), SourceOf(addend.gate, images), Padded(addend.scale)});
      }
      cycles_per_row += shape.width * DivideUp(channels, kWide) * 2 * (1 + std::ssize(blend.addends));
      first += channels;
    }
    // The padding of a pixel is written too, so that no kernel slows down on whatever was there.
    clears_ = parts_.back().channels.end < pitch;
  }

  void Run(const Rows* images, Range rows, Share share) const override {
    rows = share.Of(rows);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      if (clears_) std::fill_n(images[output][row], shape.width * pitch, 0.F);
      for (const Part& part : parts_) RunRow(images, row, part);
    }
  }

 private:
  static constexpr int kPixels = 8;

  struct Source {
    int image = kNoImage;
    int64_t height = 0;
    std::vector<int32_t> rows;
    std::vector<int64_t> offsets;  // Of each pixel in its row. The last repeats, to fill a tile.
    bool in_order = false;         // Each pixel is the one in the same column.
    bool uniform = false;          // Every offset is 0.
  };

  struct Addend {
    Source source, gate;
    std::vector<float> scale;
  };

  struct Part {
    Range channels;
    std::vector<float> bias;
    Activation activation;
    std::vector<Addend> addends;
  };

  Source SourceOf(const Resampled& resampled, const ImageShapes& images) {
    if (resampled.image == kNoImage) return {};
    const ImageShape& own = images[resampled.image];
    Source source{resampled.image, own.height, resampled.rows, {}, true, own.width == 1};
    const int64_t own_pitch = PitchOf(own.channels);
    source.offsets.resize(RoundUp(shape.width, kPixels));
    for (int64_t x = 0; x < std::ssize(source.offsets); ++x) {
      source.offsets[x] = resampled.columns[std::min(x, shape.width - 1)] * own_pitch;
      source.in_order &= x >= shape.width || resampled.columns[x] == x;
    }
    std::vector<Range>& rows = reads.emplace_back(Read{resampled.image}).rows;
    for (const int32_t row : resampled.rows) rows.push_back({row, row + 1});
    return source;
  }

  // A row times one factor for each channel. Two pixels are a whole number of vectors, so none is half empty.
  void GateRow(const float* source, const float* gate, const Part& part, float* target) const {
    const int64_t period = pitch % kWide == 0 ? pitch : 2 * pitch;
    const int64_t size = shape.width * pitch;
    for (int64_t first = 0; first < std::min(period, size); first += kWide) {
      const auto repeated = [&](const float* numbers) OARLOCK_INLINE {
        const int64_t c = first < pitch ? first : first - pitch;
#if HWY_TARGET != HWY_SCALAR
        if (kGranule < kWide && c + kWide > pitch) {
          const hn::Half<Tag<float>> half;
          return hn::Combine(Tag<float>(), hn::LoadU(half, numbers), hn::LoadU(half, numbers + c));
        }
#endif
        return Load(numbers + c);
      };
      const Vec<float> factor = repeated(gate) * repeated(part.addends[0].scale.data());
      const Vec<float> bias = repeated(part.bias.data());
      int64_t i = first;
      for (; i + kWide <= size; i += period) Store(hn::MulAdd(Load(source + i), factor, bias), target + i);
      if (i < size) Store(hn::MulAdd(Load(source + i), factor, bias), target + i, size - i);
    }
  }

  void RunRow(const Rows* images, int64_t row, const Part& part) const {
    const auto row_of = [&](const Source& source) -> const float* {
      if (source.image == kNoImage) return nullptr;
      return images[source.image][row / shape.height * source.height + source.rows[row % shape.height]];
    };
    const size_t count = part.addends.size();
    const SmallList<const float*, 16> starts(2 * count);
    for (size_t a = 0; a < count; ++a) {
      starts[2 * a] = row_of(part.addends[a].source);
      starts[2 * a + 1] = row_of(part.addends[a].gate);
    }
    const int64_t channels = part.channels.count();
    const int64_t step = pitch;
    float* const target = images[output][row] + part.channels.begin;
    if (const Addend& only = part.addends[0]; count == 1 && channels == step && parts_.size() == 1 &&
                                              only.source.in_order && only.gate.uniform &&
                                              part.activation.kind == Activation::kNone) {
      return GateRow(starts[0], starts[1], part, target);
    }
    for (int64_t x = 0; x < shape.width; x += kPixels) {
      const int64_t pixels = shape.width - x;
      for (int64_t c = 0; c < channels; c += kWide) {
        Vec<float> sums[kPixels];
        Unroll<kPixels>([&](int i) OARLOCK_INLINE { sums[i] = Load(&part.bias[c]); });
        for (size_t a = 0; a < count; ++a) {
          const Addend& addend = part.addends[a];
          const float* source = starts[2 * a] + c;
          const float* gate = starts[2 * a + 1];
          const int64_t* offsets = &addend.source.offsets[x];
          Vec<float> scale = Load(&addend.scale[c]);
          if (gate == nullptr || addend.gate.uniform) {
            if (gate != nullptr) scale = scale * Load(gate + c);
            Unroll<kPixels>([&](int i)
                                OARLOCK_INLINE { sums[i] = hn::MulAdd(Load(source + offsets[i]), scale, sums[i]); });
            continue;
          }
          Unroll<kPixels>([&](int i) OARLOCK_INLINE {
            const Vec<float> gated = Load(source + offsets[i]) * Load(gate + c + addend.gate.offsets[x + i]);
            sums[i] = hn::MulAdd(gated, scale, sums[i]);
          });
        }
        ActivateAll(part.activation, sums);
        float* to = target + x * step + c;
        if (pixels >= kPixels && std::min(channels - c, kWide) % kGranule == 0) {
          WithStore(channels - c, [&](const auto& store) OARLOCK_INLINE {
            Unroll<kPixels>([&](int i) OARLOCK_INLINE { store(sums[i], to + i * step); });
          });
          continue;
        }
        Unroll<kPixels>([&](int i) OARLOCK_INLINE {
          if (i < pixels) Store(sums[i], to + i * step, channels - c);
        });
      }
    }
  }

  std::vector<Part> parts_;
  bool clears_;
};

}  // namespace

KernelPointer MakeBlendsImpl(const ImageLayer& layer, const ImageShapes& images) {
  return std::make_unique<Blends>(layer, images);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(MakeBlendsImpl);

KernelPointer MakeBlends(const ImageLayer& layer, const ImageShapes& images) {
  return HWY_DYNAMIC_DISPATCH(MakeBlendsImpl)(layer, images);
}

}  // namespace oarlock::cpu
#endif
