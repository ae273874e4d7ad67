// The functors of ../kernels that ops run through ForEach.
#include "paddle/device/for_each.h"
#include "paddle/device/gpu/launch.h"
#include "paddle/device/kernels/box.h"
#include "paddle/device/kernels/perspective.h"
#include "paddle/device/kernels/regions.h"
#include "paddle/device/kernels/resizing.h"
#include "paddle/device/kernels/warping.h"
#include "paddle/device/kernels/yolo.h"

namespace oarlock::gpu {
namespace {

template <typename Functor>
struct WithThreeIndices {
  OARLOCK_KERNEL void operator()(int64_t i) const { functor(i / columns / rows, i / columns % rows, i % columns); }
  Functor functor;
  int64_t rows, columns;
};

template <typename Functor>
void LaunchFunctor(Gpu& gpu, const oarlock::ForEach<Functor>& each) {
  // It has its pointers already, so nothing can be staged in their place.
  for (const Tensor* tensor : each.reads) gpu.ReadInPlace(*tensor);
  for (const Tensor* tensor : each.writes) gpu.Out(tensor);
  const auto [planes, rows, columns] = each.counts;
  ForEach(gpu, planes * rows * columns, WithThreeIndices<Functor>{each.kernel, rows, columns});
}

template <typename... Functors>
bool ImplementFunctors() {
  return (Gpu::Implement<oarlock::ForEach<Functors>, LaunchFunctor<Functors>>() && ...);
}

template <typename T, typename Sampler>
bool ImplementSampler() {
  if constexpr (Sampler::kParameters > 0) ImplementFunctors<SampleParameterGradient<T, Sampler>>();
  return ImplementFunctors<Sample<T, Sampler>, SampleInputGradient<T, Sampler>>();
}

template <typename T, typename... Samplers>
bool ImplementSamplers() {
  return (ImplementSampler<T, Samplers>() && ...);
}

template <typename T>
bool ImplementReal() {
  return ImplementFunctors<BoxOverlaps<T>, BoxCoding<T>, BestClassBox<T>, BoxClipping<T>, RegionMaximum<T>,
                           PerspectiveMask<T>, YoloDecoding<T>, YoloLoss<T>>() &&
         ImplementSamplers<T, AlignedRegionSampler<T>, PositionSensitiveSampler<T>, PreciseRegionSampler<T>,
                           DeformedRegionSampler<T>, PerspectiveSampler<T>, GridSampler<2>, GridSampler<3>,
                           DeformedPatchSampler>();
}

[[maybe_unused]] const bool kImplementsFunctors =
    ImplementReal<float>() && ImplementReal<double>() && ImplementFunctors<ResizeBytes>();

}  // namespace
}  // namespace oarlock::gpu
