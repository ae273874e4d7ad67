#include "paddle/plan/loop_step.h"

#include <ctime>

#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

void Poll(Frame& frame) {
  constexpr int64_t kIntervalMilliseconds = 50;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);  // The fine clock would cost as much as a small op.
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1000000;
  if (now < frame.next_poll) return;
  // The first look at the clock only starts the wait, so that short runs never poll.
  if (frame.next_poll != 0) frame.poll();
  frame.next_poll = now + kIntervalMilliseconds;
}

}  // namespace

bool LoopStep::Enter(Frame& frame, int64_t turns) const {
  control_->Run(frame);
  const auto& op = static_cast<const ControlFlow&>(*control_->node().op);
  return control_->With(frame, [&](Context& c) { return op.Enter(c, turns); });
}

void LoopStep::Run(Frame& frame) const {
  const std::vector<Carried>& carried = control_->node().carried;
  for (const Handover& entry : entries_) entry.Run(frame);
  int64_t turns = 0;
  for (; Enter(frame, turns); ++turns) {
    turns_.RunTurn(frame, turns);
    for (const Carried& each : carried) {
      if (each.next == each.current) continue;
      frame.Release(each.current);
      frame[each.current].MoveFrom(frame[each.next]);
    }
    if (frame.poll != nullptr) Poll(frame);
  }
  for (const Carried& each : carried) frame[each.final].MoveFrom(frame[each.current]);
  turns_.End(frame, turns);
  for (const auto& step : turns_.body()) step->AfterLoop(frame);
}

}  // namespace oarlock
