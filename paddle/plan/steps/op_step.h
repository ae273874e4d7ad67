#pragma once

#include "paddle/plan/step.h"
#include "paddle/program/registry.h"

namespace oarlock {

// Runs one op. Its errors gain the op's type, its inputs and the user's line.
class OpStep final : public KernelStep {
 public:
  OpStep(const Graph& graph, const Node& node, const Place& place, const std::vector<int>& uses,
         std::vector<Handover> updates, std::vector<Donation> donations, size_t first_memo);

  void Run(Frame& frame) const override;
  bool Rehearse(Frame& frame) const override;
  bool Prepare(Frame& frame) const override;
  Work Estimate(Frame& frame) const override;
  void Launch(Frame& frame) const override;

  // The two halves of Prepare.
  void Infer(Frame& frame) const;
  void Allocate(Frame& frame) const;

  void CheckInputs(const Frame& frame, const Context& c) const {
    for (const Check& check : checks_) {
      if ((Only(TypeOf(frame[check.value])) & check.types) == 0) RefuseInputs(frame, c);
    }
  }

  const Node& node() const { return node_; }

  // Returns action(context).
  template <typename Action>
  auto With(Frame& frame, const Action& action) const {
    Context c(op_, frame.resources, node_.inputs.data(), node_.outputs.data(), frame.memos + first_memo_);
    try {
      return action(c);
    } catch (const EnforceNotMet& error) {
      op_.Blame(error, &c);
    }
  }

 private:
  bool CanRepeat(const Frame& frame) const;
  void InferIn(Frame& frame, Context& c) const;
  void AllocateIn(Frame& frame) const;
  void LaunchIn(Frame& frame, Context& c) const;
  [[gnu::cold]] void RefuseInputs(const Frame& frame, const Context& c) const;

  struct Check {
    ValueId value;
    TypeSet types;
  };

  const Graph& graph_;
  const Node& node_;
  const Op& op_;
  OpInfo::Kernel kernel_;
  std::vector<Check> checks_;
  std::vector<Handover> updates_;
  std::vector<Donation> donations_;
  std::vector<ValueId> allocated_;
  size_t first_memo_;
};

}  // namespace oarlock
