// Makes a Trace. Each step first runs on a device that only records, with stand-ins for its inputs, so both sides of a
// branch are traced whichever this turn takes. Then it runs as usual, which gives the shapes that only elements tell.
#include <iostream>
#include <unordered_map>
#include <unordered_set>

#include "paddle/core/flags.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/tape_recorder.h"
#include "paddle/plan/loop_step.h"
#include "paddle/plan/trace.h"
#include "paddle/program/steering.h"

namespace oarlock {
namespace {

using cpu::Tape;
using cpu::Unrecordable;

// A larger carried value stays in the frame, where a step such as a gradient's sum can update it in place.
constexpr size_t kLargestCarried = 2048;

void Need(bool condition) {
  if (!condition) throw Unrecordable();
}

size_t HeldBytes(const Variable& variable) {
  return variable.IsType<Tensor>() && variable.Get<Tensor>().IsInitialized() ? Bytes(variable.Get<Tensor>()) : 0;
}

bool HasForm(const Variable& variable) { return variable.IsType<Tensor>() || !variable.IsInitialized(); }

Conditioned::Rule RuleOf(const Node& loop) {
  const auto* op = dynamic_cast<const Conditioned*>(loop.op.get());
  return op != nullptr ? op->rule() : Conditioned::kOther;
}

// Whether all that the step does is to hand the device work that its inputs' forms decide.
bool IsPure(const Node& node) {
  switch (node.kind) {
    case Node::kOp: return !node.op->Has(kRandom) && !node.op->Has(kStateful);
    case Node::kControlFlow:
      if (RuleOf(node) == Conditioned::kOther) return false;
      [[fallthrough]];
    case Node::kProductSum:
    case Node::kSideBySide:
    case Node::kChain:
    case Node::kPartialProduct:
    case Node::kAssembledProduct:
    case Node::kWeightedSum: return std::ranges::all_of(node.body, IsPure);
    default: return false;
  }
}

}  // namespace

class Trace::Tracer {
 public:
  Tracer(Trace& trace, const LoopStep& loop, Frame& frame)
      : trace_(trace), tape_(trace.tape_), loop_(loop), frame_(frame), recorder_(tape_), arena_(tape_) {}

