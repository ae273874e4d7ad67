#include "paddle/plan/steps/side_by_side_step.h"

#include "paddle/device/threads.h"

namespace oarlock {

struct SideBySideStep::State : StepState {
  int threads = 1;
};

Cost SideBySideStep::LastCost(Frame& frame) const {
  Cost total;
  for (const auto& part : parts_) total.Add(part->LastCost(frame));
  return total;
}

bool SideBySideStep::Rehearse(Frame& frame) const {
  const int available = frame.inspect ? 1 : MaxThreads();
  bool repeats = true;
  for (const auto& part : parts_) repeats &= available == 1 ? part->Rehearse(frame) : part->Prepare(frame);
  frame.StateOf<State>(state_).threads =
      ThreadsForParts(parts_.size(), available, [&](size_t i) { return Cost(parts_[i]->Estimate(frame)); });
  if (available > 1) Launch(frame);
  return repeats;
}

void SideBySideStep::Launch(Frame& frame) const {
  const int threads = frame.StateOf<State>(state_).threads;
  OnThreads(threads, [&](int thread) {
    for (size_t i = thread; i < parts_.size(); i += threads) parts_[i]->Launch(frame);
  });
}

}  // namespace oarlock
