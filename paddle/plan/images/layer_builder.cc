#include "paddle/plan/images/layer_builder.h"

#include <numeric>

#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

using cpu::Activation;
using cpu::Blend;
using cpu::kNoImage;
using Form = ImageOp::Form;

std::vector<float> NumbersOf(const Tensor& tensor) {
  const auto* first = static_cast<const float*>(tensor.raw());
  return {first, first + tensor.numel()};
}

bool IsProductOfInputs(const Term& formula) {
  const auto is_input = [](const Term& term) { return term.code() == Code::kInput; };
  return formula.code() == Code::kMultiply && std::ranges::all_of(formula.operands(), is_input);
}

}  // namespace

LayerBuilder::LayerBuilder(Frame& frame, const std::unordered_map<ValueId, int>& uses, Functions& functions,
                           int64_t batch)
    : frame_(frame), uses_(uses), functions_(functions), batch_(batch) {
  layers_.reserve(uses.size());
  own_.reserve(uses.size());
  makers_.reserve(uses.size());
}

bool LayerBuilder::IsImage(ValueId value) const {
  const DDim& dims = TensorOf(value).dims();
  return TensorOf(value).type() == DType::FP32 && dims.size() == 4 && dims[0] == batch_ && Extent(dims) > 0;
}

bool LayerBuilder::IsConstant(ValueId value) const {
  const auto found = uses_.find(value);
  return found != uses_.end() && found->second < 0;
}

cpu::ImageShape LayerBuilder::ShapeOf(ValueId value) const {
  const DDim& dims = TensorOf(value).dims();
  return {dims[1], dims[2], dims[3]};
}

int LayerBuilder::NewImage(ValueId value, bool planar) {
  images_.push_back(ShapeOf(value));
  if (planar) {
    images_.back().tensor = static_cast<int>(tensors_.size());
    tensors_.push_back(value);
  }
  return (planar ? planar_ : own_)[value] = static_cast<int>(images_.size()) - 1;
}

int LayerBuilder::PlanarImage(ValueId value) {
  return planar_.contains(value) ? planar_[value] : NewImage(value, true);
}

int LayerBuilder::ImageOf(ValueId value) {
  if (!own_.contains(value)) layers_.emplace_back(Layer{Layer::kRelayout, NewImage(value, false), PlanarImage(value)});
  return own_[value];
}

void LayerBuilder::Export(ValueId value) {
  layers_.emplace_back(Layer{Layer::kRelayout, NewImage(value, true), own_.at(value)});
}

cpu::ImageLayers LayerBuilder::Finish() {
  cpu::ImageLayers network{std::move(images_)};
  network.layers.reserve(makers_.size());
  for (std::optional<Layer>& layer : layers_) {
    if (layer) network.layers.push_back(std::move(*layer));
  }
  return network;
}

bool LayerBuilder::Emit(Layer layer, ValueId result) {
  layer.output = NewImage(result, false);
  makers_[result] = static_cast<int>(layers_.size());
  layers_.emplace_back(std::move(layer));
  return true;
}

cpu::ImageLayer* LayerBuilder::SoleSource(ValueId value) {
  const auto maker = makers_.find(value);
  return maker != makers_.end() && uses_.at(value) == 1 ? &layers_[maker->second].value() : nullptr;
}

cpu::ImageLayer LayerBuilder::Take(ValueId value) { return std::exchange(layers_[makers_.at(value)], {}).value(); }

// The value repeats along the axes that it has as 1.
cpu::Resampled LayerBuilder::Stretched(ValueId value, ValueId to) {
  const auto places = [&](int axis) {
    std::vector<int32_t> list(TensorOf(to).dims()[axis]);
    if (TensorOf(value).dims()[axis] > 1) std::iota(list.begin(), list.end(), 0);
    return list;
  };
  return {ImageOf(value), places(2), places(3)};
}

// A blend that gives the value at the size of `to`: the one that makes it, if nothing else needs that.
Blend LayerBuilder::BlendOf(ValueId value, ValueId to, bool may_activate) {
  const cpu::ImageShape own = ShapeOf(value);
  const Layer* source = SoleSource(value);
  if (source != nullptr && source->blends.size() == 1 && own.height == ShapeOf(to).height &&
      own.width == ShapeOf(to).width && (may_activate || source->blends[0].activation.kind == Activation::kNone)) {
    return std::move(Take(value).blends[0]);
  }
  return {{{Stretched(value, to), {}, std::vector<float>(own.channels, 1)}}, std::vector<float>(own.channels)};
}