  bool Run() {
    const Node& node = loop_.node();
    const Steps& body = loop_.turns().body();
    trace_.steps_ = static_cast<int>(body.size());
    for (const Carried& carried : node.carried) {
      const size_t bytes = HeldBytes(frame_[carried.current]);
      framed_.insert(carried.current);
      if (carried.next == carried.current || bytes == 0 || bytes > kLargestCarried) continue;
      if (!Try([&] { Settle(carried.current, Like(frame_[carried.current])); })) continue;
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
    if (!Try([&] { AddEndOfTurn(node); }) || traced_ <= transfers_ / 2) return false;
    tape_.AddRepeat(start);
    tape_.Finish();
    if (GetFlag("print_plans").text == "true") {
      std::cerr << Join({"trace of ", node.op->type(), ": ", tape_.mark().instructions, " instructions, ", jumps_,
                         " branches and loops, ", called_, " steps called\n"});
    }
    return true;
  }

 private:
  // What stands for a value while the tape is made.
  struct Home {
    bool IsNothing() const { return !view.IsInitialized(); }
    const Tensor& tensor() const { return view.Get<Tensor>(); }

    Variable view;
    const bool* defined = nullptr;  // Null if that does not depend on a branch.
  };

  // Leaves everything as it was if the action cannot be recorded. An error in a shape is left for the step to report.
  template <typename Action>
  bool Try(const Action& action) {
    const Tape::Mark mark = tape_.mark();
    const auto counts = std::tuple(traced_, transfers_, jumps_);
    settled_.clear();
    try {
      action();
      return true;
    } catch (const Unrecordable&) {   // NOLINT(bugprone-empty-catch)
    } catch (const EnforceNotMet&) {  // NOLINT(bugprone-empty-catch)
    }
    tape_.Rewind(mark);
    trace_.sources_.erase(trace_.sources_.begin() + static_cast<int64_t>(mark.sources), trace_.sources_.end());
    for (const ValueId value : settled_) homes_.erase(value);
    std::tie(traced_, transfers_, jumps_) = counts;
    return false;
  }

  Home& Settle(ValueId value, Home home) {
    settled_.push_back(value);
    return homes_[value] = std::move(home);
  }

  Home Like(const Variable& variable) {
    Home home;
    if (variable.IsInitialized()) Form(kNoValue, variable).Make(home.view, arena_);
    return home;
  }

  bool* NewFlag(bool value) { return new (tape_.Allocate(1)) bool(value); }

  // A value without a home is from outside the loop.
  Home& HomeOf(ValueId value) {
    if (const auto found = homes_.find(value); found != homes_.end()) return found->second;
    if (value == kNoValue) return Settle(value, {});
    const Variable& outer = frame_[value];
    Need(HasForm(outer));
    trace_.sources_.emplace_back(value, outer);
    const Tensor view = tape_.AddSource(outer.IsInitialized() ? outer.Get<Tensor>() : Tensor());
    Home& home = Settle(value, {});
    if (outer.IsInitialized()) *home.view.GetMutable<Tensor>() = view;
    return home;
  }

  // The tape stops if a branch has left it as nothing.
  const Home& Defined(ValueId value) {
    const Home& home = HomeOf(value);
    if (home.defined != nullptr) tape_.AddRequirement(home.defined);
    return home;
  }

  const bool* Truth(ValueId value) {
    const Home& home = Defined(value);
    Need(TypeOf(home.view) == DType::BOOL && HeldBytes(home.view) == 1);
    return static_cast<const bool*>(home.tensor().raw());
  }

  // `to` has a buffer to itself.
  void Copy(const Home& from, const Home& to) {
    Need(Form(kNoValue, to.view).Describes(from.view));
    const auto bytes = static_cast<int64_t>(HeldBytes(to.view));
    if (bytes == 0) return;
    // Vectors are stored whole, since a load waits long for a store of another size.
    const bool whole = bytes > int64_t{sizeof(int64_t)} && tape_.Owns(from.tensor().raw());
    tape_.AddCopy(from.tensor().raw(), to.tensor().raw(), whole ? cpu::RoundUp(bytes, Tape::kAlignment) : bytes);
  }

  Home Copied(const Home& from) {
    Home to = Like(from.view);
    Copy(from, to);
    to.defined = from.defined;
    return to;
  }

  Slot SlotOf(ValueId value) const {
    const Home& home = homes_.at(value);
    return {Form(value, home.view), home.IsNothing() ? nullptr : home.tensor().raw(), HeldBytes(home.view),
            reinterpret_cast<const uint8_t*>(home.defined)};
  }

  void Begins(ValueId value, int step) {
    if (homes_.at(value).IsNothing()) return;
    lives_[value] = trace_.lives_.size();
    trace_.lives_.push_back({SlotOf(value), step, trace_.steps_});
  }

  bool CanLoad(ValueId value) const {
    return !framed_.contains(value) || (HasForm(frame_[value]) && HeldBytes(frame_[value]) <= Tape::kLargestBuffer);
  }

  void Load(ValueId value) {
    if (!framed_.contains(value) || homes_.contains(value)) return;
    Need(CanLoad(value));
    Settle(value, Like(frame_[value]));
    tape_.AddCall([&trace = trace_, slot = SlotOf(value)] { return slot.Load(*trace.frame_); });
    ++transfers_;
  }

  // Notes that the value goes to the frame, if it is only on the tape.
  void Store(ValueId value, std::vector<Slot>& stored) {
    if (!lives_.contains(value) || !framed_.insert(value).second) return;
    stored.push_back(SlotOf(value));
    ++transfers_;
  }

  std::vector<ValueId> Framed(std::vector<ValueId> values) const {
    std::erase_if(values, [&](ValueId value) { return !framed_.contains(value); });
    return values;
  }

  void AddStep(const Node& node, const Step& step, int index) {
    bool traced = IsPure(node);
    ForEachUse(node, [&](ValueId value) { traced &= CanLoad(value); });
    // What one side of a called branch has written is there in some turns only.
    for (const Carried& carried : node.carried) traced &= !unsteady_.contains(carried.initial);
    traced = traced && Try([&] {
               ForEachUse(node, [&](ValueId value) { Load(value); });
               Record(node, step);
             });
    traced ? AddRetirement(step) : AddCall(node, step);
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
      tape_.AddRequirement(Truth(condition));
    } else {
      tape_.AddCall([&loop = loop_, &trace = trace_] { return loop.Enter(*trace.frame_, *trace.turns_ + 1); });
    }
    const std::vector<Home> nexts = Nexts(taped);
    if (loaded = Framed(loaded); !loaded.empty() || !moved.empty()) {
      tape_.AddCall([=, &trace = trace_] {
        const Frame& frame = *trace.frame_;
        for (const Slot& slot : stored) slot.Store(frame);
        for (const ValueId value : loaded) frame.Release(value);
        LoopStep::Carry(moved, frame);
        return true;
      });
    }
    for (size_t i = 0; i < taped.size(); ++i) Copy(nexts[i], homes_.at(taped[i].current));
  }

