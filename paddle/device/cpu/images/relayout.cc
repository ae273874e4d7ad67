// Between the caller's images, which are kept channel by channel, and the network's.
#include "paddle/device/cpu/images/kernel.h"
#include "paddle/device/cpu/transpose.h"

namespace oarlock::cpu {
namespace {

class Relayout final : public LayerKernel {
 public:
  Relayout(const ImageLayer& layer, const ImageShapes& images) : LayerKernel(layer, images), input_(layer.input) {
    ReadsAlike(input_);
    cycles_per_row = shape.width * pitch / 2;
  }

  void Run(const Rows* images, Range rows, Share share) const override {
    const Rows& own = images[shape.planar() ? input_ : output];
    const int64_t channels = shape.channels;
    const int64_t plane = shape.height * shape.width;
    for (rows = share.Of(rows); rows.count() > 0;) {
      const int64_t y = rows.begin % shape.height;
      const int64_t count = std::min({rows.count(), own.Adjacent(rows.begin), shape.height - y});
      const int64_t pixels = count * shape.width;
      float* interleaved = own[rows.begin];
      float* planar = images[shape.planar() ? output : input_].data + rows.begin / shape.height * channels * plane +
                      y * shape.width;
      if (!shape.planar() && channels < pitch) std::fill_n(interleaved, pixels * pitch, 0.F);
      if (plane == 1) {
        shape.planar() ? std::copy_n(interleaved, channels, planar) : std::copy_n(planar, channels, interleaved);
      } else if (shape.planar() && channels == 1) {
        for (int64_t i = 0; i < pixels; ++i) planar[i] = interleaved[i * pitch];
      } else if (shape.planar()) {
        Transpose({interleaved, planar, sizeof(float), pixels, channels, pitch, plane});
      } else {
        Transpose({planar, interleaved, sizeof(float), channels, pixels, plane, pitch});
      }
      rows.begin += count;
    }
  }

 private:
  int input_;
};

}  // namespace

KernelPointer MakeRelayout(const ImageLayer& layer, const ImageShapes& images) {
  return std::make_unique<Relayout>(layer, images);
}

}  // namespace oarlock::cpu
