// A convolution as matrix products whose vectors run along the output's pixels, so that the filter is read where it
// lies, the result lands in place, and nothing is prepared or kept for a shape.
//
// The output is cut into tiles. For a tile, the input is unfolded into strips: one copy for each tap along the width,
// as wide as the output. The taps along the height are then the same strip, entered some rows later.
#include "paddle/device/convolution.h"

#include <cstring>
#include <numeric>

#include "paddle/core/shape.h"
#include "paddle/device/cpu/boxes.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/listed_rows.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

using Range = Window::Range;

// The strips of a block of channels and the tile's pixels for all filters share the second-level cache.
constexpr int64_t kStripBytes = 192 << 10;
constexpr int64_t kPixelBytes = 384 << 10;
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

// How one convolution is cut up.
struct Tiling : Convolution {
  Tiling(const Convolution& convolution, int threads)
      : Convolution(convolution),
        type(input->type()),
        size(static_cast<int64_t>(SizeOfType(type))),
        in(channels, axes[0].size, axes[1].size, axes[2].size, channels_last),
        out(filters, axes[0].places, axes[1].places, axes[2].places, channels_last),
        taps(axes[0].taps * axes[1].taps * axes[2].taps) {
    const auto& [depth, height, width] = axes;
    const int64_t pixels = std::clamp(kPixelBytes / (filters * size), kFewestPixels, kMostPixels);
    band = EvenPiece(height.places, pixels / width.places);
    images = EvenPiece(DivideUp(batch, threads), pixels / (height.places * width.places));
    image_sets = DivideUp(batch, images);
    tiles_per_set = depth.places * DivideUp(height.places, band);

    period = height.stride / std::gcd(height.stride, height.dilation);
    shift = period * height.dilation / height.stride;
    if (shift >= band || period > height.taps) period = height.taps;
    strip_rows = band + (height.taps - 1) / period * shift;
    strip_pitch = Pitch(strip_rows * images * width.places);
    channel_pitch = depth.taps * width.taps * period * strip_pitch;
    block = EvenPiece(channels, kStripBytes / (channel_pitch * size));
  }

  Tile TileAt(int64_t index) const {
    const int64_t image = index / tiles_per_set * images;
    const int64_t row = index % tiles_per_set / axes[0].places * band;
    return {
        {image, std::min(batch, image + images)}, index % axes[0].places, {row, std::min(axes[1].places, row + band)}};
  }

  DType type;
  int64_t size;
  Strides in, out;
  int64_t taps;
  int64_t band, images;  // Of a tile, at most.
  int64_t image_sets, tiles_per_set;
  int64_t period, shift;  // Taps `period` apart along the height share a strip, which they enter `shift` rows apart.
  int64_t strip_rows, strip_pitch, channel_pitch;
  int64_t block;  // How many channels are unfolded at a time.
};

// One thread's work on tiles, for a part of the filters if it writes the output, and else of the channels.
class Worker {
 public:
  Worker(const Tiling& tiling, int64_t part, int64_t parts, void* filter)
      : t_(tiling),
        group_channels_(t_.channels / t_.groups),
        group_filters_(t_.filters / t_.groups),
        filter_(filter),
        strips_(t_.block * t_.channel_pitch * t_.size),
        tap_offsets_(std::min(t_.block, group_channels_) * t_.taps * 8),
        filter_offsets_(group_filters_ * 8) {
    if (t_.writes == Convolution::kOutput) {
      filters_ = Share(t_.filters, part, parts);
      channels_ = WholeGroups(filters_, group_filters_, group_channels_);
    } else {
      channels_ = Share(t_.channels, part, parts);
      filters_ = WholeGroups(channels_, group_channels_, group_filters_);
    }
    if (t_.images > 1 || t_.channels_last) {
      staged_.Allocate(filters_.count() * Pitch(t_.band * t_.images * t_.axes[2].places) * t_.size);
    }
  }

