#pragma once

#include "paddle/plan/steps/op_step.h"

namespace oarlock {

// total += A' B in a loop, as for a weight's gradient. A few rows of A and B would not repay a pass over the total, so
// they are collected over many turns and multiplied together.
class DeferredProductStep final : public Step {
 public:
  DeferredProductStep(const Node& node, std::unique_ptr<OpStep> product, std::unique_ptr<OpStep> addition)
      : node_(node), product_(std::move(product)), addition_(std::move(addition)) {}

  void Run(Frame& frame) const override;
  void AfterLoop(Frame& frame) const override;

 private:
  bool Collect(Frame& frame, Context& c) const;
  void Flush(const Frame& frame, const Context& c, Variable& total) const;

  const Node& node_;
  std::unique_ptr<OpStep> product_;
  std::unique_ptr<OpStep> addition_;
};

}  // namespace oarlock
