#include "paddle/plan/loop_step.h"

#include "paddle/program/op_kinds.h"

namespace oarlock {

bool LoopStep::Enter(Frame& frame, int64_t turns) const {
  const auto& op = static_cast<const ControlFlow&>(*control_->node().op);
  return control_->With(frame, [&](Context& c) {
    control_->CheckInputs(frame, c);
    return op.Enter(c, turns);
  });
}

void LoopStep::Run(Frame& frame) const {
  const std::vector<Carried>& carried = control_->node().carried;
  for (const Handover& entry : entries_) entry.Run(frame);
  for (const Replay* replay : replays_) replay->Begin(frame);
  int64_t turns = 0;
  for (; Enter(frame, turns); ++turns) {
    turns_->RunTurn(frame);
    for (const Carried& each : carried) {
      if (each.next == each.current) continue;
      frame.Release(each.current);
      frame[each.current].MoveFrom(frame[each.next]);
    }
    if (turns > 0) frame.Poll();  // A branch leaves that to the loop around it.
  }
  for (const Carried& each : carried) frame[each.final].MoveFrom(frame[each.current]);
  for (const Replay* replay : replays_) replay->End(frame);
  if (turns == 0) return;
  for (const auto& step : turns_->body()) step->AfterLoop(frame);
}

}  // namespace oarlock