  void Run(const Tile& tile) {
    const Box pixels = PixelsOf(tile);
    const bool staged = pixels.to != pixels.from;
    ListOffsets(tile, pixels.axes[0].to);
    if (staged && t_.writes != Convolution::kOutput) CopyBox(pixels);
    // Unfolding never writes the padding, so it is cleared once for all blocks.
    if (t_.writes != Convolution::kInput && std::ranges::any_of(t_.axes, &Window::Overhangs)) ClearStrips();
    for (int64_t first = channels_.begin; first < channels_.end; first += t_.block) {
      const Range block{first, std::min(channels_.end, first + t_.block)};
      t_.writes == Convolution::kInput ? ClearStrips() : ForEachStrip(tile, block, CopyBox);
      Multiply(block, pixels, tile.rows.count() * RowLength(tile));
      if (t_.writes == Convolution::kInput) ForEachStrip(tile, block, [](const Box& box) { AddBox(box.Reversed()); });
    }
    if (staged && t_.writes == Convolution::kOutput) CopyBox(pixels.Reversed());
  }

 private:
  static Range WholeGroups(Range own, int64_t own_per_group, int64_t other_per_group) {
    return {own.begin / own_per_group * other_per_group, DivideUp(own.end, own_per_group) * other_per_group};
  }

  void* At(void* data, int64_t elements) const { return static_cast<char*>(data) + elements * t_.size; }
  int64_t RowLength(const Tile& tile) const { return tile.images.count() * t_.axes[2].places; }
  void ClearStrips() const { std::memset(strips_.As<void>(), 0, t_.block * t_.channel_pitch * t_.size); }

  // From the tile in the output to its pixels as one row for each filter: the same place, if they lie so already.
  Box PixelsOf(const Tile& tile) const {
    const Strides& out = t_.out;
    void* own = At(t_.output->raw(), tile.images.begin * out.image + filters_.begin * out.channel +
                                         tile.slice * out.slice + tile.rows.begin * out.row);
    const bool direct = tile.images.count() == 1 && !t_.channels_last;
    return {t_.type,
            own,
            direct ? own : staged_.As<void>(),
            {{{filters_.count(), out.channel, direct ? out.channel : Pitch(tile.rows.count() * RowLength(tile))},
              {tile.images.count(), out.image, t_.axes[2].places},
              {tile.rows.count(), out.row, RowLength(tile)},
              {t_.axes[2].places, out.column, 1}}}};
  }

  int64_t StripOffset(int64_t z, int64_t phase, int64_t x) const {
    return ((z * t_.axes[2].taps + x) * t_.period + phase) * t_.strip_pitch;
  }

  // Where each filter's pixels start, and where each weight of a filter finds its input in the strips.
  void ListOffsets(const Tile& tile, int64_t filter_pitch) const {
    for (int64_t i = 0; i < group_filters_; ++i) filter_offsets_.As<int64_t>()[i] = i * filter_pitch;
    auto* offsets = tap_offsets_.As<int64_t>();
    int64_t count = 0;
    for (int64_t z = 0; z < t_.axes[0].taps; ++z) {
      for (int64_t y = 0; y < t_.axes[1].taps; ++y) {
        const int64_t entry = y / t_.period * t_.shift * RowLength(tile);
        for (int64_t x = 0; x < t_.axes[2].taps; ++x) offsets[count++] = StripOffset(z, y % t_.period, x) + entry;
      }
    }
    for (; count < std::min(t_.block, group_channels_) * t_.taps; ++count) {
      offsets[count] = offsets[count - t_.taps] + t_.channel_pitch;
    }
  }

