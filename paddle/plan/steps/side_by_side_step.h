#pragma once

#include "paddle/plan/step.h"

namespace oarlock {

// Between how many threads `count` independent parts should be dealt; 1 if it is quicker for each to use all in turn.
template <typename CostOf>
int ThreadsForParts(size_t count, int available, const CostOf& cost_of) {
  const size_t threads = std::min<size_t>(available, count);
  if (threads == 1) return 1;
  int64_t in_turn = 0;
  int64_t busiest = 0;
  for (size_t thread = 0; thread < threads; ++thread) {
    Cost own;
    for (size_t i = thread; i < count; i += threads) own.Add(cost_of(i));
    in_turn += own.shared;
    busiest = std::max(busiest, own.alone);
  }
  // A near tie goes to side by side, where each core keeps its own weights in cache and waits for the others once.
  return busiest >= kCyclesPerThread / 4 && busiest <= in_turn + in_turn / 8 ? static_cast<int>(threads) : 1;
}

// Independent steps. It gives each to one thread if that should be quicker.
class SideBySideStep final : public Step {
 public:
  SideBySideStep(std::vector<std::unique_ptr<KernelStep>> parts, size_t state)
      : parts_(std::move(parts)), state_(state) {}

  void Run(Frame& frame) const override { Rehearse(frame); }
  bool Rehearse(Frame& frame) const override;
  Cost LastCost(Frame& frame) const override;
  void Launch(Frame& frame) const override;

 private:
  struct State;

  std::vector<std::unique_ptr<KernelStep>> parts_;
  size_t state_;
};

}  // namespace oarlock
