#include "paddle/plan/chain_step.h"

#include <map>
#include <utility>

#include "paddle/core/small_list.h"
#include "paddle/device/formula.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {

ChainStep::ChainStep(std::vector<std::unique_ptr<OpStep>> members, const Need& needs_elements, const Need& needs_shape)
    : members_(std::move(members)) {
  std::map<ValueId, Term> terms;
  std::map<ValueId, ValueId> models;
  std::vector<Term> formulas;
  for (const auto& member : members_) {
    const Node& node = member->node();
    const auto term_of = [&](int input) {
      const ValueId value = node.inputs[input];
      types_ &= node.op->inputs()[input].types;
      if (models.contains(value)) return terms.at(value);
      const auto [found, fresh] = terms.emplace(value, Term::Input(static_cast<int>(operands_.size())));
      if (fresh) operands_.push_back(value);
      reads_.push_back({member.get(), input, static_cast<size_t>(found->second.input())});
      return found->second;
    };
    const auto* elementwise = dynamic_cast<const Elementwise*>(node.op.get());
    const Term term =
        elementwise != nullptr ? ReplaceInputs(elementwise->expression().formulas()[0], term_of) : term_of(0);
    for (const ValueId value : node.inputs) {
      if (!terms.contains(value)) shapes_.push_back(value);
    }
    const ValueId source = node.inputs[elementwise != nullptr ? 0 : 1];
    const ValueId output = node.outputs[0];
    terms.emplace(output, term);
    models[output] = models.contains(source) ? models[source] : source;
    if (!needs_shape(output)) {
      inner_.push_back(output);
      continue;
    }
    results_.push_back({output, models[output]});
    if (!needs_elements(output)) continue;
    computed_.push_back(output);
    formulas.push_back(term);
  }
  expression_ = Expression(formulas);
}

// The common case, in which nothing is broadcast, needs no shape function.
bool ChainStep::ShapeByModels(const Frame& frame) const {
  const Variable& first = frame[members_[0]->node().inputs[0]];
  if (!Contains(types_, TypeOf(first))) return false;
  for (const auto* values : {&operands_, &shapes_}) {
    for (const ValueId value : *values) {
      if (TypeOf(frame[value]) != TypeOf(first) || frame[value].Get<Tensor>().dims() != first.Get<Tensor>().dims())
        return false;
    }
  }
  for (const auto& [value, model] : results_) {
    Tensor& result = *frame[value].GetMutable<Tensor>();
    result.Resize(first.Get<Tensor>().dims()).set_type(TypeOf(first));
    result.ShareLoDWith(frame[model].Get<Tensor>());
  }
  return true;
}

bool ChainStep::InferMembers(Frame& frame, std::span<Map::Input> inputs) const {
  const Tensor* first = nullptr;
  for (const auto& member : members_) {
    member->Infer(frame);
    const Tensor& result = frame[member->node().outputs[0]].Get<Tensor>();
    if (first == nullptr) first = &result;
    if (result.dims() != first->dims() || result.type() != first->type() || !Contains(kReals, result.type()) ||
        TypeOf(frame[member->node().inputs[0]]) != result.type()) {
      return false;
    }
  }
  for (Map::Input& input : inputs) input.axis = -1;
  for (const auto& [member, input, operand] : reads_) {
    const auto* elementwise = dynamic_cast<const Elementwise*>(member->node().op.get());
    const bool whole = frame[operands_[operand]].Get<Tensor>().dims() == first->dims();
    if (!whole && elementwise == nullptr) return false;
    const int axis =
        whole ? 0 : member->With(frame, [&, input = input](Context& c) { return elementwise->AxisOf(c, input); });
    if (const int earlier = std::exchange(inputs[operand].axis, axis); earlier >= 0 && earlier != axis) return false;
  }
  return true;
}

void ChainStep::Run(Frame& frame) const {
  SmallList<Map::Input, kUsual> inputs(operands_.size());
  for (Map::Input& input : inputs) input.axis = 0;
  const bool plain = !frame.inspect && ShapeByModels(frame);
  if (!plain && (frame.inspect || !InferMembers(frame, inputs))) {
    for (const auto& member : members_) frame.Release(member->node().outputs[0]);
    for (const auto& member : members_) member->Run(frame);
  } else if (!computed_.empty()) {
    for (size_t i = 0; i < operands_.size(); ++i) inputs[i].tensor = &frame[operands_[i]].Get<Tensor>();
    SmallList<Tensor*, kUsual> outputs(computed_.size());
    for (size_t i = 0; i < computed_.size(); ++i)
      frame.resources.arena->Allocate(*(outputs[i] = frame[computed_[i]].GetMutable<Tensor>()));
    frame.resources.device->Run(Map{&expression_, outputs[0]->type(), inputs, outputs});
  }
  if (plain) return;
  for (const ValueId value : inner_) frame.Release(value);
}

}  // namespace oarlock
