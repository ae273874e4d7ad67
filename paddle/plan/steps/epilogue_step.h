// A product and the elementwise work that alone reads it, done together a few rows at a time, so that the product never
// goes to memory. The work keeps its place in the plan, and the product waits for it: so an optimiser's update still
// changes no weight before the whole backward pass has run.
#pragma once

#include "paddle/plan/steps/chain_step.h"
#include "paddle/plan/steps/product_step.h"

namespace oarlock {

// Where it is worth while, this only shapes the product, and holds on to its operands in the value `pending`.
class WaitingProductStep final : public KernelStep {
 public:
  // A smaller result stays in cache anyway.
  static constexpr int64_t kLeastElements = 1 << 15;

  WaitingProductStep(const Node& node, std::unique_ptr<ProductStep> product, size_t state);

  void Run(Frame& frame) const override { Prepare(frame), Launch(frame); }
  bool Rehearse(Frame& frame) const override { return Run(frame), false; }
  bool Prepare(Frame& frame) const override;
  Work Estimate(Frame& frame) const override { return Waits(frame) ? Work() : product_->Estimate(frame); }
  void Launch(Frame& frame) const override {
    if (!Waits(frame)) product_->Launch(frame);
  }

 private:
  bool Waits(const Frame& frame) const { return frame[pending_].IsInitialized(); }

  std::unique_ptr<ProductStep> product_;
  ValueId pending_;
  size_t state_;  // The epilogue's too.
};

class EpilogueStep final : public Step {
 public:
  // `plain` is the work as it runs when nothing waits: the OpStep of a Mapping, or else the same ops as `chain`.
  EpilogueStep(const Node& node, std::unique_ptr<Step> plain, std::unique_ptr<ChainStep> chain, size_t state)
      : node_(node), plain_(std::move(plain)), chain_(std::move(chain)), state_(state) {}

  void Run(Frame& frame) const override;

 private:
  const Node& node_;
  std::unique_ptr<Step> plain_;
  std::unique_ptr<ChainStep> chain_;
  size_t state_;
};

}  // namespace oarlock
