#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "paddle/device/cpu/tapes/tape.h"
#include "paddle/plan/loops/form.h"
#include "paddle/plan/step.h"
#include "paddle/program/steering.h"

namespace oarlock {

class LoopStep;

// What stands for a value while a tape is made.
struct Home {
  bool IsNothing() const { return !view.IsInitialized(); }
  const Tensor& tensor() const { return view.Get<Tensor>(); }

  Variable view;
  const bool* defined = nullptr;  // Null if that does not depend on a branch.
  bool steady = false;            // Only forms, and values from outside the loop, decide its elements.
};

Conditioned::Rule RuleOf(const Node& loop);

// Puts steps on a tape. Each runs on a device that only records, with stand-ins for its inputs, so the frame is only
// read, and both sides of a branch are recorded. What cannot be recorded throws, so call it within Try.
class StepRecorder {
 public:
  struct Counts {
    int steps = 0;
    int jumps = 0;  // The branches and loops among them.
  };

  // `sources` gets the forms of the tape's sources.
  StepRecorder(cpu::Tape& tape, std::vector<Form>& sources, Frame& frame)
      : tape_(tape), sources_(sources), frame_(frame), arena_(tape) {}

  // Whether all that the node's step does is to hand the device work that its inputs' forms decide.
  static bool IsPure(const Node& node);

  // Leaves everything as it was if the action cannot be recorded.
  bool Try(const std::function<void()>& action);
  void Record(const Node& node, const Step& step);
  const Counts& counts() const { return counts_; }

  bool HasHome(ValueId value) const { return homes_.contains(value); }
  // A value without a home becomes a source.
  Home& HomeOf(ValueId value);
  // The tape stops if a branch has left it as nothing.
  const Home& Defined(ValueId value);
  const bool* Truth(ValueId value);
  Home& Settle(ValueId value, Home home);
  Home Like(const Variable& variable);
  // `to` has a buffer to itself.
  void Copy(const Home& from, const Home& to);
  // One that is a view of a current value is copied, since those are about to be overwritten.
  std::vector<Home> Nexts(const std::vector<Carried>& carried);

 private:
  // Stand-ins that are not the values' homes. Their elements may be read.
  using Givens = std::map<ValueId, Variable>;

  bool* NewFlag(bool value);
  Home Copied(const Home& from);
  Home Owned(const Home& home);
  void Arrive(const Home& from, const Home& to);
  Variable& StandIn(ValueId value);
  const Tensor& Assumed(ValueId value);

  void RecordWork(const Node& node, const Step& step, const Givens& givens = {});
  void RecordWindow(const Node& node, const Step& step, int axis);
  void RecordSelection(const Node& node, const Selector& selector);
  void RecordBody(const LoopStep& inner);
  void RecordLoop(const LoopStep& inner);
  void RecordBranch(const LoopStep& inner);

  cpu::Tape& tape_;
  std::vector<Form>& sources_;
  Frame& frame_;
  Arena arena_;
  std::unordered_map<ValueId, Home> homes_;
  std::vector<Variable> stand_ins_;  // By value. A loop on another thread may be reading the frame's.
  std::vector<ValueId> settled_;     // Since Try began.
  Counts counts_;
};

}  // namespace oarlock
