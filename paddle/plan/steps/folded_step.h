#pragma once

#include <mutex>

#include "paddle/plan/step.h"

namespace oarlock {

// Work on weights and constants alone. Once two runs in a row have had the same weights, its results are kept for as
// long as those stay so. All who run the plan share them.
class FoldedStep final : public Step {
 public:
  FoldedStep(const Node& node, Steps body, std::vector<ValueId> results, size_t state);

  void Run(Frame& frame) const override;

 private:
  struct Kept;
  struct State;

  // Null if the results are not all tensors, or would take much more memory than the weights.
  std::shared_ptr<const Kept> Keep(const Frame& frame, const State& state) const;

  Steps body_;
  std::vector<ValueId> weights_;
  std::vector<ValueId> results_;  // Those that later steps need.
  size_t state_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const Kept> latest_;
};

}  // namespace oarlock
