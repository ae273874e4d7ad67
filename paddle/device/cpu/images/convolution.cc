// Convolutions as products of pixels and filters. Where a window has several taps, its patch is gathered first.
#include <cstring>

#include "paddle/device/cpu/images/filters.h"
#include "paddle/device/cpu/images/planar_patches.h"
#include "paddle/device/cpu/scratch.h"

namespace oarlock::cpu {
namespace {

// Along one axis: place p reads the elements p * stride + offset, each with that tap of the filter.
struct Taps {
  struct Tap {
    int64_t index, offset;
  };

  std::vector<Tap> taps;
  int64_t stride;
};

Taps TapsOf(const Window& window) {
  Taps all{{}, window.stride};
  for (int64_t tap = 0; tap < window.taps; ++tap) all.taps.push_back({tap, window.At(0, tap)});
  return all;
}

// For a transposed convolution, the taps that reach the elements phase, phase + stride and so on.
Taps TapsOfPhase(const Window& window, int64_t phase) {
  Taps some{{}, 1};
  for (int64_t tap = 0; tap < window.taps; ++tap) {
    const int64_t gap = phase - window.At(0, tap);
    if (gap % window.stride == 0) some.taps.push_back({tap, gap / window.stride});
  }
  return some;
}

// The patches that some taps cover, and the filter as the matrix by which they are multiplied.
class Patches {
 public:
  Patches(const ImageLayer& layer, const ImageShapes& images, Taps rows, Taps columns)
      : input_(layer.input),
        source_(images[input_]),
        pitch_(PitchOf(source_.channels)),
        channels_(source_.channels / layer.groups),
        filters_(images[layer.output].channels / layer.groups),
        rows_(std::move(rows)),
        columns_(std::move(columns)),
        layout_(channels_ * std::ssize(rows_.taps) * std::ssize(columns_.taps), filters_) {}

  const FilterLayout& layout() const { return layout_; }

  void Pack(const ImageLayer& layer, const float* filter, int64_t group, float* to) const {
    const int64_t area = layer.axes[0].taps * layer.axes[1].taps;
    const bool transposed = layer.kind == ImageLayer::kTransposed;
    std::vector<int64_t> offsets;
    offsets.reserve(layout_.depth());
    for (const Taps::Tap& row : rows_.taps) {
      for (const Taps::Tap& column : columns_.taps) {
        for (int64_t channel = 0; channel < channels_; ++channel) {
          offsets.push_back(channel * (transposed ? filters_ : 1) * area + row.index * layer.axes[1].taps +
                            column.index);
        }
      }
    }
    layout_.Pack(filter + group * filters_ * channels_ * area, offsets.data(), transposed ? area : channels_ * area,
                 layer.scale.data() + group * filters_, to);
  }

  // The first of the patches of places [0, count) in row y, if they are pixels of the input as they are.
  const float* InPlace(const Rows* images, int64_t image, int64_t y, int64_t count) const {
    if (rows_.taps.size() != 1 || columns_.taps.size() != 1 || columns_.stride != 1) return nullptr;
    const int64_t row = y * rows_.stride + rows_.taps[0].offset;
    const int64_t column = columns_.taps[0].offset;
    if (row < 0 || row >= source_.height || column < 0 || column + count > source_.width) return nullptr;
    return images[input_][image * source_.height + row] + column * pitch_;
  }

  // Writes the patches of some places in row y, one after another.
  void Gather(const Rows* images, int64_t image, int64_t y, Range places, int64_t group, float* to) const {
    const size_t bytes = channels_ * sizeof(float);
    for (const Taps::Tap& row_tap : rows_.taps) {
      const int64_t row = y * rows_.stride + row_tap.offset;
      const bool inside = row >= 0 && row < source_.height;
      const float* from = inside ? images[input_][image * source_.height + row] + group * channels_ : nullptr;
      for (const Taps::Tap& tap : columns_.taps) {
        float* target = std::exchange(to, to + channels_);
        for (int64_t x = places.begin; x < places.end; ++x, target += layout_.depth()) {
          const int64_t column = x * columns_.stride + tap.offset;
          if (inside && column >= 0 && column < source_.width) std::memcpy(target, from + column * pitch_, bytes);
          else std::memset(target, 0, bytes);
        }
      }
    }
  }

  int64_t input_pitch() const { return pitch_; }

  int64_t CyclesPerPlace() const {
    return layout_.size() / LaneCount() + layout_.depth() / 8 + std::ssize(rows_.taps) * std::ssize(columns_.taps);
  }

