#pragma once

#include "paddle/plan/loops/loop_step.h"

namespace oarlock {

// Independent loops. Each gets a thread if, by the run before, that should be quicker than sharing each turn's work.
class LoopsSideBySideStep final : public Step {
 public:
  LoopsSideBySideStep(std::vector<std::unique_ptr<LoopStep>> loops, size_t state)
      : loops_(std::move(loops)), state_(state) {}

  void Run(Frame& frame) const override;

 private:
  struct State;

  void RunTogether(Frame& frame, std::span<Arena> arenas) const;

  std::vector<std::unique_ptr<LoopStep>> loops_;
  size_t state_;
};

}  // namespace oarlock
