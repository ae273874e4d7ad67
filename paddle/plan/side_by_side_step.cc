#include "paddle/plan/side_by_side_step.h"

#include "paddle/device/threads.h"

namespace oarlock {

struct SideBySideStep::State : StepState {
  int threads = 1;
};

int SideBySideStep::ThreadsToUse(Frame& frame, int available) const {
  const auto threads = static_cast<size_t>(std::min<int64_t>(available, std::ssize(parts_)));
  int64_t in_turn = 0;
  int64_t busiest = 0;
  for (size_t thread = 0; thread < threads; ++thread) {
    int64_t own = 0;
    for (size_t i = thread; i < parts_.size(); i += threads) {
      const Work work = parts_[i]->Estimate(frame);
      own += work.cycles;
      in_turn += work.cycles / ThreadsFor(work.cycles, work.parts);
    }
    busiest = std::max(busiest, own);
  }
  // A near tie goes to side by side, where each core keeps its own weights in cache and waits for the others once.
  return busiest >= kCyclesPerThread / 4 && busiest <= in_turn + in_turn / 8 ? static_cast<int>(threads) : 1;
}

bool SideBySideStep::Rehearse(Frame& frame) const {
  const int available = frame.inspect ? 1 : MaxThreads();
  bool repeats = true;
  for (const auto& part : parts_) repeats &= available == 1 ? part->Rehearse(frame) : part->Prepare(frame);
  frame.StateOf<State>(state_).threads = available == 1 ? 1 : ThreadsToUse(frame, available);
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
