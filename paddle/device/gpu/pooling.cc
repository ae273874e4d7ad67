#include "paddle/device/pooling.h"

#include "paddle/device/gpu/launch.h"

namespace oarlock::gpu {
namespace {

// One thread for each window, in the gradient too.
template <typename T>
struct PoolWindows {
  struct Box {
    int begin[4], end[4];
  };

  OARLOCK_KERNEL void operator()(int64_t index) const {
    Box box;
    int64_t plane = index;
    T inside = 1, taps = 1;
    OARLOCK_UNROLL(4)
    for (int i = 3; i >= 0; --i) {
      const Window& axis = axes[i];
      const int64_t rest = axis.places == 1 ? plane : plane / axis.places;
      const int64_t place = plane - rest * axis.places;
      plane = rest;
      box.begin[i] = static_cast<int>(adaptive ? place * axis.size / axis.places
                                               : std::clamp<int64_t>(axis.At(place, 0), 0, axis.size));
      box.end[i] = static_cast<int>(adaptive ? DivideUp((place + 1) * axis.size, axis.places)
                                             : std::clamp<int64_t>(axis.At(place, axis.taps), 0, axis.size));
      inside *= box.end[i] - box.begin[i];
      taps *= axis.taps;
    }
    const int64_t first = plane * plane_size;
    if (kind == Pooling::kMax) return Maximum(box, first, index);
    const T divisor = kind == Pooling::kMeanOfTaps && !adaptive ? taps : std::max<T>(inside, 1);
    if (input_gradient != nullptr) {
      const T share = upstream[index] / divisor;
      return ForEachElement(box, [&](int at) { AtomicAdd(input_gradient + first + at, share); });
    }
    T sum = 0;
    ForEachElement(box, [&](int at) { sum += (values != nullptr ? values : input)[first + at]; });
    output[index] = sum / divisor;
  }

  OARLOCK_KERNEL void Maximum(const Box& box, int64_t first, int64_t index) const {
    T best = std::numeric_limits<T>::lowest();
    int position = -1;
    ForEachElement(box, [&](int at) {
      if (position >= 0 && (input[first + at] <= best || std::isnan(best))) return;
      best = input[first + at];
      position = at;
    });
    if (input_gradient != nullptr) {
      if (position >= 0) AtomicAdd(input_gradient + first + position, upstream[index]);
      return;
    }
    output[index] = values == nullptr ? best : position < 0 ? 0 : values[first + position];
    if (positions != nullptr) positions[index] = position;
  }

  template <typename Visit>
  OARLOCK_KERNEL void ForEachElement(const Box& box, const Visit& visit) const {
    for (int a = box.begin[0]; a < box.end[0]; ++a) {
      for (int b = box.begin[1]; b < box.end[1]; ++b) {
        for (int c = box.begin[2]; c < box.end[2]; ++c) {
          const auto row = static_cast<int>(((a * axes[1].size + b) * axes[2].size + c) * axes[3].size);
          for (int d = box.begin[3]; d < box.end[3]; ++d) visit(row + d);
        }
      }
    }
  }

  Pooling::Kind kind;
  bool adaptive;
  Window axes[4];
  int64_t plane_size;
  const T *input, *values, *upstream;
  T *output, *input_gradient;
  int32_t* positions;
};

template <typename T>
struct SpreadMeans {
  OARLOCK_KERNEL void operator()(int64_t i) const { gradient[i] = upstream[i / size] / static_cast<T>(size); }
  int64_t size;
  const T* upstream;
  T* gradient;
};

template <typename T>
void PoolIn(Gpu& gpu, const Pooling& p) {
  int64_t size = 1;
  bool whole = p.kind != Pooling::kMax;  // One mean of all of each plane.
  for (const Window& axis : p.axes) {
    size *= axis.size;
    whole &= axis.places == 1 && axis.size > 0 && (p.adaptive || (axis.padding == 0 && axis.taps == axis.size));
  }
  const bool backwards = p.input_gradient != nullptr;
  if (whole && backwards) {
    return ForEach(gpu, p.planes * size, SpreadMeans<T>{size, gpu.In<T>(p.output), gpu.Out<T>(p.input_gradient)});
  }
  if (whole) {
    Tensor output = *p.output;
    return gpu.Run(Reduction{Reduction::kMean, p.values != nullptr ? p.values : p.input, Segments::Even(p.planes, size),
                             1, &output});
  }
  if (backwards) gpu.Fill(*p.input_gradient, 0);
  // The gradient of a mean has only its input's shape.
  const Tensor* input = backwards && p.kind != Pooling::kMax ? nullptr : p.input;
  ForEach(gpu, p.output->numel(),
          PoolWindows<T>{p.kind,
                         p.adaptive,
                         {p.axes[0], p.axes[1], p.axes[2], p.axes[3]},
                         size,
                         gpu.In<T>(input),
                         gpu.In<T>(p.values),
                         gpu.In<T>(backwards ? p.output : nullptr),
                         gpu.Out<T>(backwards ? nullptr : p.output),
                         gpu.Out<T>(p.input_gradient),
                         gpu.Out<int32_t>(p.positions)});
}

void Launch(Gpu& gpu, const Pooling& pooling) {
  WithReal(pooling.output->type(), [&]<typename T>(T) { PoolIn<T>(gpu, pooling); });
}
OARLOCK_ON_GPU(Pooling);

}  // namespace
}  // namespace oarlock::gpu
