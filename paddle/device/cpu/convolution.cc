// A convolution as matrix products whose vectors run along the output's pixels, so that tensors keep their layout
// and nothing is prepared or kept for a shape.
//
// The output is cut into tiles. For a tile, the input is unfolded into strips: one copy for each tap along the width,
// as wide as the output. The taps along the height are then the same strip, entered some rows later, or go
// through Winograd's transforms, which combine whole strips.
#include "paddle/device/convolution.h"

#include <cstring>
#include <numeric>

#include "paddle/core/shape.h"
#include "paddle/device/cpu/boxes.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/listed_rows.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/cpu/winograd.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

using Range = Window::Range;

// The strips of a block of channels and the tile's pixels for all filters share the second-level cache.
constexpr int64_t kStripBytes = 192 << 10;
constexpr int64_t kPointBytes = 384 << 10;
constexpr int64_t kPixelBytes = 384 << 10;
constexpr int64_t kFewFilters = 8;
constexpr int64_t kFewestPixels = 256;
constexpr int64_t kMostPixels = 1024;

Range Share(int64_t count, int64_t part, int64_t parts) { return {count * part / parts, count * (part + 1) / parts}; }

// The size of even pieces that are at most `most` long.
int64_t EvenPiece(int64_t count, int64_t most) { return DivideUp(count, DivideUp(count, std::max<int64_t>(most, 1))); }

// Rows that lie an odd number of cache lines apart do not compete for the same sets.
int64_t Pitch(int64_t count) { return RoundUp(count, 16) | 16; }

struct Strides {
  Strides(int64_t channels, int64_t depth, int64_t height, int64_t width, bool channels_last)
      : image(channels * depth * height * width),
        channel(channels_last ? 1 : depth * height * width),
        column(channels_last ? channels : 1),
        row(column * width),
        slice(row * height) {}

  int64_t image, channel, column, row, slice;
};

// Some rows of one slice of some images. Its pixels are in the order row, image, column, so that small images fill
// whole vectors together.
struct Tile {
  Range images;
  int64_t slice;
  Range rows;
};

// Winograd's transforms pay where each is shared by enough filters, channels and pixels.
const Winograd* WinogradFor(const Convolution& c) {
  const auto& [depth, height, width] = c.axes;
  const Winograd* winograd = Winograd::For(height.taps);
  if (winograd == nullptr || c.input->type() != DType::FP32 || height.stride > 1 || height.dilation > 1) return nullptr;
  const bool shared = c.filters / c.groups >= 32 && c.channels / c.groups * depth.taps * width.taps >= 32 &&
                      c.output->numel() / c.filters >= 512;
  const int64_t products = DivideUp(height.places, Winograd::kOutputs) * winograd->points();
  return shared && 4 * products <= 3 * height.places * height.taps ? winograd : nullptr;
}

// How one convolution is cut up. With Winograd, the window along the height is that of a transform: its taps are the
// points, and each of its places gives several rows of the output.
struct Tiling : Convolution {
  Tiling(const Convolution& convolution, int threads)
      : Convolution(convolution),
        type(input->type()),
        size(static_cast<int64_t>(SizeOfType(type))),
        in(channels, axes[0].size, axes[1].size, axes[2].size, channels_last),
        out(filters, axes[0].places, axes[1].places, axes[2].places, channels_last),
        winograd(WinogradFor(convolution)),
        output_rows(axes[1].places),
        taps(axes[0].taps * (winograd != nullptr ? 1 : axes[1].taps) * axes[2].taps) {
    auto& [depth, height, width] = axes;
    int64_t pixels = std::clamp(kPixelBytes / (filters * size), kFewestPixels, kMostPixels);
    if (winograd != nullptr) {
      rows_per_place = height.stride = Winograd::kOutputs;
      points = height.taps = winograd->points();
      height.places = DivideUp(output_rows, rows_per_place);
      // Each pixel takes room at every point, but the filter's gradient wants long rows to sum along.
      pixels = writes == kFilter ? kMostPixels / 2 : kFewestPixels / 2;
    }
    band = EvenPiece(height.places, pixels / width.places);
    images = EvenPiece(DivideUp(batch, threads), pixels / (height.places * width.places));
    image_sets = DivideUp(batch, images);
    tiles_per_set = depth.places * DivideUp(height.places, band);
    pixel_pitch = Pitch(band * images * width.places);

    period = height.stride / std::gcd(height.stride, height.dilation);
    shift = period * height.dilation / height.stride;
    if (shift >= band || period > height.taps) period = height.taps;
    strip_pitch = Pitch((band + (height.taps - 1) / period * shift) * images * width.places);
    channel_pitch = depth.taps * width.taps * period * strip_pitch;
    // Strips that few filters read are not worth a trip to the second-level cache.
    const int64_t strip_bytes = filters / groups < kFewFilters ? kStripBytes / 8 : kStripBytes;
    block = EvenPiece(channels, winograd != nullptr ? kPointBytes / (points * taps * pixel_pitch * size)
                                                    : strip_bytes / (channel_pitch * size));
  }

