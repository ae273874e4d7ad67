#pragma once

#include "paddle/device/threads.h"
#include "paddle/plan/frame.h"
#include "paddle/program/graph.h"

namespace oarlock {

// Roughly the cycles that some work takes on one thread, and when it may use them all.
struct Cost {
  Cost() = default;
  explicit Cost(const Work& work) : alone(work.cycles), shared(work.cycles / ThreadsFor(work.cycles, work.parts)) {}

  void Add(const Cost& other, int64_t times = 1) {
    alone += other.alone * times;
    shared += other.shared * times;
  }

  int64_t alone = 0;
  int64_t shared = 0;
};

// One instruction of a plan.
class Step {
 public:
  virtual ~Step() = default;
  virtual void Run(Frame& frame) const = 0;
  // Runs, and tells whether Launch would do for other inputs of these types, shapes and LoD.
  virtual bool Rehearse(Frame& frame) const {
    Run(frame);
    return false;
  }
  // The arithmetic alone, into results that have their shapes and storage.
  virtual void Launch(Frame& /*frame*/) const {}
  // Of the products in its last run.
  virtual Cost LastCost(Frame& /*frame*/) const { return {}; }
  // Called when the loop whose body has this step ends.
  virtual void AfterLoop(Frame& /*frame*/) const {}

  std::vector<ValueId> dying;    // The values that no later step needs.
  std::vector<ValueId> emptied;  // Those of which later steps need only the shape.
};

using Steps = std::vector<std::unique_ptr<Step>>;

inline void RunSteps(std::span<const std::unique_ptr<Step>> steps, Frame& frame) {
  for (const auto& step : steps) {
    step->Run(frame);
    frame.Retire(step->dying, step->emptied);
  }
}

// A step whose bookkeeping can be done apart from its arithmetic.
class KernelStep : public Step {
 public:
  // Checks the inputs, works out the outputs' shapes and allocates them. It returns what Rehearse would.
  virtual bool Prepare(Frame& frame) const = 0;
  virtual Work Estimate(Frame& frame) const = 0;
};

// Gives one value the contents of another, which may be kNoValue.
struct Handover {
  static void Between(Variable& source, Variable& target, bool move) {
    if (move) return target.MoveFrom(source);
    target = source;
  }

  void Run(const Frame& frame) const {
    if (from != kNoValue) Between(frame[from], frame[to], move);
  }

  ValueId from;
  ValueId to;
  bool move;
};

// An input whose elements no later step needs, and the output that may overwrite them.
struct Donation {
  ValueId from;
  ValueId to;
  bool in_scope;  // The scope holds the input too, until the output replaces it.
};

// Why a value is empty, and what the user can do about it.
std::string ExplainMissing(const Value& value);

}  // namespace oarlock