  // One that is a view of a current value is copied, since those are about to be overwritten.
  std::vector<Home> Nexts(const std::vector<Carried>& carried) {
    std::unordered_set<const Storage*> currents;
    for (const Carried& each : carried) currents.insert(homes_.at(each.current).tensor().storage());
    std::vector<Home> nexts;
    for (const Carried& each : carried) {
      const Home& next = Defined(each.next);
      nexts.push_back(currents.contains(next.tensor().storage()) ? Copied(next) : next);
    }
    return nexts;
  }

  void Record(const Node& node, const Step& step) {
    ++traced_;
    if (node.kind != Node::kControlFlow) {
      const auto* selector = dynamic_cast<const Selector*>(node.op.get());
      return selector != nullptr ? RecordSelection(node, *selector) : RecordWork(node, step);
    }
    ++jumps_;
    const auto& inner = static_cast<const LoopStep&>(step);
    inner.turns().Reset(frame_);
    RuleOf(node) == Conditioned::kWhileTrue ? RecordLoop(inner) : RecordBranch(inner);
  }

  void RecordBody(const LoopStep& inner) {
    const Steps& body = inner.turns().body();
    for (size_t i = 0; i < body.size(); ++i) Record(inner.node().body[i], *body[i]);
  }

  void RecordWork(const Node& node, const Step& step) {
    // Its parts may each have a thread.
    Need(node.kind != Node::kSideBySide || step.LastCost(frame_).alone < kCyclesPerThread);
    std::vector<ValueId> results;
    ForEachResult(node, [&](ValueId value) { results.push_back(value); });
    StandIns stand_ins(frame_);
    ForEachUse(node, [&](ValueId value) {
      if (std::ranges::count(results, value) == 0 && !stand_ins.Has(value)) stand_ins.Put(value, Defined(value).view);
    });
    for (const ValueId value : results) stand_ins.Put(value, {});
    Frame recording = frame_;
    recording.resources.device = &recorder_;
    recording.resources.arena = &arena_;
    const ThreadLimit alone(1);
    step.Run(recording);
    arena_.Clear();
    for (const ValueId value : results) {
      Need(HasForm(frame_[value]));
      Home home{frame_[value]};
      const bool outside =
          home.view.IsInitialized() && home.tensor().IsInitialized() && !tape_.Owns(home.tensor().raw());
      Settle(value, outside ? Copied(home) : home);
    }
  }

  void RecordLoop(const LoopStep& inner) {
    const Node& node = inner.node();
    for (const Carried& carried : node.carried) {
      const Home& initial = Defined(carried.initial);
      Need(!initial.IsNothing());
      Settle(carried.current, Copied({initial.view}));
    }
    const Tape::Mark start = tape_.mark();
    const size_t leave = tape_.AddJumpUnless(Truth(node.inputs[0]));
    RecordBody(inner);
    const std::vector<Home> nexts = Nexts(node.carried);
    for (size_t i = 0; i < nexts.size(); ++i) {
      const Home& current = homes_.at(node.carried[i].current);
      Copy(nexts[i], current);
      Settle(node.carried[i].final, current);
    }
    tape_.AddRepeat(start);
    tape_.Land(leave);
  }

  // One of the ways by which a value gets its elements.
  void Arrive(const Home& from, const Home& to) {
    if (!from.IsNothing()) Copy(from, to);
    if (to.defined == nullptr) return;
    const bool* flag = from.defined != nullptr ? from.defined : NewFlag(!from.IsNothing());
    tape_.AddCopy(flag, const_cast<bool*>(to.defined), 1);
  }

