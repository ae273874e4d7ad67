// What the network knows of a layer: how to work out some of its rows, what that reads, and what it costs.
#pragma once

#include <memory>

#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/images/layers.h"

namespace oarlock::cpu {

using Range = Window::Range;

// Kernels read whole vectors, so that many floats after each buffer must be readable.
constexpr int64_t kSlack = 16;

// The floats from one pixel to the next: the channels, padded to a vector or to half of a wide one. The padding holds
// arbitrary numbers, which never reach a channel.
int64_t PitchOf(int64_t channels);
int64_t LaneCount();

// The rows of a few images, numbered through. With room for fewer than there are, it is a ring of the latest.
struct Rows {
  float* operator[](int64_t row) const { return data + Place(row) * row_size; }
  // How many rows lie one after another from this one on.
  int64_t Adjacent(int64_t row) const { return capacity - Place(row); }
  int64_t Place(int64_t row) const { return row < capacity ? row : row % capacity; }

  float* data = nullptr;
  int64_t row_size = 0;
  int64_t capacity = 0;
};

// One of several threads that work on the same rows.
struct Share {
  Range Of(int64_t count) const { return {count * part / parts, count * (part + 1) / parts}; }
  Range Of(Range range) const {
    const Range own = Of(range.count());
    return {range.begin + own.begin, range.begin + own.end};
  }

  int part = 0;
  int parts = 1;
};

class LayerKernel {
 public:
  struct Read {
    int image;
    std::vector<Range> rows;  // For each row of one output image. They are not empty, and never go back.
  };

  LayerKernel(const ImageLayer& layer, const std::vector<ImageShape>& images)
      : output(layer.output), shape(images[layer.output]), pitch(PitchOf(shape.channels)) {}
  virtual ~LayerKernel() = default;

  // `images` has all the network's.
  virtual void Run(const Rows* images, Range rows, Share share) const = 0;

  const int output;
  const ImageShape shape;  // Of the output, like the next.
  const int64_t pitch;
  std::vector<Read> reads;
  int64_t cycles_per_row = 0;
  int64_t weight_bytes = 0;
  int64_t grain = 1;  // It wastes work on rows that do not come in multiples of this.

 protected:
  void ReadsAlike(int image) { ReadsThrough(image, {shape.height, shape.height}); }

  void ReadsThrough(int image, const Window& window) {
    std::vector<Range>& rows = reads.emplace_back(Read{image, std::vector<Range>(window.places)}).rows;
    for (int64_t y = 0; y < window.places; ++y) {
      const auto inside = [&](int64_t tap) { return std::clamp<int64_t>(window.At(y, tap), 0, window.size - 1); };
      rows[y] = {inside(0), inside(window.taps - 1) + 1};
    }
  }
};

// The numbers, and zeros after them for the whole vectors that are read.
inline std::vector<float> Padded(std::vector<float> numbers) {
  numbers.resize(numbers.size() + kSlack);
  return numbers;
}

using KernelPointer = std::unique_ptr<LayerKernel>;
using ImageShapes = std::vector<ImageShape>;

KernelPointer MakeRelayout(const ImageLayer& layer, const ImageShapes& images);
KernelPointer MakeConvolution(const ImageLayer& layer, const ImageShapes& images);
KernelPointer MakeTransposedConvolution(const ImageLayer& layer, const ImageShapes& images);
// Null unless it suits the layer, and is faster on `batch` images at a time than MakeConvolution's.
KernelPointer MakeWinograd(const ImageLayer& layer, const ImageShapes& images, int64_t batch);
KernelPointer MakeDepthwise(const ImageLayer& layer, const ImageShapes& images);
KernelPointer MakePooling(const ImageLayer& layer, const ImageShapes& images);
KernelPointer MakeBlends(const ImageLayer& layer, const ImageShapes& images);
KernelPointer MakeFormula(const ImageLayer& layer, const ImageShapes& images);

}  // namespace oarlock::cpu