 private:
  int input_;
  ImageShape source_;
  int64_t pitch_, channels_, filters_;  // The last two are of one group.
  Taps rows_, columns_;
  FilterLayout layout_;
};

class Convolution final : public LayerKernel {
 public:
  Convolution(const ImageLayer& layer, const ImageShapes& images)
      : LayerKernel(layer, images),
        input_(layer.input),
        residual_(layer.residual),
        source_(images[input_]),
        axes_(layer.axes),
        groups_(layer.groups),
        patches_(layer, images, TapsOf(axes_[0]), TapsOf(axes_[1])),
        bias_(Padded(layer.bias)),
        activation_(layer.activation) {
    const auto in_place = [](const Window& axis) { return axis.taps == 1 && axis.stride == 1 && !axis.Overhangs(); };
    pointwise_ = !source_.planar() && in_place(axes_[0]) && in_place(axes_[1]);
    const int64_t size = patches_.layout().size();
    packed_ = PackedFilter(layer, {groups_}, groups_ * size, [&](const float* filter, float* to) {
      for (int64_t group = 0; group < groups_; ++group) patches_.Pack(layer, filter, group, to + group * size);
    });
    ReadsThrough(input_, axes_[0]);
    if (residual_ != kNoImage) ReadsAlike(residual_);
    cycles_per_row = shape.width * groups_ * patches_.CyclesPerPlace();
    weight_bytes = groups_ * size * int64_t{sizeof(float)};
  }

  void Run(const Rows* images, Range rows, Share share) const override {
    const FilterLayout& layout = patches_.layout();
    const int64_t width = shape.width;
    Range pixels{rows.begin * width, rows.end * width};
    Range panels{0, layout.panels()};
    if (share.parts > 1) {
      // Weights can be fetched ahead, while pixels that another core has written are slow to get.
      const bool by_columns =
          layout.size() > 4 * pixels.count() * (layout.depth() + pitch / groups_) && layout.DividesEvenly(share.parts);
      (by_columns ? panels : pixels) = share.Of(by_columns ? panels : pixels);
    }
    // Gathered patches should stay in cache, unless the weights then have to come from memory more often.
    const int64_t most = pointwise_                  ? pixels.count()
                         : layout.size() > 64 * 1024 ? 240
                                                     : std::clamp<int64_t>(6144 / layout.depth() / 48 * 48, 48, 240);
    while (pixels.count() > 0) {
      const int64_t row = pixels.begin / width;
      int64_t adjacent = images[output].Adjacent(row);
      if (pointwise_) adjacent = std::min(adjacent, images[input_].Adjacent(row));
      if (residual_ != kNoImage) adjacent = std::min(adjacent, images[residual_].Adjacent(row));
      int64_t count = std::min(pixels.end, (row + adjacent) * width) - pixels.begin;
      if (count > most + most / 2) count = most;
      Multiply(images, row, pixels.begin - row * width, count, panels);
      pixels.begin += count;
    }
  }

 private:
  // For `count` pixels from column x of that row on.
  void Multiply(const Rows* images, int64_t row, int64_t x, int64_t count, Range panels) const {
    const FilterLayout& layout = patches_.layout();
    const int64_t depth = layout.depth();
    const int64_t room = RoundUp(count, kSlack) | kSlack;  // An odd number of cache lines.
    Scratch gathered;
    if (!pointwise_) gathered.Allocate(room * depth * int64_t{sizeof(float)});
    for (int64_t group = 0; group < groups_; ++group) {
      const int64_t column = group * (shape.channels / groups_);
      const int64_t at = x * pitch + column;
      PixelProduct product{count, gathered.As<float>(), depth, 1, images[output][row] + at, pitch, &bias_[column]};
      if (residual_ != kNoImage) product.residual = images[residual_][row] + at;
      product.activation = activation_;
      if (pointwise_) {
        product.input_pitch = patches_.input_pitch();
        product.input = images[input_][row] + x * product.input_pitch + group * depth;
      } else {
        if (source_.planar()) std::tie(product.input_pitch, product.input_step) = std::pair(1, room);
        Gather(images, row, x, product, group, gathered.As<float>());
      }
      layout.Multiply(FloatsOf(packed_) + group * layout.size(), product, panels);
    }
  }