  Tile TileAt(int64_t index) const {
    const int64_t image = index / tiles_per_set * images;
    const int64_t row = index % tiles_per_set / axes[0].places * band;
    return {
        {image, std::min(batch, image + images)}, index % axes[0].places, {row, std::min(axes[1].places, row + band)}};
  }

  // Of the filter, or of each of its points.
  int64_t Weights() const { return filters * (channels / groups) * taps; }

  DType type;
  int64_t size;
  Strides in, out;
  const Winograd* winograd;
  int64_t output_rows;
  int64_t taps;  // That one product has for each channel.
  int64_t rows_per_place = 1, points = 1;
  int64_t band, images;  // Of a tile, at most.
  int64_t image_sets, tiles_per_set;
  int64_t period, shift;  // Taps `period` apart along the height share a strip, which they enter `shift` rows apart.
  int64_t pixel_pitch, strip_pitch, channel_pitch;
  int64_t block;  // How many channels are unfolded at a time.
};

// One thread's work on tiles, for a part of the filters if it writes the output, and else of the channels.
class Worker {
 public:
  Worker(const Tiling& tiling, int64_t part, int64_t parts, void* weights)
      : t_(tiling),
        group_channels_(t_.channels / t_.groups),
        group_filters_(t_.filters / t_.groups),
        depth_(std::min(t_.block, group_channels_) * t_.taps),
        weights_(weights),
        strips_(t_.block * t_.channel_pitch * t_.size),
        tap_offsets_(depth_ * 8),
        filter_offsets_(group_filters_ * 8) {
    if (t_.writes == Convolution::kOutput) {
      filters_ = Share(t_.filters, part, parts);
      channels_ = WholeGroups(filters_, group_filters_, group_channels_);
    } else {
      channels_ = Share(t_.channels, part, parts);
      filters_ = WholeGroups(channels_, group_channels_, group_filters_);
    }
    const int64_t row_bytes = t_.pixel_pitch * t_.size;
    if (t_.images > 1 || t_.channels_last || t_.winograd != nullptr) {
      staged_.Allocate(t_.rows_per_place * filters_.count() * row_bytes);
    }
    if (t_.winograd == nullptr) return;
    input_points_.Allocate(t_.points * t_.block * t_.taps * row_bytes);
    output_points_.Allocate(t_.points * filters_.count() * row_bytes);
  }

  void Run(const Tile& tile) {
    tile_ = tile;
    direct_ = tile.images.count() == 1 && !t_.channels_last && t_.winograd == nullptr;
    ListOffsets();
    if (t_.writes != Convolution::kOutput) MovePixels();
    // Unfolding never writes the padding, so it is cleared once for all blocks.
    if (t_.writes != Convolution::kInput && std::ranges::any_of(t_.axes, &Window::Overhangs)) ClearStrips();
    for (int64_t first = channels_.begin; first < channels_.end; first += t_.block) {
      const Range block{first, std::min(channels_.end, first + t_.block)};
      if (t_.writes == Convolution::kInput) {
        ClearStrips();
        Multiply(block);
        TransformStrips(block);
        ForEachStrip(block, [](const Box& box) { AddBox(box.Reversed()); });
      } else {
        ForEachStrip(block, CopyBox);
        TransformStrips(block);
        Multiply(block);
      }
    }
    if (t_.writes == Convolution::kOutput) MovePixels();
  }

 private:
  using PointOffsets = std::array<int64_t, Winograd::kMostPoints>;

  static Range WholeGroups(Range own, int64_t own_per_group, int64_t other_per_group) {
    return {own.begin / own_per_group * other_per_group, DivideUp(own.end, own_per_group) * other_per_group};
  }

  static PointOffsets Every(int64_t step) {
    PointOffsets offsets;
    for (int64_t i = 0; i < std::ssize(offsets); ++i) offsets[i] = i * step;
    return offsets;
  }

