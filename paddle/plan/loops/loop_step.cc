#include "paddle/plan/loops/loop_step.h"

#include "paddle/plan/loops/trace.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {

// Making a trace takes as long as some dozens of turns, so a loop earns it, over any number of runs. The wait grows
// while traces go unused, as they do when shapes never settle.
struct LoopStep::Tracing : StepState {
  static constexpr int64_t kShortestWait = 16, kLongestWait = 16384;
  static constexpr int64_t kCostOfEntry = 2, kCostOfStop = 6, kMostCredit = 32;  // In turns.

  bool Due() {
    if (++missed < wait) return false;
    wait = served > 8 * wait ? kShortestWait : std::min(4 * wait, kLongestWait);
    missed = served = 0;
    credit = kMostCredit / 2;
    return true;
  }

  // Drops a trace that keeps stopping.
  void Note(int64_t turns, bool midway) {
    served += turns;
    credit = std::min(credit + turns - (midway ? kCostOfStop : kCostOfEntry), kMostCredit);
    if (credit < 0) trace.reset();
  }

  std::unique_ptr<Trace> trace;
  int64_t wait = kShortestWait;
  int64_t missed = 0, served = 0;  // Since the last was made.
  int64_t credit = 0;
};

bool LoopStep::Enter(Frame& frame, int64_t turns) const {
  const auto& op = static_cast<const ControlFlow&>(*control_->node().op);
  return control_->With(frame, [&](Context& c) {
    control_->CheckInputs(frame, c);
    return op.Enter(c, turns);
  });
}

void LoopStep::Carry(const std::vector<Carried>& carried, const Frame& frame) {
  for (const Carried& each : carried) {
    if (each.next == each.current) continue;
    frame.Release(each.current);
    frame[each.current].MoveFrom(frame[each.next]);
  }
}

void LoopStep::RunTurns(Frame& frame, int64_t& turns) const {
  if (!node().replays || frame.inspect || !frame.resources.device->is_cpu()) return turns_->RunTurn(frame);
  auto& tracing = frame.StateOf<Tracing>(state_);
  const bool suits = tracing.trace && tracing.trace->Suits(frame);
  // A first turn may be unlike the others, and a branch has no other.
  if (!suits && (turns == 0 || !tracing.Due())) return turns_->RunTurn(frame);
  turns_->Reset(frame);
  const int64_t first = turns;
  if (suits) {
    const auto rest = std::span(turns_->body()).subspan(tracing.trace->Run(frame, turns));
    RunSteps(rest, frame);
    tracing.Note(turns - first + 1, !rest.empty());
  } else if (std::unique_ptr<Trace> trace = Trace::OfTurn(*this, frame)) {
    tracing.trace = std::move(trace);
  }
  turns_->Count(frame, turns - first + 1);
}

void LoopStep::Run(Frame& frame) const {
  const std::vector<Carried>& carried = control_->node().carried;
  for (const Handover& entry : entries_) entry.Run(frame);
  for (const Replay* replay : replays_) replay->Begin(frame);
  int64_t turns = 0;
  for (; Enter(frame, turns); ++turns) {
    RunTurns(frame, turns);
    Carry(carried, frame);
    if (turns > 0) frame.Poll();  // A branch leaves that to the loop around it.
  }
  for (const Carried& each : carried) frame[each.final].MoveFrom(frame[each.current]);
  for (const Replay* replay : replays_) replay->Reset(frame);
  if (turns == 0) return;
  for (const auto& step : turns_->body()) step->AfterLoop(frame);
}

}  // namespace oarlock