  void Gather(const Rows* images, int64_t row, int64_t x, const PixelProduct& product, int64_t group, float* to) const {
    for (int64_t left = product.pixels; left > 0; ++row, x = 0) {
      const Range places{x, std::min(shape.width, x + left)};
      const int64_t image = row / shape.height;
      const int64_t y = row % shape.height;
      if (source_.planar()) {
        const float* planes = images[input_].data + image * source_.channels * source_.height * source_.width;
        GatherPlanarPatches({planes, source_.channels, axes_, y, places, to, product.input_step});
      } else {
        patches_.Gather(images, image, y, places, group, to);
      }
      to += places.count() * product.input_pitch;
      left -= places.count();
    }
  }

  int input_, residual_;
  ImageShape source_;
  std::array<Window, 2> axes_;
  int64_t groups_;
  Patches patches_;
  std::vector<float> bias_;
  Activation activation_;
  bool pointwise_;  // The patches are the input's pixels.
  Memo packed_;
};

// The output pixels that are whole strides apart are reached by the same taps, and so make one plain convolution.
class TransposedConvolution final : public LayerKernel {
 public:
  TransposedConvolution(const ImageLayer& layer, const ImageShapes& images)
      : LayerKernel(layer, images),
        down_(layer.axes[0].stride),
        across_(std::min(layer.axes[1].stride, shape.width)),
        bias_(Padded(layer.bias)),
        activation_(layer.activation) {
    const Window& vertical = layer.axes[0];
    const Window& horizontal = layer.axes[1];
    int64_t size = 0;
    for (int64_t y = 0; y < std::min(down_, shape.height); ++y) {
      for (int64_t x = 0; x < across_; ++x) {
        phases_.push_back({Patches(layer, images, TapsOfPhase(vertical, y), TapsOfPhase(horizontal, x)), size});
        size += phases_.back().patches.layout().size();
        cycles_per_row += shape.width * phases_.back().patches.CyclesPerPlace() / (down_ * across_);
      }
    }
    packed_ = PackedFilter(layer,
                           {vertical.stride, vertical.padding, vertical.dilation, horizontal.stride, horizontal.padding,
                            horizontal.dilation, across_, std::ssize(phases_)},
                           size, [&](const float* filter, float* to) {
                             for (const Phase& phase : phases_) phase.patches.Pack(layer, filter, 0, to + phase.start);
                           });
    weight_bytes = size * int64_t{sizeof(float)};
    std::vector<Range>& rows = reads.emplace_back(Read{layer.input}).rows;
    for (int64_t y = 0; y < shape.height; ++y) {
      const auto place = [&](int64_t gap) { return std::clamp<int64_t>(gap / down_, 0, vertical.places - 1); };
      const int64_t last = place(y - vertical.At(0, 0));
      rows.push_back({std::min(last, place(y - vertical.At(0, vertical.taps - 1) + down_ - 1)), last + 1});
    }
  }

  void Run(const Rows* images, Range rows, Share share) const override {
    rows = share.Of(rows);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const int64_t image = row / shape.height;
      const int64_t y = row % shape.height;
      for (int64_t x = 0; x < across_; ++x) {
        const auto& [patches, start] = phases_[y % down_ * across_ + x];
        const int64_t count = DivideUp(shape.width - x, across_);
        PixelProduct product{count,
                             patches.InPlace(images, image, y / down_, count),
                             patches.input_pitch(),
                             1,
                             images[output][row] + x * pitch,
                             across_ * pitch,
                             bias_.data(),
                             nullptr,
                             activation_};
        Scratch gathered;
        if (product.input == nullptr) {
          product.input_pitch = patches.layout().depth();
          product.input = static_cast<float*>(gathered.Allocate(count * product.input_pitch * int64_t{sizeof(float)}));
          patches.Gather(images, image, y / down_, {0, count}, 0, gathered.As<float>());
        }
        patches.layout().Multiply(FloatsOf(packed_) + start, product, {0, patches.layout().panels()});
      }
    }
  }

 private:
  struct Phase {
    Patches patches;
    int64_t start;  // Of its packed filter.
  };

  int64_t down_, across_;  // The strides.
  std::vector<Phase> phases_;
  std::vector<float> bias_;
  Activation activation_;
  Memo packed_;
};

}  // namespace

KernelPointer MakeConvolution(const ImageLayer& layer, const ImageShapes& images) {
  return std::make_unique<Convolution>(layer, images);
}

KernelPointer MakeTransposedConvolution(const ImageLayer& layer, const ImageShapes& images) {
  return std::make_unique<TransposedConvolution>(layer, images);
}

}  // namespace oarlock::cpu