bool LayerBuilder::EmitBlend(Blend blend, ValueId result) {
  Layer layer{Layer::kBlends};
  layer.blends.push_back(std::move(blend));
  return Emit(std::move(layer), result);
}

bool LayerBuilder::Add(const OpStep& op) {
  const Node& node = op.node();
  if (!IsImage(node.outputs[0])) return false;
  const auto ask = [&](const auto& question) { return op.With(frame_, question); };
  if (const auto* elementwise = dynamic_cast<const Elementwise*>(node.op.get())) {
    return AddFormula(node, elementwise->expression(),
                      [&](int input) { return ask([&](Context& c) { return elementwise->AxisOf(c, input); }); });
  }
  if (!IsImage(node.inputs[0])) return false;
  const auto& image_op = dynamic_cast<const ImageOp&>(*node.op);
  const Form form = image_op.ImageForm();
  const auto axes = [&] {
    return ask([&](Context& c) { return std::array{image_op.ImageWindow(c, 0), image_op.ImageWindow(c, 1)}; });
  };
  const auto pool = [&](Layer::Kind kind) { return Emit({kind, 0, ImageOf(node.inputs[0]), axes()}, node.outputs[0]); };
  const auto places = [&](int axis) { return ask([&](Context& c) { return image_op.NearestPlaces(c, axis); }); };
  switch (form.kind) {
    case Form::kConvolution:
    case Form::kTransposed: return AddConvolution(node, form, axes());
    case Form::kMax: return pool(Layer::kMax);
    case Form::kMeanInside: return pool(Layer::kMeanInside);
    case Form::kMeanOfTaps: return pool(Layer::kMeanOfTaps);
    case Form::kNearest: return AddNearest(node, places(0), places(1));
    case Form::kFormula: return AddFormula(node, *form.formula, {});
    case Form::kJoin:
    case Form::kNone: break;
  }
  Layer joined{Layer::kBlends};
  for (const ValueId part : node.inputs) {
    if (TensorOf(part).numel() > 0) joined.blends.push_back(BlendOf(part, node.outputs[0], true));
  }
  return Emit(std::move(joined), node.outputs[0]);
}

bool LayerBuilder::AddConvolution(const Node& node, const Form& form, const std::array<Window, 2>& axes) {
  const ValueId x = node.inputs[0];
  const int64_t channels = ShapeOf(x).channels;
  const int64_t filters = ShapeOf(node.outputs[0]).channels;
  Layer layer{form.kind == Form::kTransposed ? Layer::kTransposed : Layer::kConvolution};
  if (form.groups > 1 && form.groups == channels && form.groups == filters) layer.kind = Layer::kDepthwise;
  else if (form.groups > 1 && filters / form.groups % 8 != 0) return false;
  layer.filter = &TensorOf(node.inputs[1]);
  if (layer.filter->storage()->version() == 0) return false;
  // A few channels would leave most of a pixel's vector empty.
  const bool planar = layer.kind == Layer::kConvolution && form.groups == 1 && channels < 8 && !own_.contains(x);
  layer.input = planar ? PlanarImage(x) : ImageOf(x);
  layer.axes = axes;
  layer.groups = form.groups;
  layer.scale.assign(filters, 1);
  layer.bias = node.inputs.size() > 2 ? NumbersOf(TensorOf(node.inputs[2])) : std::vector<float>(filters);
  return Emit(std::move(layer), node.outputs[0]);
}

bool LayerBuilder::AddNearest(const Node& node, std::vector<int32_t> rows, std::vector<int32_t> columns) {
  if (!std::ranges::is_sorted(rows)) return false;
  const int64_t channels = ShapeOf(node.outputs[0]).channels;
  Blend blend{{}, std::vector<float>(channels)};
  blend.addends.push_back(
      {{ImageOf(node.inputs[0]), std::move(rows), std::move(columns)}, {}, std::vector<float>(channels, 1)});
  return EmitBlend(std::move(blend), node.outputs[0]);
}

