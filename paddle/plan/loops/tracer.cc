// Makes a Trace. Each step is recorded if it can be, and called otherwise. Then it runs as usual, which gives the
// shapes that only elements tell.
#include <iostream>
#include <unordered_set>

#include "paddle/core/convert.h"
#include "paddle/core/flags.h"
#include "paddle/plan/loops/loop_step.h"
#include "paddle/plan/loops/step_recorder.h"
#include "paddle/plan/loops/trace.h"

namespace oarlock {

using cpu::Need;
using cpu::Tape;

class Trace::Tracer {
 public:
  Tracer(Trace& trace, const LoopStep& loop, Frame& frame)
      : trace_(trace), tape_(trace.tape_), loop_(loop), frame_(frame), recorder_(tape_, trace.sources_, frame) {}

  bool Run() {
    const Node& node = loop_.node();
    const Steps& body = loop_.turns().body();
    trace_.steps_ = static_cast<int>(body.size());
    for (const Carried& carried : node.carried) {
      const size_t bytes = HeldBytes(frame_[carried.current]);
      framed_.insert(carried.current);
      if (carried.next == carried.current || bytes == 0 || bytes > kLargestCarried) continue;
      if (!recorder_.Try([&] { recorder_.Settle(carried.current, recorder_.Like(frame_[carried.current])); })) continue;
      framed_.erase(carried.current);
      trace_.carried_.push_back(SlotOf(carried.current));
      Begins(carried.current, 0);
    }
    const Tape::Mark start = tape_.mark();
    for (int i = 0; i < trace_.steps_; ++i) {
      tape_.SetLabel(i);
      AddStep(node.body[i], *body[i], i);
      RunSteps(std::span(body).subspan(i, 1), frame_);
    }
    tape_.SetLabel(trace_.steps_);
    if (!recorder_.Try([&] { AddEndOfTurn(node); }) || kGainOfStep * recorder_.counts().steps <= transfers_)
      return false;
    tape_.AddRepeat(start);
    tape_.Finish();
    if (GetFlag("print_plans").text == "true") {
      std::cerr << Join({"trace of ", node.op->type(), ": ", tape_.mark().instructions, " instructions, ",
                         recorder_.counts().jumps, " branches and loops, ", called_, " steps called\n"});
    }
    return true;
  }

 private:
  // A larger carried value stays in the frame, where a step such as a gradient's sum can update it in place.
  static constexpr size_t kLargestCarried = 2048;
  static constexpr int kGainOfStep = 2;

  // Between the tape and the frame, in the unit of kGainOfStep.
  int CostOfTransfer(ValueId value) { return 1 + static_cast<int>(HeldBytes(recorder_.HomeOf(value).view) / 2048); }

  Slot SlotOf(ValueId value) {
    const Home& home = recorder_.HomeOf(value);
    return {Form(value, home.view), home.IsNothing() ? nullptr : home.tensor().raw(), HeldBytes(home.view),
            reinterpret_cast<const uint8_t*>(home.defined)};
  }

  void Begins(ValueId value, int step) {
    if (recorder_.HomeOf(value).IsNothing()) return;
    lives_[value] = trace_.lives_.size();
    trace_.lives_.push_back({SlotOf(value), step, trace_.steps_});
  }

  bool CanLoad(ValueId value) const {
    return !framed_.contains(value) || (HasForm(frame_[value]) && HeldBytes(frame_[value]) <= Tape::kLargestBuffer);
  }

  void Load(ValueId value) {
    if (!framed_.contains(value) || recorder_.HasHome(value)) return;
    Need(CanLoad(value));
    recorder_.Settle(value, recorder_.Like(frame_[value]));
    tape_.AddCall([&trace = trace_, slot = SlotOf(value)] { return slot.Load(*trace.frame_); });
    transfers_ += CostOfTransfer(value);
  }

  // Notes that the value goes to the frame, if it is only on the tape.
  void Store(ValueId value, std::vector<Slot>& stored) {
    if (!lives_.contains(value) || !framed_.insert(value).second) return;
    stored.push_back(SlotOf(value));
    transfers_ += CostOfTransfer(value);
  }

  std::vector<ValueId> Framed(std::vector<ValueId> values) const {
    std::erase_if(values, [&](ValueId value) { return !framed_.contains(value); });
    return values;
  }

  void AddStep(const Node& node, const Step& step, int index) {
    bool traced = StepRecorder::IsPure(node);
    ForEachUse(node, [&](ValueId value) { traced &= CanLoad(value); });
    // What one side of a called branch has written is there in some turns only.
    for (const Carried& carried : node.carried) traced &= !unsteady_.contains(carried.initial);
    const int transfers = transfers_;
    traced = traced && recorder_.Try([&] {
      ForEachUse(node, [&](ValueId value) { Load(value); });
      recorder_.Record(node, step);
    });
    if (traced) {
      AddRetirement(step);
    } else if (transfers_ = transfers; !AddEntry(node, step)) {
      AddCall(node, step);
    }
    ForEachResult(node, [&](ValueId value) {
      if (traced) return Begins(value, index + 1);
      framed_.insert(value);
      if (node.kind == Node::kControlFlow) unsteady_.insert(value);
    });
    for (const ValueId value : step.dying) {
      if (const auto life = lives_.find(value); life != lives_.end()) trace_.lives_[life->second].last = index;
    }
  }

