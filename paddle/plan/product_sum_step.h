#pragma once

#include "paddle/plan/op_step.h"

namespace oarlock {

// A product and the addition that follows it, as one GEMM. Where this run's shapes do not allow that, it runs the two
// ops as they are.
class ProductSumStep final : public KernelStep {
 public:
  ProductSumStep(std::unique_ptr<OpStep> product, std::unique_ptr<OpStep> sum);

  void Run(Frame& frame) const override;
  void Prepare(Frame& frame) const override;
  Work Estimate(Frame& frame) const override { return product_->Estimate(frame); }
  void Launch(Frame& frame) const override;

 private:
  // Nothing if the addend is neither a whole matrix nor one row.
  std::optional<Gemm> Joined(Frame& frame) const;
  std::optional<Gemm> PrepareJoined(Frame& frame) const;
  void Launch(Frame& frame, const std::optional<Gemm>& joined) const;

  std::unique_ptr<OpStep> product_;
  std::unique_ptr<OpStep> sum_;
  int addend_;  // Which input of the sum.
};

}  // namespace oarlock