  // Calls `move` with the box from the input to each strip, without the padding.
  void ForEachStrip(const Tile& tile, Range block, void (*move)(const Box&)) const {
    const auto& [depth, height, width] = t_.axes;
    const Strides& in = t_.in;
    const int64_t length = RowLength(tile);
    for (int64_t z = 0; z < depth.taps; ++z) {
      const int64_t slice = depth.At(tile.slice, z);
      if (slice < 0 || slice >= depth.size) continue;
      for (int64_t phase = 0; phase < t_.period; ++phase) {
        const int64_t more = (height.taps - 1 - phase) / t_.period * t_.shift;
        const Range rows = height.Inside(phase, tile.rows.begin, tile.rows.end + more);
        for (int64_t x = 0; x < width.taps && rows.count() > 0; ++x) {
          const Range columns = width.Inside(x, 0, width.places);
          if (columns.count() == 0) continue;
          const int64_t from = tile.images.begin * in.image + block.begin * in.channel + slice * in.slice +
                               height.At(rows.begin, phase) * in.row + width.At(columns.begin, x) * in.column;
          const int64_t to = StripOffset(z, phase, x) + (rows.begin - tile.rows.begin) * length + columns.begin;
          move({t_.type,
                At(t_.input->raw(), from),
                At(strips_.As<void>(), to),
                {{{block.count(), in.channel, t_.channel_pitch},
                  {rows.count(), height.stride * in.row, length},
                  {tile.images.count(), in.image, width.places},
                  {columns.count(), width.stride * in.column, 1}}}});
        }
      }
    }
  }

  // One product for each group that has channels in the block.
  void Multiply(Range block, const Box& pixels, int64_t width) const {
    for (int64_t channel = block.begin, group = channel / group_channels_; channel < block.end; ++group) {
      const int64_t done = channel - group * group_channels_;
      const int64_t channels = std::min(block.end - channel, group_channels_ - done);
      const Range filters{std::max(filters_.begin, group * group_filters_),
                          std::min(filters_.end, (group + 1) * group_filters_)};
      const Matrix weights{At(filter_, (filters.begin * group_channels_ + done) * t_.taps), group_channels_ * t_.taps};
      const ListedRows inputs{At(strips_.As<void>(), (channel - block.begin) * t_.channel_pitch),
                              tap_offsets_.As<int64_t>(), channels * t_.taps};
      const ListedRows outputs{At(pixels.to, (filters.begin - filters_.begin) * pixels.axes[0].to),
                               filter_offsets_.As<int64_t>(), filters.count()};
      switch (t_.writes) {
        case Convolution::kOutput: MultiplyListed({t_.type, weights, inputs, outputs, width}, done > 0); break;
        case Convolution::kInput: MultiplyListed({t_.type, weights.Transposed(), outputs, inputs, width}, true); break;
        case Convolution::kFilter: CorrelateListed({t_.type, weights, inputs, outputs, width}); break;
      }
      channel += channels;
    }
  }

  const Tiling& t_;
  int64_t group_channels_, group_filters_;
  Range channels_, filters_;
  void* filter_;
  Scratch strips_, tap_offsets_, filter_offsets_, staged_;
};

void Clear(const Tensor& tensor) {
  const auto bytes = static_cast<int64_t>(Bytes(tensor));
  ParallelFor(bytes, bytes / 16,
              [&](int64_t begin, int64_t end) { std::memset(BytesOf(tensor) + begin, 0, end - begin); });
}

}  // namespace

void Launch(Cpu /*on*/, const Convolution& convolution) {
  const Tensor& written = *std::array{convolution.input, convolution.filter, convolution.output}[convolution.writes];
  const bool empty = convolution.input->numel() == 0 || convolution.output->numel() == 0;
  if (empty || convolution.writes != Convolution::kOutput) Clear(written);
  if (empty) return;

  const int64_t weights = convolution.filter->numel();
  const int64_t cycles = convolution.output->numel() / 16 * (weights / convolution.filters / 2 + 8);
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

  // Each further share of the tiles sums a filter gradient of its own.
  const int64_t copies = t.writes == Convolution::kFilter ? shares - 1 : 0;
  const Scratch partial(copies * weights * t.size);
  std::memset(partial.As<void>(), 0, copies * weights * t.size);
  OnThreads(static_cast<int>(shares * parts), [&](int thread) {
    const int64_t share = thread / parts;
    Worker worker(t, thread % parts, parts,
                  share < copies ? partial.As<char>() + share * weights * t.size : t.filter->raw());
    const Range own = Share(runs, share, shares);
    for (int64_t tile = own.begin * run; tile < own.end * run; ++tile) worker.Run(t.TileAt(tile));
  });
  AddBox({t.type, partial.As<void>(), t.filter->raw(), {{{copies, weights, 0}, {weights, 1, 1}}}});
}

}  // namespace oarlock::cpu