  void AddRetirement(const Step& step) {
    const std::vector<ValueId> dying = Framed(step.dying);
    const std::vector<ValueId> emptied = Framed(step.emptied);
    if (dying.empty() && emptied.empty()) return;
    tape_.AddCall([=, &trace = trace_] { return trace.frame_->Retire(dying, emptied), true; });
  }

  // A loop that gathers its results writes each straight from the tape to the end of an array.
  bool AddEntry(const Node& node, const Step& step) {
    if (dynamic_cast<const EntryWriter*>(node.op.get()) == nullptr) return false;
    const auto is_taped = [&](ValueId value) { return lives_.contains(value) && !framed_.contains(value); };
    const ValueId array = node.inputs[2];
    if (!is_taped(node.inputs[0]) || !is_taped(node.inputs[1]) || node.inputs[0] == node.inputs[1]) return false;
    const Slot entry = SlotOf(node.inputs[0]);
    const Slot index = SlotOf(node.inputs[1]);
    if (index.form.model.type() != DType::INT64 || index.bytes != sizeof(int64_t) || index.defined != nullptr ||
        !entry.form.filled || Framed(step.dying) != std::vector{array} || !Framed(step.emptied).empty() ||
        std::ranges::count(step.dying, node.outputs[0]) > 0) {
      return false;
    }
    tape_.AddCall([=, written = node.outputs[0], &step, &trace = trace_] {
      Frame& frame = *trace.frame_;
      const bool appends = frame[array].IsType<TensorArray>() && entry.IsDefined() &&
                           *static_cast<const int64_t*>(index.data) == std::ssize(frame[array].Get<TensorArray>());
      if (appends) {
        frame[written].MoveFrom(frame[array]);
        entry.CopyTo(frame[written].GetMutable<TensorArray>()->emplace_back(), *frame.resources.arena);
        return true;
      }
      for (const Slot* slot : {&entry, &index}) slot->Store(frame);
      step.Run(frame);
      for (const ValueId value : {entry.form.value, index.form.value, array}) frame.Release(value);
      return true;
    });
    return true;
  }

  void AddCall(const Node& node, const Step& step) {
    std::vector<Slot> stored;
    ForEachUse(node, [&](ValueId value) { Store(value, stored); });
    tape_.AddCall([stored, &step, &trace = trace_] {
      Frame& frame = *trace.frame_;
      for (const Slot& slot : stored) slot.Store(frame);
      step.Run(frame);
      frame.Retire(step.dying, step.emptied);
      return true;
    });
    ++called_;
  }

  void AddEndOfTurn(const Node& node) {
    std::vector<Carried> taped, moved;
    std::vector<ValueId> loaded;
    std::vector<Slot> stored;
    ValueId condition = node.inputs[0];
    const bool by_truth = RuleOf(node) == Conditioned::kWhileTrue;
    for (const Carried& carried : node.carried) {
      Need(by_truth || std::ranges::count(node.inputs, carried.current) == 0);
      if (carried.current == node.inputs[0]) condition = carried.next;
      if (!lives_.contains(carried.current)) {
        Store(carried.next, stored);
        if (carried.next != carried.current) moved.push_back(carried);
        continue;
      }
      Load(carried.next);
      taped.push_back(carried);
      loaded.push_back(carried.next);
    }
    if (by_truth) {
      Load(condition);
      tape_.AddRequirement(recorder_.Truth(condition));
    } else {
      tape_.AddCall([&loop = loop_, &trace = trace_] { return loop.Enter(*trace.frame_, *trace.turns_ + 1); });
    }
    const std::vector<Home> nexts = recorder_.Nexts(taped);
    if (loaded = Framed(loaded); !loaded.empty() || !moved.empty()) {
      tape_.AddCall([=, &trace = trace_] {
        const Frame& frame = *trace.frame_;
        for (const Slot& slot : stored) slot.Store(frame);
        for (const ValueId value : loaded) frame.Release(value);
        LoopStep::Carry(moved, frame);
        return true;
      });
    }
    for (size_t i = 0; i < taped.size(); ++i) recorder_.Copy(nexts[i], recorder_.HomeOf(taped[i].current));
  }

  Trace& trace_;
  Tape& tape_;
  const LoopStep& loop_;
  Frame& frame_;
  StepRecorder recorder_;
  std::unordered_map<ValueId, size_t> lives_;  // Of the body's own values that begin on the tape.
  std::unordered_set<ValueId> framed_;         // The body's own values that are in the frame by now.
  std::unordered_set<ValueId> unsteady_;
  int transfers_ = 0;  // Their cost.
  int called_ = 0;
};

std::unique_ptr<Trace> Trace::OfTurn(const LoopStep& loop, Frame& frame) {
  auto trace = std::make_unique<Trace>();
  if (!Tracer(*trace, loop, frame).Run()) trace.reset();
  return trace;
}

}  // namespace oarlock
