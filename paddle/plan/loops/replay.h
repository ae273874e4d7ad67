#pragma once

#include "paddle/plan/step.h"

namespace oarlock {

// Runs a loop's turns. Small ops spend longer on shapes and buffers than on arithmetic, so one turn is recorded, and
// while the shapes stay as they were, later turns only launch the kernels, into the buffers that they had before.
class Replay {
 public:
  // The body has one step for each node of the loop's. `varies` marks the values that belong to any loop's turn.
  Replay(const Node& loop, Steps body, const std::vector<bool>& varies, size_t state);

  const Steps& body() const { return body_; }

  // Begin and Reset bracket a run of the outermost loop, so a recording serves every run of a branch or loop inside it.
  void Begin(Frame& frame) const;
  void RunTurn(Frame& frame) const;
  // Also call it before the steps run in any other way.
  void Reset(Frame& frame) const;
  // Notes turns that ran in another way.
  void Count(Frame& frame, int64_t turns) const;
  Cost LastCost(Frame& frame) const;

 private:
  struct Record;
  struct State;

  // A value that belongs to one turn, and the step that makes it; kElsewhere if no step of this body does.
  struct Local {
    ValueId value;
    int maker;
  };
  static constexpr int kElsewhere = -1;

  struct Links {
    std::vector<Local> inputs, dying, emptied;
    std::vector<ValueId> results;
    bool carries = false;  // Some result is moved to the next turn.
  };

  void RecordTurn(Frame& frame, State& state) const;
  void RecordStep(Frame& frame, State& state, size_t index) const;
  void SkipPrivateResults(const Frame& frame, State& state) const;
  // False if some shape had changed.
  bool RepeatTurn(Frame& frame, State& state) const;
  // Releases the buffers that the steps from `first` on have kept.
  void Forget(const Frame& frame, State& state, size_t first) const;

  Steps body_;
  std::vector<Links> links_;
  size_t state_;
  bool allowed_;
};

}  // namespace oarlock
