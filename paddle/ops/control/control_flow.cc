// Ops that run a sub-block. The lists of what it reads and writes are ignored: the block itself is the authority.
#include "paddle/ops/ops.h"
#include "paddle/program/steering.h"

namespace oarlock {
namespace {

class While final : public ControlFlow, public Conditioned {
 public:
  explicit While(Binder& binder) : ControlFlow(binder) {
    IgnoreInputs({"X"});
    IgnoreOutputs({"Out", "StepScopes"});
  }
  bool Enter(Context& c, int64_t /*turns*/) const override { return c.Integer(condition_) != 0; }
  Rule rule() const override { return kWhileTrue; }

 private:
  Input condition_ = In("Condition", kBools);
};

class Conditional final : public ControlFlow, public Conditioned {
 public:
  explicit Conditional(Binder& binder) : ControlFlow(binder) {
    // Until late 2018 the condition was X and the block's inputs were Params.
    if (!condition_) condition_ = In("X", kTensors, kMany);
    IgnoreInputs({"Input", "Params"});
    IgnoreOutputs({"Out", "Scope"});
  }

  // Without a scalar condition, it runs if it has rows to work on.
  bool Enter(Context& c, int64_t turns) const override {
    if (turns > 0) return false;
    if (scalar_) return c.Integer(condition_) != 0;
    for (int i = 0; i < condition_.count; ++i) {
      if (c[condition_[i]].numel() == 0) return false;
    }
    return true;
  }

  Rule rule() const override { return scalar_ && condition_.count == 1 ? kOnceIfTrue : kOther; }

 private:
  Input condition_ = In("Cond", kTensors, kAnyNumber);
  bool scalar_ = Attr("is_scalar_condition", false);
};

class Repeat final : public ControlFlow {
 public:
  using ControlFlow::ControlFlow;
  bool Enter(Context& c, int64_t turns) const override { return turns < c.Integer(count_); }

 private:
  Input count_ = In("Count", kIndices);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<While>("while", "Runs a block for as long as Condition is true.");
  Register<Repeat>("repeat", "Runs a block Count times; the backward pass of a loop or branch.");
  Register<Conditional>("conditional_block", "Runs a block once if Cond is true.");
}

}  // namespace oarlock
