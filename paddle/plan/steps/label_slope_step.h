#pragma once

#include "paddle/plan/steps/op_step.h"

namespace oarlock {

// The gradient of a softmax y whose result is read at the labels only, as by a cross entropy. With r = -w one_hot,
// (r - sum(y r)) y = w y[label] (y - one_hot), which takes one pass over y and no other tensor of its size.
class LabelSlopeStep final : public Step {
 public:
  // The makers of r, of y r, of the sum and of the result.
  explicit LabelSlopeStep(std::vector<std::unique_ptr<OpStep>> members) : members_(std::move(members)) {}

  void Run(Frame& frame) const override;

 private:
  bool RunAsOne(Frame& frame, Context& c) const;

  std::vector<std::unique_ptr<OpStep>> members_;
};

}  // namespace oarlock
