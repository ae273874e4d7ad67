#pragma once

#include <functional>

#include "paddle/plan/steps/op_step.h"
#include "paddle/program/mapping.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {

// Elementwise ops as one expression. Where this run's shapes or types do not allow that, it runs them one by one.
class ChainStep final : public Step {
 public:
  // Of the chain's results, later steps read the elements of those that `needs_elements` names, and at least the shape
  // of those that `needs_shape` does.
  using Need = std::function<bool(ValueId)>;
  ChainStep(std::vector<std::unique_ptr<OpStep>> members, size_t state, const Need& needs_elements,
            const Need& needs_shape);

  void Run(Frame& frame) const override { Rehearse(frame); }
  bool Rehearse(Frame& frame) const override;
  void Launch(Frame& frame) const override;

  // Runs, but hands its Map to `run`. False, with nothing done, if the members would have to run one by one.
  bool RunBy(Frame& frame, const MapRunner& run) const;

  // The results that the step releases itself.
  const std::vector<ValueId>& inner() const { return inner_; }

 private:
  static constexpr size_t kUsual = 16;

  // One place where a member reads a value from outside the chain.
  struct Read {
    const OpStep* member;
    const Elementwise* elementwise;  // Null for a member that only reshapes.
    int input;
    size_t operand;
  };

  struct State;

  bool ShapeByModels(const Frame& frame) const;
  bool InferMembers(Frame& frame, State& state) const;
  bool Shape(Frame& frame, State& state) const;
  // Shapes and allocates the results, or leaves none.
  bool Prepare(Frame& frame) const;
  template <typename Runner>
  void LaunchBy(Frame& frame, const Runner& run) const;

  std::vector<std::unique_ptr<OpStep>> members_;
  size_t state_;
  std::vector<ValueId> operands_;
  std::vector<ValueId> inputs_;  // The operands, and what is read for its shape alone.
  std::vector<Read> reads_;
  std::vector<ValueId> results_;
  std::vector<ValueId> models_;    // Whose LoD each result gets when all shapes are equal.
  std::vector<ValueId> computed_;  // The results whose elements are needed.
  std::vector<ValueId> inner_;
  TypeSet types_ = kReals;
  Expression expression_;
};

}  // namespace oarlock
