// These wait on memory, so the compiler's baseline vectors are enough.
#include "paddle/device/sequence_rows.h"

#include "paddle/core/shape.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

template <typename T>
T* RowOf(const Tensor* tensor, int64_t row, int64_t width) {
  return static_cast<T*>(tensor->raw()) + row * width;
}

template <typename T>
void AddProducts(const T* a, const T* b, T* sums, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) sums[i] += a[i] * b[i];
}

template <typename T>
void Route(const RouteToMaxima& route) {
  const int64_t width = Extent(route.input->dims(), 1);
  ParallelFor(route.segments.count, route.input->numel() / 2, [&](int64_t begin, int64_t end) {
    const Scratch scratch(width * int64_t{sizeof(T)});
    T* unclaimed = scratch.As<T>();
    for (int64_t segment = begin; segment < end; ++segment) {
      const T* maxima = RowOf<T>(route.maxima, segment, width);
      std::copy_n(RowOf<T>(route.upstream, segment, width), width, unclaimed);
      for (int64_t row = route.segments.Begin(segment); row < route.segments.Begin(segment + 1); ++row) {
        const T* values = RowOf<T>(route.input, row, width);
        T* out = RowOf<T>(route.output, row, width);
#pragma omp simd
        for (int64_t i = 0; i < width; ++i) {
          const T gradient = unclaimed[i];
          const bool claims = (values[i] == maxima[i]) | std::isnan(values[i]);
          out[i] = claims ? gradient : T{0};
          unclaimed[i] = claims ? T{0} : gradient;
        }
      }
    }
  });
}

template <typename T>
void LookAhead(const Lookahead& look) {
  const int64_t steps = look.filter->dims()[0];
  const int64_t width = look.filter->dims()[1];
  ParallelFor(look.sequences.count, look.input->numel() * steps / 4, [&](int64_t begin, int64_t end) {
    for (int64_t sequence = begin; sequence < end; ++sequence) {
      const int64_t first = look.sequences.Begin(sequence);
      const int64_t stop = look.sequences.Begin(sequence + 1);
      for (int64_t row = first; row < stop; ++row) {
        T* out = RowOf<T>(look.output, row, width);
        std::fill_n(out, width, T{0});
        const int64_t reach = std::min(steps, look.backwards ? row - first + 1 : stop - row);
        for (int64_t k = 0; k < reach; ++k) {
          const T* in = RowOf<T>(look.input, look.backwards ? row - k : row + k, width);
          AddProducts(RowOf<T>(look.filter, k, width), in, out, width);
        }
      }
    }
  });
}

template <typename T>
void SumFilter(const LookaheadFilterGradient& g) {
  const int64_t steps = g.filter->dims()[0];
  const int64_t width = g.filter->dims()[1];
  ParallelFor(steps, g.input->numel() * steps / 4, [&](int64_t begin, int64_t end) {
    std::fill(RowOf<T>(g.filter, begin, width), RowOf<T>(g.filter, end, width), T{0});
    for (int64_t sequence = 0; sequence < g.sequences.count; ++sequence) {
      const int64_t stop = g.sequences.Begin(sequence + 1);
      for (int64_t row = g.sequences.Begin(sequence); row < stop; ++row) {
        for (int64_t k = begin; k < std::min(end, stop - row); ++k) {
          AddProducts(RowOf<T>(g.upstream, row, width), RowOf<T>(g.input, row + k, width), RowOf<T>(g.filter, k, width),
                      width);
        }
      }
    }
  });
}

// Calls visit(pixel, element) for channels [begin, end) of one window; `pixel` is null outside the image.
template <typename T, typename Visit>
void VisitWindow(const Patches& p, T* image, int64_t top, int64_t left, int64_t begin, int64_t end, T* row,
                 const Visit& visit) {
  const int64_t height = p.images->dims()[2];
  const int64_t width = p.images->dims()[3];
  const int64_t area = p.size[0] * p.size[1];
  for (int64_t y = top; y < top + p.size[0]; ++y) {
    for (int64_t x = left; x < left + p.size[1]; ++x, ++row) {
      const bool inside = y >= 0 && y < height && x >= 0 && x < width;
      for (int64_t channel = begin; channel < end; ++channel) {
        visit(inside ? image + (channel * height + y) * width + x : nullptr, row[channel * area]);
      }
    }
  }
}

template <typename T>
void MovePatches(const Patches& p) {
  ParallelFor(p.images->dims()[1], p.rows->numel() * 2, [&](int64_t begin, int64_t end) {
    int64_t row = 0;
    for (int64_t index = 0; index < std::ssize(p.counts); ++index) {
      T* image = RowOf<T>(p.images, index, Extent(p.images->dims(), 1));
      for (int64_t down = 0; down < p.counts[index][0]; ++down) {
        for (int64_t across = 0; across < p.counts[index][1]; ++across, ++row) {
          const auto each = [&](const auto& visit) {
            VisitWindow(p, image, down * p.stride[0] - p.margin[0], across * p.stride[1] - p.margin[1], begin, end,
                        RowOf<T>(p.rows, row, p.rows->dims()[1]), visit);
          };
          if (p.backwards) {
            each([](T* pixel, T element) {
              if (pixel != nullptr) *pixel += element;
            });
          } else {
            each([](const T* pixel, T& element) { element = pixel != nullptr ? *pixel : T{0}; });
          }
        }
      }
    }
  });
}

}  // namespace

void Launch(Cpu /*on*/, const RouteToMaxima& route) {
  route.input->type() == DType::FP32 ? Route<float>(route) : Route<double>(route);
}

void Launch(Cpu /*on*/, const Lookahead& lookahead) {
  lookahead.input->type() == DType::FP32 ? LookAhead<float>(lookahead) : LookAhead<double>(lookahead);
}

void Launch(Cpu /*on*/, const LookaheadFilterGradient& gradient) {
  gradient.input->type() == DType::FP32 ? SumFilter<float>(gradient) : SumFilter<double>(gradient);
}

void Launch(Cpu /*on*/, const Patches& patches) {
  if (patches.rows->numel() == 0) return;
  patches.rows->type() == DType::FP32 ? MovePatches<float>(patches) : MovePatches<double>(patches);
}

}  // namespace oarlock::cpu
