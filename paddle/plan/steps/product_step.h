#pragma once

#include "paddle/plan/steps/op_step.h"

namespace oarlock {

// A product, and the addition that follows it if there is one, as one GEMM. Where this run's shapes do not allow that,
// it runs the ops as they are.
class ProductStep final : public KernelStep {
 public:
  ProductStep(std::unique_ptr<OpStep> product, std::unique_ptr<OpStep> sum, size_t state);

  void Run(Frame& frame) const override { Rehearse(frame); }
  bool Rehearse(Frame& frame) const override;
  bool Prepare(Frame& frame) const override;
  Work Estimate(Frame& frame) const override;
  Cost LastCost(Frame& frame) const override { return Cost(Estimate(frame)); }
  void Launch(Frame& frame) const override;

  // The GEMM that Launch would run, after Prepare has returned true.
  const Gemm& Bind(Frame& frame) const;
  // The tensors whose elements that GEMM reads.
  TensorArray Operands(const Frame& frame) const;
  const Tensor& result(const Frame& frame) const { return frame[results_.back()].Get<Tensor>(); }

 private:
  struct State;

  // False if the addend is neither a whole matrix nor one row.
  bool Join(Frame& frame, Gemm& gemm) const;

  std::unique_ptr<OpStep> product_;
  std::unique_ptr<OpStep> sum_;  // May be null.
  size_t state_;
  int addend_ = 0;  // Which input of the sum.
  std::vector<ValueId> inputs_;
  std::vector<ValueId> results_;
};

}  // namespace oarlock
