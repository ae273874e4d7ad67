#pragma once

#include "paddle/plan/steps/product_step.h"
#include "paddle/program/rearrangements.h"

namespace oarlock {

// A product whose left operand is put together by joining columns, by repeating rows, or by both. Where that is less
// work, the operand is never made: [A, repeat(B)] W = A W1 + repeat(B W2).
class AssembledProductStep final : public Step {
 public:
  // `assembly` is a Repetition, a Junction, or both in that order.
  AssembledProductStep(std::vector<std::unique_ptr<OpStep>> assembly, std::unique_ptr<ProductStep> product,
                       size_t state);

  void Run(Frame& frame) const override { Rehearse(frame); }
  bool Rehearse(Frame& frame) const override;
  Cost LastCost(Frame& frame) const override { return product_->LastCost(frame); }
  void Launch(Frame& frame) const override;

 private:
  struct State;

  // Whether to multiply part by part. It notes their widths.
  bool Splits(Frame& frame, State& state) const;
  void MultiplyAndRepeat(Frame& frame, Gemm gemm) const;

  std::vector<std::unique_ptr<OpStep>> assembly_;
  std::unique_ptr<ProductStep> product_;
  size_t state_;
  const Junction* junction_;  // May be null, like the next.
  const Repetition* repetition_;
  std::vector<ValueId> parts_;
  size_t repeated_ = 0;  // The part that the repetition makes, of these rows:
  ValueId source_ = kNoValue;
};

}  // namespace oarlock