// Without `axis_of`, the constants are known to lie along the channels.
bool LayerBuilder::AddFormula(const Node& node, const Expression& formula, const std::function<int(int)>& axis_of) {
  const ValueId result = node.outputs[0];
  const DDim& dims = TensorOf(result).dims();
  std::vector<ValueId> images;
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    const Tensor& tensor = TensorOf(node.inputs[i]);
    if (tensor.type() != DType::FP32) return false;
    if (IsConstant(node.inputs[i])) {
      const int along = axis_of ? 1 - axis_of(i) : 0;
      const bool fits = !axis_of || (along >= 0 && along < tensor.dims().size() && tensor.dims()[along] == dims[1]);
      if (tensor.numel() != 1 && (tensor.numel() != dims[1] || !fits)) return false;
    } else {
      if (!IsImage(node.inputs[i]) || tensor.dims()[1] != dims[1]) return false;
      if (tensor.dims() != dims && axis_of(i) != 0) return false;
      images.push_back(node.inputs[i]);
    }
  }
  if (const auto known = functions_.find(result);
      known != functions_.end() && static_cast<int64_t>(known->second.scale.size()) == dims[1]) {
    return AddChannelFunction(images[0], known->second, result);
  }
  std::vector<Layer::Operand> operands(node.inputs.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (IsConstant(node.inputs[i])) operands[i].numbers = NumbersOf(TensorOf(node.inputs[i]));
  }
  const Term& term = formula.formulas()[0];
  if (images.size() == 1) {
    if (std::optional<ChannelFunction> function = AsChannelFunction(term, operands, dims[1])) {
      return AddChannelFunction(images[0], functions_[result] = std::move(*function), result);
    }
  } else if (operands.size() == 2 && formula.IsAddition()) {
    return AddSum(images[0], images[1], result);
  } else if (operands.size() == 2 && IsProductOfInputs(term)) {
    ValueId source = node.inputs[term.operands()[0].input()], gate = node.inputs[term.operands()[1].input()];
    if (TensorOf(source).numel() < TensorOf(gate).numel()) std::swap(source, gate);
    return EmitBlend({{{Stretched(source, result), Stretched(gate, result), std::vector<float>(dims[1], 1)}},
                      std::vector<float>(dims[1])},
                     result);
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].numbers.empty()) continue;
    if (TensorOf(node.inputs[i]).dims() == dims) {
      operands[i].image = ImageOf(node.inputs[i]);
      continue;
    }
    EmitBlend(BlendOf(node.inputs[i], result, true), result);
    operands[i].image = own_[result];
  }
  Layer layer{Layer::kFormula};
  layer.formula = &formula;
  layer.operands = std::move(operands);
  return Emit(std::move(layer), result);
}

bool LayerBuilder::AddChannelFunction(ValueId x, const ChannelFunction& function, ValueId result) {
  const auto scale = [&](std::vector<float>& numbers) {
    for (size_t c = 0; c < numbers.size(); ++c) numbers[c] *= function.scale[c];
  };
  const auto finish = [&](std::vector<float>& bias, Activation& activation) {
    for (size_t c = 0; c < bias.size(); ++c) bias[c] = bias[c] * function.scale[c] + function.shift[c];
    activation = function.activation;
  };
  const Layer* source = SoleSource(x);
  if (source != nullptr && source->filter != nullptr && source->activation.kind == Activation::kNone &&
      (source->residual == kNoImage || (function.scale.min() == 1 && function.scale.max() == 1))) {
    Layer layer = Take(x);
    scale(layer.scale);
    finish(layer.bias, layer.activation);
    return Emit(std::move(layer), result);
  }
  if (const std::optional<Activation> both =
          source != nullptr ? Composed(source->activation, function) : std::nullopt) {
    Layer layer = Take(x);
    layer.activation = *both;
    return Emit(std::move(layer), result);
  }
  Blend blend = BlendOf(x, result, false);
  for (Blend::Addend& addend : blend.addends) scale(addend.scale);
  finish(blend.bias, blend.activation);
  return EmitBlend(std::move(blend), result);
}

bool LayerBuilder::AddSum(ValueId a, ValueId b, ValueId result) {
  // The later of two convolutions takes the other's result, which keeps their order.
  if (makers_.contains(a) && makers_.contains(b) && makers_[a] < makers_[b]) std::swap(a, b);
  for (const auto& [own, other] : {std::pair{a, b}, std::pair{b, a}}) {
    const Layer* source = SoleSource(own);
    if (source == nullptr || source->kind != Layer::kConvolution || source->activation.kind != Activation::kNone ||
        source->residual != kNoImage || TensorOf(own).dims() != TensorOf(other).dims()) {
      continue;
    }
    Layer layer = Take(own);
    layer.residual = ImageOf(other);
    return Emit(std::move(layer), result);
  }
  Blend sum = BlendOf(a, result, false);
  Blend more = BlendOf(b, result, false);
  std::ranges::move(more.addends, std::back_inserter(sum.addends));
  std::ranges::transform(sum.bias, more.bias, sum.bias.begin(), std::plus());
  return EmitBlend(std::move(sum), result);
}

}  // namespace oarlock
