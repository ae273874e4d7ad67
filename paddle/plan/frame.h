#pragma once

#include <chrono>

#include "paddle/program/context.h"

namespace oarlock {

// Everything that changes while a plan runs. Each running thread has its own.
struct Frame {
  Variable& operator[](ValueId value) const { return resources.values[value]; }
  void Release(ValueId value) const { resources.arena->Reclaim((*this)[value]); }

  void Empty(ValueId value) const {
    if ((*this)[value].IsType<Tensor>()) resources.arena->Reclaim(*(*this)[value].GetMutable<Tensor>());
  }

  Context::Resources resources;
  Memo* memos = nullptr;
  bool inspect = false;  // Each op's results are traced or checked, so each runs alone.
  // Called a few times a second while a loop runs; it throws to end the run.
  void (*poll)() = nullptr;
  std::chrono::steady_clock::time_point next_poll;
};

}  // namespace oarlock
