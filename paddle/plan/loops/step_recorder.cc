#include "paddle/plan/loops/step_recorder.h"

#include <cstring>
#include <unordered_set>

#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/tapes/recorder.h"
#include "paddle/device/cpu/tapes/window.h"
#include "paddle/plan/loops/loop_step.h"

namespace oarlock {

using cpu::Need;
using cpu::Tape;

Conditioned::Rule RuleOf(const Node& loop) {
  const auto* op = dynamic_cast<const Conditioned*>(loop.op.get());
  return op != nullptr ? op->rule() : Conditioned::kOther;
}

bool StepRecorder::IsPure(const Node& node) {
  if (node.pending != kNoValue) return false;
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

bool StepRecorder::Try(const std::function<void()>& action) {
  const Tape::Mark mark = tape_.mark();
  const Counts counts = counts_;
  settled_.clear();
  try {
    action();
    return true;
  } catch (const cpu::Unrecordable&) {  // NOLINT(bugprone-empty-catch)
  } catch (const EnforceNotMet&) {      // NOLINT(bugprone-empty-catch): the step itself will report it.
  }
  tape_.Rewind(mark);
  sources_.erase(sources_.begin() + static_cast<int64_t>(mark.sources), sources_.end());
  for (const ValueId value : settled_) homes_.erase(value);
  counts_ = counts;
  return false;
}

Home& StepRecorder::Settle(ValueId value, Home home) {
  settled_.push_back(value);
  return homes_[value] = std::move(home);
}

Home StepRecorder::Like(const Variable& variable) {
  Home home;
  if (variable.IsInitialized()) Form(kNoValue, variable).Make(*home.view.GetMutable<Tensor>(), arena_);
  return home;
}

bool* StepRecorder::NewFlag(bool value) { return new (tape_.Allocate(1)) bool(value); }

Home& StepRecorder::HomeOf(ValueId value) {
  if (const auto found = homes_.find(value); found != homes_.end()) return found->second;
  if (value == kNoValue) return Settle(value, {});
  const Variable& outer = frame_[value];
  Need(HasForm(outer));
  sources_.emplace_back(value, outer);
  const Tensor view = tape_.AddSource(outer.IsInitialized() ? outer.Get<Tensor>() : Tensor());
  Home& home = Settle(value, {.steady = true});
  if (outer.IsInitialized()) *home.view.GetMutable<Tensor>() = view;
  return home;
}

const Home& StepRecorder::Defined(ValueId value) {
  const Home& home = HomeOf(value);
  if (home.defined != nullptr) tape_.AddRequirement(home.defined);
  return home;
}

const bool* StepRecorder::Truth(ValueId value) {
  const Home& home = Defined(value);
  Need(TypeOf(home.view) == DType::BOOL && HeldBytes(home.view) == 1);
  return static_cast<const bool*>(home.tensor().raw());
}

void StepRecorder::Copy(const Home& from, const Home& to) {
  Need(Form(kNoValue, to.view).Describes(from.view));
  const auto bytes = static_cast<int64_t>(HeldBytes(to.view));
  if (bytes == 0) return;
  // Vectors are stored whole, since a load waits long for a store of another size.
  const bool whole = bytes > int64_t{sizeof(int64_t)} && tape_.Owns(from.tensor().raw());
  tape_.AddCopy(from.tensor().raw(), to.tensor().raw(), whole ? cpu::RoundUp(bytes, Tape::kAlignment) : bytes);
}

Home StepRecorder::Copied(const Home& from) {
  Home to = Like(from.view);
  Copy(from, to);
  to.defined = from.defined;
  return to;
}

Home StepRecorder::Owned(const Home& home) {
  const bool outside = !home.IsNothing() && home.tensor().IsInitialized() && !tape_.Owns(home.tensor().raw());
  return outside ? Copied(home) : home;
}

std::vector<Home> StepRecorder::Nexts(const std::vector<Carried>& carried) {
  std::unordered_set<const Storage*> currents;
  for (const Carried& each : carried) currents.insert(homes_.at(each.current).tensor().storage());
  std::vector<Home> nexts;
  for (const Carried& each : carried) {
    const Home& next = Defined(each.next);
    nexts.push_back(currents.contains(next.tensor().storage()) ? Copied(next) : next);
  }
  return nexts;
}

void StepRecorder::Record(const Node& node, const Step& step) {
  ++counts_.steps;
  if (const auto* selector = dynamic_cast<const Selector*>(node.op.get())) return RecordSelection(node, *selector);
  if (const auto* windowed = dynamic_cast<const Windowed*>(node.op.get())) {
    if (const std::optional<int> axis = windowed->WindowAxis()) return RecordWindow(node, step, *axis);
  }
  if (node.kind != Node::kControlFlow) return RecordWork(node, step);
  ++counts_.jumps;
  const auto& inner = static_cast<const LoopStep&>(step);
  inner.turns().Reset(frame_);
  RuleOf(node) == Conditioned::kWhileTrue ? RecordLoop(inner) : RecordBranch(inner);
}

void StepRecorder::RecordBody(const LoopStep& inner) {
  const Steps& body = inner.turns().body();
  for (size_t i = 0; i < body.size(); ++i) Record(inner.node().body[i], *body[i]);
}

void StepRecorder::RecordWork(const Node& node, const Step& step, const Givens& givens) {
  // Its parts may each have a thread.
  Need(node.kind != Node::kSideBySide || step.LastCost(frame_).alone < kCyclesPerThread);
  std::vector<ValueId> inputs, results;
  ForEachResult(node, [&](ValueId value) { StandIn(results.emplace_back(value)).Clear(); });
  const auto is_input = [&](ValueId value) { return std::ranges::count(results, value) == 0; };
  ForEachUse(node, [&](ValueId value) {
    if (!is_input(value) || std::ranges::count(inputs, value) > 0) return;
    StandIn(inputs.emplace_back(value)) = givens.contains(value) ? givens.at(value) : Defined(value).view;
  });
  bool steady = true;
  ForEachUse(
      node, [&](ValueId value) { steady &= !is_input(value) || HomeOf(value).steady; }, kElementsOnly);
  cpu::TapeRecorder recorder(tape_, [&](const Tensor& tensor) -> const Tensor& {
    const auto input = std::ranges::find_if(inputs, [&](ValueId value) {
      return stand_ins_[value].IsType<Tensor>() && &stand_ins_[value].Get<Tensor>() == &tensor;
    });
    Need(input != inputs.end());
    return givens.contains(*input) ? tensor : Assumed(*input);
  });
  Frame recording = frame_;
  recording.resources = {stand_ins_.data(), &recorder, &arena_};
  const ThreadLimit alone(1);
  step.Run(recording);
  arena_.Clear();
  for (const ValueId value : results) {
    Need(HasForm(stand_ins_[value]));
    Settle(value, Owned({stand_ins_[value]})).steady = steady;
  }
}

Variable& StepRecorder::StandIn(ValueId value) {
  if (value >= std::ssize(stand_ins_)) stand_ins_.resize(value + 1);
  return stand_ins_[value];
}

// Integers such as sizes, which a step reads on the host. The tape stops if they are ever other than in this turn.
const Tensor& StepRecorder::Assumed(ValueId value) {
  constexpr size_t kLargestAssumed = 128;
  const Home& home = HomeOf(value);
  const Variable& real = frame_[value];
  const size_t bytes = HeldBytes(real);
  Need(home.steady && Contains(kIndices, TypeOf(real)) && bytes > 0 && bytes <= kLargestAssumed);
  const void* wanted = std::memcpy(tape_.Allocate(bytes), real.Get<Tensor>().raw(), bytes);
  tape_.AddCall([=, found = Owned(home).tensor().raw()] { return std::memcmp(found, wanted, bytes) == 0; });
  return real.Get<Tensor>();
}

// The tape copies the window, which must keep its length, and the op is recorded as it takes all of that copy.
void StepRecorder::RecordWindow(const Node& node, const Step& step, int axis) {
  const Tensor& whole = Defined(node.inputs[0]).tensor();
  const ValueId bounds[] = {node.inputs[1], node.inputs[2]};
  Need(whole.IsInitialized() && whole.NumLevels() == 0 && node.inputs[0] != bounds[0] && node.inputs[0] != bounds[1]);
  axis = CheckedAxis(axis, whole.dims().size());
  cpu::Window window{.lines = Lines::Along(whole.dims(), axis), .length = 1};
  for (int i = 0; i < 2; ++i) {
    const Home& bound = Defined(bounds[i]);
    Need(Contains(kIndices, TypeOf(bound.view)) && bound.tensor().numel() == 1);
    window.bounds[i] = tape_.KeepView(&bound.tensor());
  }
  if (HeldBytes(frame_[bounds[0]]) > 0 && HeldBytes(frame_[bounds[1]]) > 0) {
    Need(!__builtin_sub_overflow(IntegerIn(frame_[bounds[1]].Get<Tensor>()), IntegerIn(frame_[bounds[0]].Get<Tensor>()),
                                 &window.length));
  }
  Need(bounds[0] != bounds[1] && window.length > 0 && window.length <= window.lines.length);
  Givens givens;
  Tensor& copy = *givens[node.inputs[0]].GetMutable<Tensor>() = whole;
  copy.mutable_dims()[axis] = window.length;
  arena_.Allocate(copy);
  window.whole = tape_.KeepView(&whole);
  window.part = copy.raw();
  tape_.AddCall(window);
  for (int i = 0; i < 2; ++i) {
    const Home bound = Like(HomeOf(bounds[i]).view);
    const int64_t position = i * window.length;
    Convert(&position, DType::INT64, bound.tensor().raw(), bound.tensor().type(), 1);
    givens[bounds[i]] = bound.view;
  }
  RecordWork(node, step, givens);
}

void StepRecorder::RecordLoop(const LoopStep& inner) {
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
void StepRecorder::Arrive(const Home& from, const Home& to) {
  if (!from.IsNothing()) Copy(from, to);
  if (to.defined == nullptr) return;
  const bool* flag = from.defined != nullptr ? from.defined : NewFlag(!from.IsNothing());
  tape_.AddCopy(flag, const_cast<bool*>(to.defined), 1);
}

void StepRecorder::RecordBranch(const LoopStep& inner) {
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

void StepRecorder::RecordSelection(const Node& node, const Selector& selector) {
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
    cpu::TapeRecorder(tape_).Run(Map{&is_this, DType::INT64, {&input, 1}, std::array{&chosen}});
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

}  // namespace oarlock
