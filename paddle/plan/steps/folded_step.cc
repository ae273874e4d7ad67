#include "paddle/plan/steps/folded_step.h"

#include <algorithm>
#include <set>

namespace oarlock {
namespace {

// Tells a weight from any other, and from what it is later, without holding on to its elements.
struct Stamp {
  explicit Stamp(const Tensor& weight) : version(weight.storage()->version()), model(weight), data(weight.raw()) {
    model.Release();
  }

  bool Fits(const Tensor& weight) const {
    return weight.storage()->version() == version && weight.raw() == data && weight.type() == model.type() &&
           weight.dims() == model.dims() && weight.lod() == model.lod();
  }

  uint64_t version;
  Tensor model;
  const void* data;
};

}  // namespace

struct FoldedStep::Kept {
  std::vector<Stamp> stamps;
  std::vector<Tensor> results;
};

struct FoldedStep::State : StepState {
  std::optional<std::vector<Stamp>> seen;  // In the last run.
  std::shared_ptr<const Kept> kept;
};

FoldedStep::FoldedStep(const Node& node, Steps body, std::vector<ValueId> results, size_t state)
    : body_(std::move(body)), results_(std::move(results)), state_(state) {
  std::set<ValueId> weights;
  ForEachUse(node, [&](ValueId value) { weights.insert(value); });
  ForEachResult(node, [&](ValueId value) { weights.erase(value); });
  weights_.assign(weights.begin(), weights.end());
}

std::shared_ptr<const FoldedStep::Kept> FoldedStep::Keep(const Frame& frame, const State& state) const {
  int64_t room = int64_t{4} << 20;
  // Four times, since weights of one byte may be widened.
  for (const ValueId value : weights_) room += 4 * static_cast<int64_t>(Bytes(frame[value].Get<Tensor>()));
  for (const ValueId value : results_) {
    if (!frame[value].IsType<Tensor>()) return nullptr;
    const Tensor& result = frame[value].Get<Tensor>();
    if (result.IsInitialized()) room -= static_cast<int64_t>(Bytes(result));
  }
  if (room < 0) return nullptr;
  auto kept = std::make_shared<Kept>(Kept{*state.seen});
  for (const ValueId value : results_) {
    Tensor& copy = kept->results.emplace_back(frame[value].Get<Tensor>());
    if (copy.IsInitialized()) paddle::framework::TensorCopySync(copy, copy.place(), &copy);
  }
  const std::lock_guard lock(mutex_);
  latest_ = kept;
  return kept;
}

void FoldedStep::Run(Frame& frame) const {
  const auto is_trusted = [&](ValueId value) {
    const Storage* storage = frame[value].IsType<Tensor>() ? frame[value].Get<Tensor>().storage() : nullptr;
    return storage != nullptr && storage->version() != 0;
  };
  if (frame.inspect || !std::ranges::all_of(weights_, is_trusted)) return RunSteps(body_, frame);
  const auto fit = [&](const std::vector<Stamp>& stamps) {
    return std::ranges::equal(
        stamps, weights_, [&](const Stamp& stamp, ValueId value) { return stamp.Fits(frame[value].Get<Tensor>()); });
  };
  auto& state = frame.StateOf<State>(state_);
  if (!state.kept || !fit(state.kept->stamps)) {
    const std::lock_guard lock(mutex_);
    state.kept = latest_.lock();
    if (state.kept && !fit(state.kept->stamps)) state.kept.reset();
  }
  if (state.kept) {
    for (size_t i = 0; i < results_.size(); ++i) *frame[results_[i]].GetMutable<Tensor>() = state.kept->results[i];
    return;
  }
  const bool steady = state.seen && fit(*state.seen);
  state.seen.emplace();
  for (const ValueId value : weights_) state.seen->emplace_back(frame[value].Get<Tensor>());
  RunSteps(body_, frame);
  if (steady) state.kept = Keep(frame, state);
}

}  // namespace oarlock
