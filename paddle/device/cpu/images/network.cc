#include "paddle/device/cpu/images/network.h"

#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

KernelPointer MakeKernel(const ImageLayer& layer, const ImageShapes& images, int64_t batch) {
  switch (layer.kind) {
    case ImageLayer::kRelayout: return MakeRelayout(layer, images);
    case ImageLayer::kTransposed: return MakeTransposedConvolution(layer, images);
    case ImageLayer::kDepthwise: return MakeDepthwise(layer, images);
    case ImageLayer::kMax:
    case ImageLayer::kMeanInside:
    case ImageLayer::kMeanOfTaps: return MakePooling(layer, images);
    case ImageLayer::kBlends: return MakeBlends(layer, images);
    case ImageLayer::kFormula: return MakeFormula(layer, images);
    case ImageLayer::kConvolution: break;
  }
  KernelPointer winograd = MakeWinograd(layer, images, batch);
  return winograd ? std::move(winograd) : MakeConvolution(layer, images);
}

// A blend that one layer reads moves to just before it, where the two can form a stage.
std::vector<KernelPointer> MakeKernels(const ImageLayers& description, int64_t batch) {
  std::vector<KernelPointer> made, ordered, waiting(description.images.size());
  std::vector<int> readers(description.images.size());
  for (const ImageLayer& layer : description.layers) {
    made.push_back(MakeKernel(layer, description.images, batch));
    for (const LayerKernel::Read& read : made.back()->reads) ++readers[read.image];
  }
  const auto place = [&](const auto& again, KernelPointer kernel) -> void {
    for (const LayerKernel::Read& read : kernel->reads) {
      if (waiting[read.image]) again(again, std::move(waiting[read.image]));
    }
    ordered.push_back(std::move(kernel));
  };
  for (size_t i = 0; i < made.size(); ++i) {
    const ImageLayer& layer = description.layers[i];
    if (layer.kind == ImageLayer::kBlends && readers[layer.output] == 1) waiting[layer.output] = std::move(made[i]);
    else place(place, std::move(made[i]));
  }
  return ordered;
}

// One image at a time stays in cache best. Small ones go together, so that they share the reading of the weights.
int64_t ImagesAtOnce(const ImageLayers& description) {
  constexpr int64_t kCallInFloats = 8192;  // A layer costs about as much as that many weights, however few its pixels.
  int64_t weights = 0, elements = 1;
  for (const ImageLayer& layer : description.layers) {
    const ImageShape& shape = description.images[layer.output];
    elements += shape.channels * shape.height * shape.width;
    weights += kCallInFloats + (layer.filter != nullptr ? layer.filter->numel() : 0);
  }
  return std::max<int64_t>(1, weights / elements);
}

}  // namespace

ImageNetwork::ImageNetwork(const ImageLayers& description, int64_t batch, int threads)
    : images_(description.images),
      batch_(batch),
      threads_(threads),
      at_once_(std::min(ImagesAtOnce(description), DivideUp(batch, threads))) {
  layers_ = MakeKernels(description, at_once_);
  const int64_t rest = batch % threads;
  dealt_ = batch - rest;
  if (batch > 1 || threads == 1) alone_.emplace(images_, layers_, at_once_, 1);
  if (rest > 0) together_.emplace(images_, layers_, std::min(at_once_, rest), threads);
  if (alone_ && together_ && alone_->cycles() / at_once_ <= DivideUp(rest, at_once_) * together_->cycles()) {
    dealt_ = batch;
  }
}

void ImageNetwork::Run(std::span<float* const> tensors, Arena& arena) const {
  const int hands = dealt_ == 0 ? 0 : ThreadsFor(alone_->cycles() * DivideUp(dealt_, at_once_), dealt_);
  const int64_t each = hands > 0 ? alone_->workspace_size() : 0;
  Tensor workspace;
  arena.Allocate(workspace.Resize({std::max(hands * each, dealt_ < batch_ ? together_->workspace_size() : 0)}));
  const auto run = [&](const Schedule& schedule, Range images, int64_t offset) {
    for (int64_t first = images.begin; first < images.end; first += at_once_) {
      schedule.Run(tensors, first, std::min(at_once_, images.end - first),
                   static_cast<float*>(workspace.raw()) + offset);
    }
  };
  if (hands > 0) OnThreads(hands, [&](int hand) { run(*alone_, Share{hand, hands}.Of(dealt_), hand * each); });
  if (dealt_ < batch_) run(*together_, {dealt_, batch_}, 0);
  arena.Reclaim(workspace);
}

}  // namespace oarlock::cpu
