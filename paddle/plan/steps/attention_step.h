#pragma once

#include "paddle/plan/steps/op_step.h"

namespace oarlock {

// The number by which the op multiplies its first input, if that is all that it does.
std::optional<double> ScalingFactor(const Op& op);

// Two products and the softmax between them as one cpu::Attention, which reads and writes transposed operands where
// they are. Where this run's shapes do not allow that, the ops run one by one.
class AttentionStep final : public Step {
 public:
  explicit AttentionStep(std::vector<std::unique_ptr<OpStep>> members) : members_(std::move(members)) {}

  void Run(Frame& frame) const override;

 private:
  bool RunAsOne(Frame& frame) const;

  std::vector<std::unique_ptr<OpStep>> members_;
};

}  // namespace oarlock
