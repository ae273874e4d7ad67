#pragma once

#include "paddle/plan/steps/op_step.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {

// What every turn of a loop would work out anew. It runs before the loop, if that will have a turn at all, so it meets
// no error that the loop would not.
class HoistedStep final : public Step {
 public:
  HoistedStep(std::unique_ptr<OpStep> test, Steps body) : test_(std::move(test)), body_(std::move(body)) {}

  void Run(Frame& frame) const override {
    const bool enters = test_->With(frame, [&](Context& c) {
      test_->CheckInputs(frame, c);
      return static_cast<const ControlFlow&>(*test_->node().op).Enter(c, 0);
    });
    if (enters) RunSteps(body_, frame);
  }

 private:
  std::unique_ptr<OpStep> test_;
  Steps body_;
};

}  // namespace oarlock
