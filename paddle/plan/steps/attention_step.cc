#include "paddle/plan/steps/attention_step.h"

#include "paddle/device/cpu/attention.h"
#include "paddle/program/attention_parts.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

using Operand = cpu::Attention::Operand;

// A value as a number times a view of another's elements.
struct View {
  ValueId value;
  Operand operand;
  double factor = 1;
};

void SwapLastAxes(Walk& walk) { std::swap(walk.axes[walk.rank - 2], walk.axes[walk.rank - 1]); }

// Makes the first `count` axes repeat to those of the shape. False if they cannot.
bool Repeat(Walk& walk, const DDim& dims, int count) {
  for (int i = 0; i < count; ++i) {
    if (walk.axes[i].size != dims[i] && walk.axes[i].size != 1) return false;
    if (walk.axes[i].size != dims[i]) walk.axes[i] = {dims[i], 0};
  }
  return true;
}

}  // namespace

std::optional<double> ScalingFactor(const Op& op) {
  if (const auto* scaling = dynamic_cast<const Scaling*>(&op)) return scaling->Factor();
  const auto* elementwise = dynamic_cast<const Elementwise*>(&op);
  if (elementwise == nullptr || op.inputs().size() != 1) return {};
  const Term& formula = elementwise->expression().formulas()[0];
  if (formula.code() != Code::kMultiply || formula.operands()[0].code() != Code::kInput) return {};
  const Term& factor = formula.operands()[1];
  return factor.code() == Code::kConstant ? std::optional(factor.constant()) : std::nullopt;
}

bool AttentionStep::RunAsOne(Frame& frame) const {
  for (const auto& member : members_) member->Infer(frame);
  Tensor& result = *frame[members_.back()->node().outputs[0]].GetMutable<Tensor>();
  const int rank = result.dims().size();
  const auto tensor_of = [&](ValueId value) -> const Tensor& { return frame[value].Get<Tensor>(); };
  std::vector<View> views;
  const auto view_of = [&](ValueId value) {
    const auto found = std::ranges::find(views, value, &View::value);
    return found != views.end() ? *found : View{value, {tensor_of(value).raw(), Walk::Over(tensor_of(value).dims())}};
  };

  cpu::Attention attention{result.type()};
  ValueId scores = kNoValue;  // The latest value on the way from the first product to the second.
  for (const auto& member : members_) {
    const Node& node = member->node();
    const DDim& dims = tensor_of(node.outputs[0]).dims();
    if (dims.size() != rank || rank < 3 || Extent(dims) == 0) return false;
    View view = view_of(node.inputs[0]);
    if (const auto* product = dynamic_cast<const StackedProduct*>(node.op.get())) {
      const auto [transpose_x, transpose_y, alpha] = product->StackedFactors();
      View right = view_of(node.inputs[1]);
      for (Walk* walk : {&view.operand.walk, &right.operand.walk}) {
        if (walk->rank != rank || !Repeat(*walk, dims, rank - 2)) return false;
      }
      if (tensor_of(node.inputs[0]).numel() == 0) return false;
      if (transpose_x) SwapLastAxes(view.operand.walk);
      if (transpose_y) SwapLastAxes(right.operand.walk);
      if (scores == kNoValue) {
        std::tie(attention.queries, attention.keys) = std::pair(view.operand, right.operand);
        scores = node.outputs[0];
      } else {
        if (Extent(dims, 0, rank - 2) != Extent(tensor_of(scores).dims(), 0, rank - 2)) return false;
        attention.values = right.operand;
        attention.output.walk = Walk::Over(dims);
      }
      view = {kNoValue, {nullptr, Walk::Over(dims)}, view.factor * right.factor * alpha};
    } else if (const auto* permutation = dynamic_cast<const Permutation*>(node.op.get())) {
      const Walk before = view.operand.walk;
      for (int i = 0; i < rank; ++i) view.operand.walk.axes[i] = before.axes[permutation->Order()[i]];
      if (attention.output.walk.rank > 0) {
        const Walk dense = Walk::Over(dims);
        for (int i = 0; i < rank; ++i) attention.output.walk.axes[permutation->Order()[i]] = dense.axes[i];
      }
    } else if (const auto* softmax = dynamic_cast<const AxisSoftmax*>(node.op.get())) {
      if (CheckedAxis(softmax->SoftmaxAxis().value_or(0), rank) != rank - 1) return false;
      attention.alpha = std::exchange(view.factor, 1);
    } else if (const std::optional<double> factor = ScalingFactor(*node.op)) {
      view.factor *= *factor;
    } else {
      const int own = std::ranges::count(views, node.inputs[0], &View::value) > 0 ? 0 : 1;
      const Tensor& mask = tensor_of(node.inputs[1 - own]);
      if (dims != tensor_of(node.inputs[own]).dims()) return false;
      const auto& sum = static_cast<const Elementwise&>(*node.op);
      const int axis =
          mask.dims() == dims ? 0 : member->With(frame, [&](Context& c) { return sum.AxisOf(c, 1 - own); });
      DDim aligned = dims;
      for (int i = 0; i < rank; ++i)
        aligned[i] = i >= axis && i - axis < mask.dims().size() ? mask.dims()[i - axis] : 1;
      attention.mask = {mask.raw(), Walk::Over(aligned)};
      if (!Repeat(attention.mask.walk, dims, rank - 1) || aligned.back() != dims.back()) return false;
      view = view_of(node.inputs[own]);
    }
    view.value = node.outputs[0];
    views.push_back(view);
  }
  const Walk::Axis& columns = attention.output.walk.axes[rank - 1];
  if (columns.stride != 1 && columns.size != 1) return false;
  attention.beta = views.back().factor;
  frame.resources.arena->Allocate(result);
  attention.output.data = result.raw();
  cpu::Attend(attention);
  return true;
}

void AttentionStep::Run(Frame& frame) const {
  if (!frame.inspect && RunAsOne(frame)) return;
  for (const auto& member : members_) {
    frame.Release(member->node().outputs[0]);
    member->Run(frame);
  }
}

}  // namespace oarlock
