#include "paddle/device/sequence_rows.h"

#include "paddle/device/gpu/launch.h"

namespace oarlock::gpu {
namespace {

template <typename T>
struct RouteColumns {
  OARLOCK_KERNEL void operator()(int64_t line) const {
    T unclaimed = upstream[line];
    const T maximum = maxima[line];
    const int64_t end = segments.Begin(line / width + 1) * width;
    for (int64_t at = segments.Begin(line / width) * width + line % width; at < end; at += width) {
      const bool claims = input[at] == maximum || std::isnan(input[at]);
      output[at] = claims ? unclaimed : 0;
      unclaimed = claims ? 0 : unclaimed;
    }
  }
  Segments segments;
  int64_t width;
  const T *input, *maxima, *upstream;
  T* output;
};

void Launch(Gpu& gpu, const RouteToMaxima& r) {
  const int64_t width = Extent(r.input->dims(), 1);
  WithReal(r.input->type(), [&]<typename T>(T) {
    ForEach(gpu, r.segments.count * width,
            RouteColumns<T>{gpu.Staged(r.segments), width, gpu.In<T>(r.input), gpu.In<T>(r.maxima),
                            gpu.In<T>(r.upstream), gpu.Out<T>(r.output)});
  });
}
OARLOCK_ON_GPU(RouteToMaxima);

template <typename T>
struct LookAhead {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    const int64_t row = i / width;
    const int64_t sequence = SegmentOf(sequences, row);
    const int64_t room = backwards ? row - sequences.Begin(sequence) + 1 : sequences.Begin(sequence + 1) - row;
    T sum = 0;
    for (int64_t k = 0; k < steps && k < room; ++k)
      sum += filter[k * width + i % width] * input[i + (backwards ? -k : k) * width];
    output[i] = sum;
  }
  Segments sequences;
  int64_t steps, width;
  bool backwards;
  const T *input, *filter;
  T* output;
};

void Launch(Gpu& gpu, const Lookahead& look) {
  const DDim& dims = look.filter->dims();
  WithReal(look.input->type(), [&]<typename T>(T) {
    ForEach(gpu, look.sequences.Rows() * dims[1],
            LookAhead<T>{gpu.Staged(look.sequences), dims[0], dims[1], look.backwards, gpu.In<T>(look.input),
                         gpu.In<T>(look.filter), gpu.Out<T>(look.output)});
  });
}
OARLOCK_ON_GPU(Lookahead);

// Each sequence's own share of the gradient: [sequences, steps, width].
template <typename T>
struct FilterTerms {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    const int64_t sequence = i / width / steps;
    const int64_t ahead = i / width % steps * width;
    const int64_t end = sequences.Begin(sequence + 1) * width - ahead;
    T sum = 0;
    for (int64_t at = sequences.Begin(sequence) * width + i % width; at < end; at += width)
      sum += upstream[at] * input[at + ahead];
    terms[i] = sum;
  }
  Segments sequences;
  int64_t steps, width;
  const T *input, *upstream;
  T* terms;
};

void Launch(Gpu& gpu, const LookaheadFilterGradient& g) {
  const DDim& dims = g.filter->dims();
  const Tensor terms = gpu.Scratch(g.input->type(), {g.sequences.count, dims[0], dims[1]});
  WithReal(terms.type(), [&]<typename T>(T) {
    ForEach(gpu, terms.numel(),
            FilterTerms<T>{gpu.Staged(g.sequences), dims[0], dims[1], gpu.In<T>(g.input), gpu.In<T>(g.upstream),
                           gpu.Out<T>(&terms)});
  });
  gpu.Run(Reduction{Reduction::kSum, &terms, Segments::Even(1, g.sequences.count), g.filter->numel(), g.filter});
}
OARLOCK_ON_GPU(LookaheadFilterGradient);

struct PatchedImage {
  int64_t first_row, across;
};

template <typename T>
struct MovePatches {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    const int64_t area = size[0] * size[1];
    const int64_t row = i / (channels * area);
    const int64_t image = Locate(count, row, [&](int64_t k) { return images[k].first_row; });
    const int64_t window = row - images[image].first_row;
    const int64_t y = window / images[image].across * stride[0] - margin[0] + i % area / size[1];
    const int64_t x = window % images[image].across * stride[1] - margin[1] + i % size[1];
    const bool inside = y >= 0 && y < height && x >= 0 && x < width;
    const int64_t pixel = ((image * channels + i / area % channels) * height + y) * width + x;
    if (!backwards) to[i] = inside ? from[pixel] : 0;
    if (backwards && inside) AtomicAdd(to + pixel, from[i]);
  }
  const PatchedImage* images;
  int64_t count, channels, height, width;
  Patches::Pair size, stride, margin;
  bool backwards;
  const T* from;
  T* to;
};

void Launch(Gpu& gpu, const Patches& p) {
  std::vector<PatchedImage> images;
  int64_t rows = 0;
  for (const auto& [down, across] : p.counts) images.push_back({std::exchange(rows, rows + down * across), across});
  const DDim& dims = p.images->dims();
  WithReal(p.rows->type(), [&]<typename T>(T) {
    ForEach(gpu, p.rows->numel(),
            MovePatches<T>{gpu.Staged(images), std::ssize(images), dims[1], dims[2], dims[3], p.size, p.stride,
                           p.margin, p.backwards, gpu.In<T>(p.backwards ? p.rows : p.images),
                           gpu.Out<T>(p.backwards ? p.images : p.rows)});
  });
}
OARLOCK_ON_GPU(Patches);

}  // namespace
}  // namespace oarlock::gpu
