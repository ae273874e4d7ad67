#pragma once

#include "paddle/plan/steps/assembled_product_step.h"

namespace oarlock {

// In a loop, x W or [x, h] W, where x is the turn's entry of an array that the loop does not change. A row or two wait
// for the weights to arrive, so the entries of the coming turns are multiplied together, and each turn takes its share.
class ProductAheadStep final : public Step {
 public:
  static constexpr int64_t kMostRows = 2;
  static constexpr int64_t kLeastWeights = 1 << 15;  // Fewer stay close to the core from turn to turn.

  // `junction` may be null. `plain` is the same ops as they run otherwise.
  ProductAheadStep(const Node& node, std::unique_ptr<OpStep> junction, std::unique_ptr<ProductStep> product,
                   std::unique_ptr<Step> plain, size_t state);

  void Run(Frame& frame) const override { Rehearse(frame); }
  bool Rehearse(Frame& frame) const override;
  void Launch(Frame& frame) const override { plain_->Launch(frame); }
  Cost LastCost(Frame& frame) const override;
  void AfterLoop(Frame& frame) const override { frame.Release(node_.pending); }

 private:
  struct State;

  bool RunByParts(Frame& frame, State& state) const;
  // Moves to the entry that has the elements of x, if it is near the last.
  bool FindEntry(const Frame& frame, State& state) const;
  // Where the product of that entry is. `gemm` has the entry's rows of the weight.
  const char* ShareOf(Frame& frame, State& state, Gemm gemm) const;

  const Node& node_;
  std::unique_ptr<OpStep> junction_;
  std::unique_ptr<ProductStep> product_;
  std::unique_ptr<Step> plain_;
  size_t state_;
  std::vector<ValueId> parts_;
};

}  // namespace oarlock
