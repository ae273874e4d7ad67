#pragma once

#include "paddle/plan/op_step.h"
#include "paddle/plan/replay.h"

namespace oarlock {

// Runs a ControlFlow op's body in the same frame, and moves the carried values from turn to turn.
class LoopStep final : public Step {
 public:
  // `replays` is empty for an inner loop. For an outermost one it has its own and those of all the loops inside it.
  LoopStep(std::unique_ptr<OpStep> control, std::vector<Handover> entries, std::unique_ptr<Replay> turns,
           std::vector<const Replay*> replays)
      : control_(std::move(control)),
        entries_(std::move(entries)),
        turns_(std::move(turns)),
        replays_(std::move(replays)) {}

  void Run(Frame& frame) const override;
  Cost LastCost(Frame& frame) const override { return turns_->LastCost(frame); }

 private:
  bool Enter(Frame& frame, int64_t turns) const;

  std::unique_ptr<OpStep> control_;
  std::vector<Handover> entries_;
  std::unique_ptr<Replay> turns_;
  std::vector<const Replay*> replays_;
};

}  // namespace oarlock
