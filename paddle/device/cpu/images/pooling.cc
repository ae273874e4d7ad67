// Maxima and means over windows, with a vector for some channels of one pixel.
#include "paddle/device/cpu/images/kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/images/pooling.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/images/pixels.h"
#include "paddle/device/cpu/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {
namespace {

class WindowPooling final : public LayerKernel {
 public:
  WindowPooling(const ImageLayer& layer, const ImageShapes& images)
      : LayerKernel(layer, images), kind_(layer.kind), input_(layer.input), axes_(layer.axes) {
    ReadsThrough(input_, axes_[0]);
    const auto taps = [](const Window& axis) { return std::min(axis.taps, axis.size); };
    cycles_per_row = shape.width * DivideUp(pitch, kWide) * taps(axes_[0]) * (2 * taps(axes_[1]) + 4);
  }

  void Run(const Rows* images, Range rows, Share share) const override {
    Range vectors{0, DivideUp(pitch, kWide)};
    if (rows.count() < share.parts) vectors = share.Of(vectors);
    else rows = share.Of(rows);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      kind_ == ImageLayer::kMax ? PoolRow<Code::kMax>(images, row, vectors) : PoolRow<Code::kAdd>(images, row, vectors);
    }
  }

 private:
  static Range Inside(const Window& axis, int64_t place) {
    return {std::clamp<int64_t>(axis.At(place, 0), 0, axis.size),
            std::clamp<int64_t>(axis.At(place, axis.taps), 0, axis.size)};
  }

  // Of `count` pixels, at least one.
  template <Code code>
  static HWY_INLINE Vec<float> Reduce(const float* from, int64_t count, int64_t step) {
    Vec<float> result = Load(from);
    int64_t i = 1;
    for (; i + 4 <= count; i += 4) {
      const auto pair = [&](int64_t at) OARLOCK_INLINE {
        return Apply<code>(Load(from + at * step), Load(from + (at + 1) * step));
      };
      result = Apply<code>(result, Apply<code>(pair(i), pair(i + 2)));
    }
    for (; i < count; ++i) result = Apply<code>(result, Load(from + i * step));
    return result;
  }

  // The input is read once and in order: each of its rows is reduced, and joins what the output has so far.
  template <Code code>
  void PoolRow(const Rows* images, int64_t row, Range vectors) const {
    const Range lines = Inside(axes_[0], row % shape.height);
    const int64_t first_line = row / shape.height * axes_[0].size;
    const int64_t step = pitch;
    float* const target = images[output][row];
    for (int64_t line = lines.begin; line == lines.begin || line < lines.end; ++line) {
      const float* source = lines.count() > 0 ? images[input_][first_line + line] : nullptr;
      for (int64_t x = 0; x < shape.width; ++x) {
        const Range columns = Inside(axes_[1], x);
        const int64_t count = lines.count() * columns.count();
        const auto divisor = static_cast<float>(kind_ == ImageLayer::kMeanInside ? std::max<int64_t>(count, 1)
                                                                                 : axes_[0].taps * axes_[1].taps);
        for (int64_t c = vectors.begin * kWide; c < vectors.end * kWide; c += kWide) {
          float* to = target + x * step + c;
          Vec<float> result = Splat(code == Code::kMax ? std::numeric_limits<float>::lowest() : 0.F);
          if (count > 0) {
            result = Reduce<code>(source + columns.begin * step + c, columns.count(), step);
            if (line > lines.begin) result = Apply<code>(Load(to, step - c), result);
          }
          if (code == Code::kAdd && line + 1 >= lines.end) result = result / Splat(divisor);
          WithStore(step - c, [&](const auto& store) OARLOCK_INLINE { store(result, to); });
        }
      }
    }
  }

  ImageLayer::Kind kind_;
  int input_;
  std::array<Window, 2> axes_;
};

}  // namespace

KernelPointer MakePoolingImpl(const ImageLayer& layer, const ImageShapes& images) {
  return std::make_unique<WindowPooling>(layer, images);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(MakePoolingImpl);

KernelPointer MakePooling(const ImageLayer& layer, const ImageShapes& images) {
  return HWY_DYNAMIC_DISPATCH(MakePoolingImpl)(layer, images);
}

}  // namespace oarlock::cpu
#endif