  void RecordBranch(const LoopStep& inner) {
    const Node& node = inner.node();
    for (const Carried& carried : node.carried) Settle(carried.current, HomeOf(carried.initial));
    const bool* truth = Truth(node.inputs[0]);
    const size_t otherwise = tape_.AddJumpUnless(truth);
    const int64_t body_begins = tape_.PlaceOf(tape_.Allocate(1));
    RecordBody(inner);
    // The result stays where the body made it, so only the way around the body copies.
    std::unordered_set<const Storage*> taken;
    std::vector<const Carried*> merged;
    for (const Carried& carried : node.carried) {
      const Home& initial = HomeOf(carried.initial);
      const Home& next = HomeOf(carried.next);
      if (next.IsNothing()) Need(initial.IsNothing());
      const Storage* storage = next.IsNothing() ? nullptr : next.tensor().storage();
      const bool stays = storage != nullptr && tape_.PlaceOf(storage->data()) > body_begins &&
                         storage->data() == next.tensor().raw() && taken.insert(storage).second;
      Home& final = Settle(carried.final, stays ? Home{next.view} : Like(next.view));
      if (final.IsNothing()) continue;
      const bool only_here = initial.IsNothing() && next.defined == nullptr && tape_.Owns(truth);
      if (!only_here && (initial.IsNothing() || initial.defined != nullptr || next.defined != nullptr)) {
        final.defined = NewFlag(false);
      }
      Arrive(next, final);
      only_here ? void(final.defined = truth) : merged.push_back(&carried);
    }
    const size_t end = merged.empty() ? otherwise : tape_.AddJumpUnless(nullptr);
    tape_.Land(otherwise);
    for (const Carried* carried : merged) Arrive(HomeOf(carried->initial), HomeOf(carried->final));
    tape_.Land(end);
  }

  void RecordSelection(const Node& node, const Selector& selector) {
    const Home& number = Defined(node.inputs[selector.Number().first]);
    Need(Contains(kIndices, TypeOf(number.view)) && number.tensor().numel() == 1);
    std::vector<size_t> ends;
    Home result;
    for (int i = 0; i < selector.Options().count; ++i) {
      const Expression is_this = Equal(Term::Input(0), i);
      Tensor chosen;
      chosen.Resize(number.tensor().dims()).set_type(DType::BOOL);
      arena_.Allocate(chosen);
      const Map::Input input{&number.tensor()};
      recorder_.Run(Map{&is_this, DType::INT64, {&input, 1}, std::array{&chosen}});
      const size_t other = tape_.AddJumpUnless(static_cast<const bool*>(chosen.raw()));
      const Home& option = Defined(node.inputs[selector.Options().first + i]);
      if (i == 0) result = Like(option.view);
      Copy(option, result);
      ends.push_back(tape_.AddJumpUnless(nullptr));
      tape_.Land(other);
    }
    tape_.AddRequirement(nullptr);
    for (const size_t end : ends) tape_.Land(end);
    Settle(node.outputs[0], result);
  }

  // Takes values out of the frame while it lives, and puts others there.
  class StandIns {
   public:
    explicit StandIns(const Frame& frame) : frame_(frame) {}
    StandIns(const StandIns&) = delete;
    StandIns& operator=(const StandIns&) = delete;
    ~StandIns() {
      for (auto& [value, variable] : saved_) {
        frame_[value].Clear();
        frame_[value].MoveFrom(variable);
      }
    }

    bool Has(ValueId value) const { return saved_.contains(value); }
    void Put(ValueId value, const Variable& stand_in) {
      saved_[value].MoveFrom(frame_[value]);
      frame_[value] = stand_in;
    }

   private:
    const Frame& frame_;
    std::unordered_map<ValueId, Variable> saved_;
  };

  Trace& trace_;
  Tape& tape_;
  const LoopStep& loop_;
  Frame& frame_;
  cpu::TapeRecorder recorder_;
  Arena arena_;
  std::unordered_map<ValueId, Home> homes_;
  std::vector<ValueId> settled_;               // Since Try began.
  std::unordered_map<ValueId, size_t> lives_;  // Of the body's own values that begin on the tape.
  std::unordered_set<ValueId> framed_;         // The body's own values that are in the frame by now.
  std::unordered_set<ValueId> unsteady_;
  int traced_ = 0, transfers_ = 0, jumps_ = 0, called_ = 0;
};

std::unique_ptr<Trace> Trace::OfTurn(const LoopStep& loop, Frame& frame) {
  auto trace = std::make_unique<Trace>();
  if (!Tracer(*trace, loop, frame).Run()) trace.reset();
  return trace;
}

}  // namespace oarlock
