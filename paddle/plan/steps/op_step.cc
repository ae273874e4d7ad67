#include "paddle/plan/steps/op_step.h"

#include <chrono>

#include "paddle/plan/inspect.h"

namespace oarlock {

std::string ExplainMissing(const Value& value) {
  if (!value.unwritten) return value.name + " has no value: the loop or branch that writes it did not run";
  if (!value.persistable) return value.name + " has no value: it is not in the feed, and no earlier op writes it";
  return value.name + " has no value in this scope: run the startup program, or load it, first";
}

OpStep::OpStep(const Graph& graph, const Node& node, const Place& place, const std::vector<int>& uses,
               std::vector<Handover> updates, std::vector<Donation> donations, size_t first_memo)
    : graph_(graph),
      node_(node),
      op_(*node.op),
      kernel_(op_.info().kernels[place.kind()]),
      updates_(std::move(updates)),
      donations_(std::move(donations)),
      first_memo_(first_memo) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (op_.inputs()[i].types != 0) checks_.push_back({node.inputs[i], op_.inputs()[i].types});
  }
  for (size_t i = 0; i < node.outputs.size() && !op_.Has(kView); ++i) {
    if (!op_.outputs()[i].optional || uses[node.outputs[i]] > 0) allocated_.push_back(node.outputs[i]);
  }
}

void OpStep::RefuseInputs(const Frame& frame, const Context& c) const {
  for (const Check& check : checks_) {
    OARLOCK_CHECK(frame[check.value].IsInitialized() || (check.types & kNothing) != 0,
                  ExplainMissing(graph_.values[check.value]));
  }
  c.CheckTypes();
}

inline void OpStep::InferIn(Frame& frame, Context& c) const {
  CheckInputs(frame, c);
  for (const Handover& update : updates_) update.Run(frame);
  op_.Infer(c);
}

inline void OpStep::AllocateIn(Frame& frame) const {
  for (const Donation& donation : donations_) {
    if (!frame[donation.from].IsType<Tensor>() || !frame[donation.to].IsType<Tensor>()) continue;
    const Tensor& from = frame[donation.from].Get<Tensor>();
    Tensor& to = *frame[donation.to].GetMutable<Tensor>();
    const Storage::Use use = donation.in_scope ? Storage::Use::kDurable : Storage::Use::kTemporary;
    if (from.StorageOwners() != (donation.in_scope ? 2 : 1) || from.storage()->use() != use) continue;
    if (to.IsInitialized() || to.type() != from.type() || to.dims() != from.dims()) continue;
    if (donation.in_scope) from.storage()->Touch();
    to.ShareDataWith(from);
  }
  for (const ValueId value : allocated_) {
    if (!frame[value].IsType<Tensor>()) continue;
    if (Tensor& tensor = *frame[value].GetMutable<Tensor>(); !tensor.IsInitialized())
      frame.resources.arena->Allocate(tensor);
  }
}

inline void OpStep::LaunchIn(Frame& frame, Context& c) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = frame.inspect ? Clock::now() : Clock::time_point();
  if (!op_.Has(kView) && !c.finished()) kernel_ != nullptr ? kernel_(op_, c) : op_.Compute(c);
  if (frame.inspect) Inspect(op_, c, start);
}

void OpStep::Run(Frame& frame) const {
  With(frame, [&](Context& c) {
    InferIn(frame, c);
    if (!c.finished()) AllocateIn(frame);
    LaunchIn(frame, c);
  });
}

// Between Infer and Allocate. An output that has storage by then is a view, or was made by the shape function.
bool OpStep::CanRepeat(const Frame& frame) const {
  if (op_.Has(kView) || op_.Has(kStateful) || !updates_.empty()) return false;
  return std::ranges::none_of(node_.outputs, [&](ValueId value) {
    return frame[value].IsType<Tensor>() && frame[value].Get<Tensor>().IsInitialized();
  });
}

bool OpStep::Rehearse(Frame& frame) const {
  return With(frame, [&](Context& c) {
    InferIn(frame, c);
    const bool repeats = !c.finished() && CanRepeat(frame);
    if (!c.finished()) AllocateIn(frame);
    LaunchIn(frame, c);
    return repeats;
  });
}

void OpStep::Infer(Frame& frame) const {
  With(frame, [&](Context& c) { InferIn(frame, c); });
}

void OpStep::Allocate(Frame& frame) const {
  With(frame, [&](Context& /*c*/) { AllocateIn(frame); });
}

bool OpStep::Prepare(Frame& frame) const {
  Infer(frame);
  const bool repeats = CanRepeat(frame);
  Allocate(frame);
  return repeats;
}

Work OpStep::Estimate(Frame& frame) const {
  return With(frame, [&](Context& c) { return op_.Estimate(c); });
}

void OpStep::Launch(Frame& frame) const {
  With(frame, [&](Context& c) { LaunchIn(frame, c); });
}

}  // namespace oarlock