  void* At(void* data, int64_t elements) const { return static_cast<char*>(data) + elements * t_.size; }
  void* At(const Scratch& scratch, int64_t elements) const { return At(scratch.As<void>(), elements); }
  int64_t RowLength() const { return tile_.images.count() * t_.axes[2].places; }
  int64_t Pixels() const { return tile_.rows.count() * RowLength(); }
  int64_t FilterPitch() const { return direct_ ? t_.out.channel : t_.pixel_pitch; }
  void ClearStrips() const { std::memset(strips_.As<void>(), 0, t_.block * t_.channel_pitch * t_.size); }

  void* TileInOutput() const {
    return At(t_.output->raw(), tile_.images.begin * t_.out.image + filters_.begin * t_.out.channel +
                                    tile_.slice * t_.out.slice + tile_.rows.begin * t_.rows_per_place * t_.out.row);
  }

  // Between the tile in the output and its pixels as one row for each filter, unless they lie so already.
  void MovePixels() const {
    if (direct_) return;
    const bool stores = t_.writes == Convolution::kOutput;
    const int64_t plane = filters_.count() * t_.pixel_pitch;
    if (stores) TransformPixels();
    for (int64_t row = 0; row < t_.rows_per_place; ++row) {
      const int64_t places =
          std::min(tile_.rows.end, DivideUp(t_.output_rows - row, t_.rows_per_place)) - tile_.rows.begin;
      const Box box{t_.type,
                    At(TileInOutput(), row * t_.out.row),
                    At(staged_, row * plane),
                    {{{filters_.count(), t_.out.channel, t_.pixel_pitch},
                      {tile_.images.count(), t_.out.image, t_.axes[2].places},
                      {places, t_.rows_per_place * t_.out.row, RowLength()},
                      {t_.axes[2].places, t_.out.column, 1}}}};
      if (!stores && places < tile_.rows.count()) std::memset(box.to, 0, plane * t_.size);
      CopyBox(stores ? box.Reversed() : box);
    }
    if (!stores) TransformPixels();
  }

  // From the output's points to its pixels, or from the pixels' gradient to the points'.
  void TransformPixels() const {
    if (t_.winograd == nullptr) return;
    const PointOffsets offsets = Every(filters_.count() * t_.pixel_pitch);
    const Matrix a = t_.winograd->a();
    for (int64_t at = 0; at < offsets[1]; at += t_.pixel_pitch) {
      const ListedRows points{At(output_points_, at), offsets.data(), t_.points};
      const ListedRows rows{At(staged_, at), offsets.data(), t_.rows_per_place};
      MultiplyListed(t_.writes == Convolution::kOutput ? ListedProduct{t_.type, a, points, rows, Pixels()}
                                                       : ListedProduct{t_.type, a.Transposed(), rows, points, Pixels()},
                     false);
    }
  }

  // From the strips to the input's points, or from the points' gradient to the strips'.
  void TransformStrips(Range block) const {
    if (t_.winograd == nullptr) return;
    const bool back = t_.writes == Convolution::kInput;
    const PointOffsets point_offsets = Every(t_.block * t_.taps * t_.pixel_pitch);
    PointOffsets tap_offsets;
    for (int64_t y = 0; y < t_.points; ++y) tap_offsets[y] = TapOffset(0, y, 0);
    const Matrix b = t_.winograd->b();
    for (int64_t i = 0; i < block.count() * t_.taps; ++i) {
      const ListedRows taps{At(strips_, i * t_.period * t_.strip_pitch), tap_offsets.data(), t_.points};
      const ListedRows points{At(input_points_, i * t_.pixel_pitch), point_offsets.data(), t_.points};
      MultiplyListed(back ? ListedProduct{t_.type, b.Transposed(), points, taps, Pixels()}
                          : ListedProduct{t_.type, b, taps, points, Pixels()},
                     back);
    }
  }

  int64_t TapOffset(int64_t z, int64_t y, int64_t x) const {
    return ((z * t_.axes[2].taps + x) * t_.period + y % t_.period) * t_.strip_pitch +
           y / t_.period * t_.shift * RowLength();
  }

