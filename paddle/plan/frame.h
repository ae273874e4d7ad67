#pragma once

#include "paddle/program/context.h"

namespace oarlock {

// What a step keeps between runs.
struct StepState {
  virtual ~StepState() = default;
};

// Everything that changes while a plan runs. Each run has its own.
struct Frame {
  Variable& operator[](ValueId value) const { return resources.values[value]; }
  void Release(ValueId value) const { resources.arena->Reclaim((*this)[value]); }

  void Empty(ValueId value) const {
    if ((*this)[value].IsType<Tensor>()) resources.arena->Reclaim(*(*this)[value].GetMutable<Tensor>());
  }

  void Retire(const std::vector<ValueId>& dying, const std::vector<ValueId>& emptied) const {
    for (const ValueId value : dying) Release(value);
    for (const ValueId value : emptied) Empty(value);
  }

  template <typename State>
  State& StateOf(size_t index) {
    if (!states[index]) states[index] = std::make_unique<State>();
    return static_cast<State&>(*states[index]);
  }

  // Call it between turns of a loop. It throws if the run should end.
  void Poll();

  Context::Resources resources;
  std::span<std::unique_ptr<StepState>> states;
  Memo* memos = nullptr;
  bool inspect = false;  // Each op's results are traced or checked, so each runs alone.
  // Called a few times a second while a loop runs; it throws to end the run.
  void (*poll)() = nullptr;
  int64_t next_poll = 0;
  const std::atomic<bool>* stopped = nullptr;  // Tells a thread that cannot poll to end the run.
};

}  // namespace oarlock
