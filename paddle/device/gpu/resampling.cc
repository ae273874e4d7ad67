#include "paddle/device/resampling.h"

#include "paddle/device/gpu/launch.h"

namespace oarlock::gpu {
namespace {

// From [outer, size, inner] to [outer, places, inner].
template <typename T>
struct ResampleAxis {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    const int64_t row = i / inner;
    const int64_t outer = row / places;
    const int64_t place = row - outer * places;
    const T* line = input + outer * size * inner + (i - row * inner);
    T sum = weights == nullptr ? line[sources[place] * inner] : 0;
    for (int64_t tap = place; weights != nullptr && tap < taps * places; tap += places) {
      if (weights[tap] != 0) sum += weights[tap] * line[sources[tap] * inner];
    }
    output[i] = sum;
  }
  int64_t size, places, taps, inner;
  const int32_t* sources;
  const T *weights, *input;
  T* output;
};

template <typename T>
void ResampleIn(Gpu& gpu, const Resampling& r) {
  const T* from = gpu.In<T>(r.input);
  int64_t count = r.input->numel();
  int64_t inner = r.inner;
  for (size_t i = r.axes.size(); i-- > 0; inner *= r.axes[i].places) {
    const Resampling::Axis& axis = r.axes[i];
    const std::vector<T> weights(axis.weights.begin(), axis.weights.end());
    count = count / axis.size * axis.places;
    T* to = i == 0 ? gpu.Out<T>(r.output) : gpu.Scratch<T>(count);
    ForEach(gpu, count,
            ResampleAxis<T>{axis.size, axis.places, axis.taps, inner, gpu.Staged(axis.sources),
                            weights.empty() ? nullptr : gpu.Staged(weights), std::exchange(from, to), to});
  }
}

void Launch(Gpu& gpu, const Resampling& resampling) {
  WithReal(resampling.input->type(), [&]<typename T>(T) { ResampleIn<T>(gpu, resampling); });
}
OARLOCK_ON_GPU(Resampling);

}  // namespace
}  // namespace oarlock::gpu
