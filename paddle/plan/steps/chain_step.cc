#include "paddle/plan/steps/chain_step.h"

#include <map>
#include <utility>

#include "paddle/core/small_list.h"
#include "paddle/device/formula.h"
#include "paddle/plan/steps/shape_memo.h"

namespace oarlock {

struct ChainStep::State : StepState {
  ShapeMemo shapes;
  std::vector<Map::Input> inputs;  // Their axes suit those shapes.
  bool broadcasts = false;
};

ChainStep::ChainStep(std::vector<std::unique_ptr<OpStep>> members, size_t state, const Need& needs_elements,
                     const Need& needs_shape)
    : members_(std::move(members)), state_(state) {
  std::map<ValueId, Term> terms;
  std::map<ValueId, ValueId> models;
  std::vector<Term> formulas;
  for (const auto& member : members_) {
    const Node& node = member->node();
    const auto* elementwise = dynamic_cast<const Elementwise*>(node.op.get());
    const auto term_of = [&](int input) {
      const ValueId value = node.inputs[input];
      types_ &= node.op->inputs()[input].types;
      if (models.contains(value)) return terms.at(value);
      const auto [found, fresh] = terms.emplace(value, Term::Input(static_cast<int>(operands_.size())));
      if (fresh) operands_.push_back(value);
      reads_.push_back({member.get(), elementwise, input, static_cast<size_t>(found->second.input())});
      return found->second;
    };
    const Term term =
        elementwise != nullptr ? ReplaceInputs(elementwise->expression().formulas()[0], term_of) : term_of(0);
    for (const ValueId value : node.inputs) {
      if (!models.contains(value) && std::ranges::count(inputs_, value) == 0) inputs_.push_back(value);
    }
    const ValueId source = node.inputs[elementwise != nullptr ? 0 : 1];
    const ValueId output = node.outputs[0];
    terms.emplace(output, term);
    models[output] = models.contains(source) ? models[source] : source;
    if (!needs_shape(output)) {
      inner_.push_back(output);
      continue;
    }
    results_.push_back(output);
    models_.push_back(models[output]);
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
  const DDim& dims = first.Get<Tensor>().dims();
  for (const ValueId value : inputs_) {
    if (TypeOf(frame[value]) != TypeOf(first) || frame[value].Get<Tensor>().dims() != dims) return false;
  }
  for (size_t i = 0; i < results_.size(); ++i) {
    Tensor& result = *frame[results_[i]].GetMutable<Tensor>();
    result.Resize(dims).set_type(TypeOf(first));
    result.ShareLoDWith(frame[models_[i]].Get<Tensor>());
  }
  return true;
}

bool ChainStep::InferMembers(Frame& frame, State& state) const {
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
  SmallList<Map::Input, kUsual> inputs(operands_.size());
  std::ranges::fill(inputs, Map::Input{nullptr, -1});
  for (const Read& read : reads_) {
    const bool whole = frame[operands_[read.operand]].Get<Tensor>().dims() == first->dims();
    if (!whole && read.elementwise == nullptr) return false;
    const int axis =
        whole ? 0 : read.member->With(frame, [&](Context& c) { return read.elementwise->AxisOf(c, read.input); });
    if (const int earlier = std::exchange(inputs[read.operand].axis, axis); earlier >= 0 && earlier != axis)
      return false;
  }
  state.inputs.assign(inputs.begin(), inputs.end());
  state.shapes.Note(frame, inputs_, results_);
  return true;
}

// Gives the results their shapes. False if the members must run one by one.
bool ChainStep::Shape(Frame& frame, State& state) const {
  state.broadcasts = !ShapeByModels(frame);
  if (!state.broadcasts || state.shapes.Recall(frame)) return true;
  const bool fused = InferMembers(frame, state);
  for (const ValueId value : inner_) frame.Release(value);
  return fused;
}

template <typename Runner>
void ChainStep::LaunchBy(Frame& frame, const Runner& run) const {
  if (computed_.empty()) return;
  const auto& state = frame.StateOf<State>(state_);
  SmallList<Map::Input, kUsual> inputs(operands_.size());
  for (size_t i = 0; i < operands_.size(); ++i) {
    inputs[i] = {&frame[operands_[i]].Get<Tensor>(), state.broadcasts ? state.inputs[i].axis : 0};
  }
  SmallList<Tensor*, kUsual> outputs(computed_.size());
  for (size_t i = 0; i < computed_.size(); ++i) outputs[i] = frame[computed_[i]].GetMutable<Tensor>();
  run(Map{&expression_, outputs[0]->type(), inputs, outputs});
}

void ChainStep::Launch(Frame& frame) const {
  LaunchBy(frame, [&](const Map& map) { frame.resources.device->Run(map); });
}

bool ChainStep::Prepare(Frame& frame) const {
  if (!frame.inspect && Shape(frame, frame.StateOf<State>(state_))) {
    for (const ValueId value : computed_) frame.resources.arena->Allocate(*frame[value].GetMutable<Tensor>());
    return true;
  }
  for (const ValueId value : results_) frame.Release(value);
  return false;
}

bool ChainStep::RunBy(Frame& frame, const MapRunner& run) const {
  return Prepare(frame) && (LaunchBy(frame, run), true);
}

bool ChainStep::Rehearse(Frame& frame) const {
  if (Prepare(frame)) return Launch(frame), true;
  for (const auto& member : members_) member->Run(frame);
  for (const ValueId value : inner_) frame.Release(value);
  return false;
}

}  // namespace oarlock
