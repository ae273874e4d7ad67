#pragma once

#include <memory_resource>
#include <unordered_map>

#include "paddle/plan/images/channel_function.h"
#include "paddle/plan/steps/op_step.h"
#include "paddle/program/image_op.h"

namespace oarlock {

// Turns ops into layers. An op that alone uses a layer's result becomes a part of that layer wherever it can.
class LayerBuilder {
 public:
  // What each result was found to be of its one image. It holds at any size, while the constants stay the same.
  using Functions = std::unordered_map<ValueId, ChannelFunction>;

  // `uses` counts the reads of each result's elements, and has the constants with a count of -1.
  LayerBuilder(Frame& frame, const std::unordered_map<ValueId, int>& uses, Functions& functions, int64_t batch);

  // The op's shape function has run. False if no layer can do what it does with these shapes.
  bool Add(const OpStep& op);
  // Has the network write the value's tensor.
  void Export(ValueId value);

  cpu::ImageLayers Finish();
  // The values of the planar images.
  const std::vector<ValueId>& tensors() const { return tensors_; }

 private:
  using Layer = cpu::ImageLayer;

  const Tensor& TensorOf(ValueId value) const { return frame_[value].Get<Tensor>(); }
  bool IsImage(ValueId value) const;
  bool IsConstant(ValueId value) const;
  cpu::ImageShape ShapeOf(ValueId value) const;
  int NewImage(ValueId value, bool planar);
  int PlanarImage(ValueId value);
  int ImageOf(ValueId value);

  // Appends the layer as the maker of `result`.
  bool Emit(Layer layer, ValueId result);
  // The layer that makes the value, if only one op reads that. Else null.
  Layer* SoleSource(ValueId value);
  Layer Take(ValueId value);

  cpu::Resampled Stretched(ValueId value, ValueId to);
  cpu::Blend BlendOf(ValueId value, ValueId to, bool may_activate);
  bool EmitBlend(cpu::Blend blend, ValueId result);

  bool AddConvolution(const Node& node, const ImageOp::Form& form, const std::array<Window, 2>& axes);
  bool AddNearest(const Node& node, std::vector<int32_t> rows, std::vector<int32_t> columns);
  bool AddFormula(const Node& node, const Expression& formula, const std::function<int(int)>& axis_of);
  bool AddChannelFunction(ValueId x, const ChannelFunction& function, ValueId result);
  bool AddSum(ValueId a, ValueId b, ValueId result);

  Frame& frame_;
  const std::unordered_map<ValueId, int>& uses_;
  Functions& functions_;
  int64_t batch_;
  std::vector<cpu::ImageShape> images_;
  std::vector<std::optional<Layer>> layers_;  // One that a later op joins moves to the end.
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<ValueId, int> own_{&memory_}, planar_{&memory_}, makers_{&memory_};
  std::vector<ValueId> tensors_;
};

}  // namespace oarlock
