#pragma once

#include "paddle/plan/steps/op_step.h"

namespace oarlock {

// A product that is cut into parts, of which only some are used. If the cut is between columns, it works out those.
class PartialProductStep final : public Step {
 public:
  PartialProductStep(std::unique_ptr<OpStep> product, std::unique_ptr<OpStep> cut, const std::vector<int>& uses,
                     size_t state);

  void Run(Frame& frame) const override { Rehearse(frame); }
  bool Rehearse(Frame& frame) const override;
  Cost LastCost(Frame& frame) const override;
  void Launch(Frame& frame) const override;

 private:
  struct State;

  bool CutsColumns(Frame& frame, State& state) const;

  std::unique_ptr<OpStep> product_;
  std::unique_ptr<OpStep> cut_;
  std::vector<bool> used_;
  size_t state_;
};

}  // namespace oarlock
