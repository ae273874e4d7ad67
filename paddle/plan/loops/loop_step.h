#pragma once

#include "paddle/plan/loops/replay.h"
#include "paddle/plan/steps/op_step.h"

namespace oarlock {

// Runs a ControlFlow op's body in the same frame, and moves the carried values from turn to turn.
class LoopStep final : public Step {
 public:
  // `replays` is empty for an inner loop. For an outermost one it has its own and those of all the loops inside it.
  LoopStep(std::unique_ptr<OpStep> control, std::vector<Handover> entries, std::unique_ptr<Replay> turns,
           std::vector<const Replay*> replays, size_t state)
      : control_(std::move(control)),
        entries_(std::move(entries)),
        turns_(std::move(turns)),
        replays_(std::move(replays)),
        state_(state) {}

  void Run(Frame& frame) const override;
  Cost LastCost(Frame& frame) const override { return turns_->LastCost(frame); }

  const Node& node() const { return control_->node(); }
  const Replay& turns() const { return *turns_; }
  bool Enter(Frame& frame, int64_t turns) const;
  static void Carry(const std::vector<Carried>& carried, const Frame& frame);

 private:
  struct Tracing;

  // Runs a turn, or with a trace many, and adds those after the first to `turns`.
  void RunTurns(Frame& frame, int64_t& turns) const;

  std::unique_ptr<OpStep> control_;
  std::vector<Handover> entries_;
  std::unique_ptr<Replay> turns_;
  std::vector<const Replay*> replays_;
  size_t state_;
};

}  // namespace oarlock