  // Where each filter's pixels start, and where each weight of a filter finds its input.
  void ListOffsets() const {
    for (int64_t i = 0; i < group_filters_; ++i) filter_offsets_.As<int64_t>()[i] = i * FilterPitch();
    auto* offsets = tap_offsets_.As<int64_t>();
    int64_t count = 0;
    for (; t_.winograd != nullptr && count < depth_; ++count) offsets[count] = count * t_.pixel_pitch;
    for (int64_t z = 0; z < t_.axes[0].taps && t_.winograd == nullptr; ++z) {
      for (int64_t y = 0; y < t_.axes[1].taps; ++y) {
        for (int64_t x = 0; x < t_.axes[2].taps; ++x) offsets[count++] = TapOffset(z, y, x);
      }
    }
    for (; count < depth_; ++count) offsets[count] = offsets[count - t_.taps] + t_.channel_pitch;
  }

  // Calls `move` with the box from the input to each strip, without the padding.
  void ForEachStrip(Range block, void (*move)(const Box&)) const {
    const auto& [depth, height, width] = t_.axes;
    const Strides& in = t_.in;
    const int64_t length = RowLength();
    for (int64_t z = 0; z < depth.taps; ++z) {
      const int64_t slice = depth.At(tile_.slice, z);
      if (slice < 0 || slice >= depth.size) continue;
      for (int64_t phase = 0; phase < t_.period; ++phase) {
        const int64_t more = (height.taps - 1 - phase) / t_.period * t_.shift;
        const Range rows = height.Inside(phase, tile_.rows.begin, tile_.rows.end + more);
        for (int64_t x = 0; x < width.taps && rows.count() > 0; ++x) {
          const Range columns = width.Inside(x, 0, width.places);
          if (columns.count() == 0) continue;
          const int64_t from = tile_.images.begin * in.image + block.begin * in.channel + slice * in.slice +
                               height.At(rows.begin, phase) * in.row + width.At(columns.begin, x) * in.column;
          const int64_t to = TapOffset(z, phase, x) + (rows.begin - tile_.rows.begin) * length + columns.begin;
          move({t_.type,
                At(t_.input->raw(), from),
                At(strips_, to),
                {{{block.count(), in.channel, t_.channel_pitch},
                  {rows.count(), height.stride * in.row, length},
                  {tile_.images.count(), in.image, width.places},
                  {columns.count(), width.stride * in.column, 1}}}});
        }
      }
    }
  }

  // One product for each point, and each group that has channels in the block.
  void Multiply(Range block) const {
    const bool plain = t_.winograd == nullptr;
    void* const pixels = direct_ ? TileInOutput() : (plain ? staged_ : output_points_).As<void>();
    const int64_t channel_pitch = plain ? t_.channel_pitch : t_.taps * t_.pixel_pitch;
    const int64_t weights_per_point = t_.Weights();
    for (int64_t channel = block.begin, group = channel / group_channels_; channel < block.end; ++group) {
      const int64_t done = channel - group * group_channels_;
      const int64_t channels = std::min(block.end - channel, group_channels_ - done);
      const Range filters{std::max(filters_.begin, group * group_filters_),
                          std::min(filters_.end, (group + 1) * group_filters_)};
      for (int64_t point = 0; point < t_.points; ++point) {
        const Matrix w{At(weights_, point * weights_per_point + (filters.begin * group_channels_ + done) * t_.taps),
                       group_channels_ * t_.taps};
        const ListedRows x{
            At(plain ? strips_ : input_points_, (point * t_.block + channel - block.begin) * channel_pitch),
            tap_offsets_.As<int64_t>(), channels * t_.taps};
        const ListedRows y{At(pixels, (point * filters_.count() + filters.begin - filters_.begin) * FilterPitch()),
                           filter_offsets_.As<int64_t>(), filters.count()};
        switch (t_.writes) {
          case Convolution::kOutput: MultiplyListed({t_.type, w, x, y, Pixels()}, done > 0); break;
          case Convolution::kInput: MultiplyListed({t_.type, w.Transposed(), y, x, Pixels()}, plain); break;
          case Convolution::kFilter: CorrelateListed({t_.type, w, x, y, Pixels()}); break;
        }
      }
      channel += channels;
    }
  }

  const Tiling& t_;
  int64_t group_channels_, group_filters_;
  int64_t depth_;  // The most weights of a filter that one product has.
  Range channels_, filters_;
  void* weights_;
  Scratch strips_, tap_offsets_, filter_offsets_, staged_, input_points_, output_points_;
  Tile tile_;
  bool direct_;  // Whether products reach the tile in the output itself.
};

void Clear(const Tensor& tensor) {
  const auto bytes = static_cast<int64_t>(Bytes(tensor));
  ParallelFor(bytes, bytes / 16,
              [&](int64_t begin, int64_t end) { std::memset(BytesOf(tensor) + begin, 0, end - begin); });
}

