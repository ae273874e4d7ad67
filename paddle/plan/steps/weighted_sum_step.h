#pragma once

#include "paddle/plan/steps/op_step.h"

namespace oarlock {

// A multiplication and a sum of its rows. With one weight for each row, as in attention, each sum is a matrix product.
class WeightedSumStep final : public Step {
 public:
  WeightedSumStep(std::unique_ptr<OpStep> multiplication, std::unique_ptr<OpStep> sum, size_t state)
      : multiplication_(std::move(multiplication)), sum_(std::move(sum)), state_(state) {}

  void Run(Frame& frame) const override { Rehearse(frame); }
  bool Rehearse(Frame& frame) const override;
  void Launch(Frame& frame) const override;

 private:
  struct State;

  std::optional<Segments> Runs(Frame& frame) const;
  // Which input of the multiplication has one weight for each row; -1 if neither.
  int Weights(Frame& frame) const;

  std::unique_ptr<OpStep> multiplication_;
  std::unique_ptr<OpStep> sum_;
  size_t state_;
};

}  // namespace oarlock