// Without strides, the input's gradient is the output's convolved with the mirrored filter. That writes each sum once,
// which is faster where a group has too few filters to repay adding to the strips.
void ConvolveMirrored(const Convolution& c) {
  const int64_t channels = c.channels / c.groups;
  const int64_t filters = c.filters / c.groups;
  const int64_t taps = Extent(c.filter->dims(), 2);
  const auto bytes = static_cast<int64_t>(Bytes(*c.filter));
  const Scratch weights(bytes);
  CopyBox({c.filter->type(),
           BytesOf(*c.filter) + (taps - 1) * SizeOfType(c.filter->type()),
           weights.As<void>(),
           {{{c.groups, filters * channels * taps, filters * channels * taps},
             {filters, channels * taps, taps},
             {channels, taps, filters * taps},
             {taps, -1, 1}}}});
  Tensor filter;
  filter.Resize({c.channels, filters, taps}).set_type(c.filter->type());
  Borrow(filter, weights.As<void>(), bytes);
  Convolution mirrored{Convolution::kOutput, c.output, &filter, c.input,        c.batch, c.filters,
                       c.channels,           c.groups, c.axes,  c.channels_last};
  for (Window& axis : mirrored.axes) {
    std::swap(axis.size, axis.places);
    axis.padding = (axis.taps - 1) * axis.dilation - axis.padding;
  }
  Launch(Cpu(), mirrored);
}

}  // namespace

void Launch(Cpu /*on*/, const Convolution& convolution) {
  if (convolution.writes == Convolution::kInput && convolution.filters < kFewFilters * convolution.groups &&
      convolution.filter->numel() > 0 &&
      std::ranges::all_of(convolution.axes, [](const Window& axis) { return axis.stride == 1; })) {
    return ConvolveMirrored(convolution);
  }
  const Tensor& written = *std::array{convolution.input, convolution.filter, convolution.output}[convolution.writes];
  const bool empty = convolution.input->numel() == 0 || convolution.output->numel() == 0;
  if (empty || convolution.writes != Convolution::kOutput) Clear(written);
  if (empty) return;

  const int64_t cycles = convolution.output->numel() / 16 * (convolution.filter->numel() / convolution.filters / 2 + 8);
  const int threads = ThreadsFor(cycles, MaxThreads());
  const Tiling t(convolution, threads);

  // Threads take runs of tiles, and divide the channels or filters where the runs are too few. The tiles of an image
  // overlap in the input, so one thread adds them all to its gradient.
  const int64_t run = t.writes == Convolution::kInput ? t.tiles_per_set : 1;
  const int64_t runs = t.image_sets * t.tiles_per_set / run;
  const int64_t divisible = t.writes == Convolution::kOutput                     ? t.filters
                            : t.writes == Convolution::kInput && t.channels_last ? 1
                                                                                 : t.channels;
  const int64_t shares = runs >= 4 * int64_t{threads} || divisible < threads ? std::min<int64_t>(runs, threads)
                                                                             : std::gcd(runs, int64_t{threads});
  const int64_t parts = std::min(threads / shares, divisible);

  const bool learns = t.writes == Convolution::kFilter;
  const int64_t weights = t.points * t.Weights();
  const int64_t width = t.axes[2].taps;
  Scratch transformed;
  void* filter = t.filter->raw();
  if (t.winograd != nullptr) {
    filter = transformed.Allocate(weights * t.size);
    if (learns) std::memset(filter, 0, weights * t.size);
    if (!learns) t.winograd->Transform(t.filter->raw(), t.Weights() / width, width, filter);
  }

  // Each further share of the tiles sums a filter gradient of its own.
  const int64_t copies = learns ? shares - 1 : 0;
  const Scratch partial(copies * weights * t.size);
  std::memset(partial.As<void>(), 0, copies * weights * t.size);
  OnThreads(static_cast<int>(shares * parts), [&](int thread) {
    const int64_t share = thread / parts;
    Worker worker(t, thread % parts, parts, share < copies ? partial.As<char>() + share * weights * t.size : filter);
    const Range own = Share(runs, share, shares);
    for (int64_t tile = own.begin * run; tile < own.end * run; ++tile) worker.Run(t.TileAt(tile));
  });
  AddBox({t.type, partial.As<void>(), filter, {{{copies, weights, 0}, {weights, 1, 1}}}});
  if (learns && t.winograd != nullptr) t.winograd->TransformBack(t.filter->raw(), t.Weights() / width, width, filter);
}

}  // namespace oarlock::cpu
