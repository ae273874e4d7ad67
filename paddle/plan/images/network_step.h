#pragma once

#include <functional>
#include <unordered_map>

#include "paddle/plan/steps/op_step.h"

namespace oarlock {

// Convolutions and the ops between them as one cpu::ImageNetwork. That is made again when a shape or a constant
// changes. Where this run's shapes or types do not allow one, the ops run one by one.
class ImageNetworkStep final : public Step {
 public:
  // As for ChainStep.
  using Need = std::function<bool(ValueId)>;
  ImageNetworkStep(const Node& node, std::vector<std::unique_ptr<OpStep>> members, size_t state,
                   const Need& needs_elements, const Need& needs_shape);

  void Run(Frame& frame) const override;

 private:
  struct State;

  bool SettingsHold(const Frame& frame, const State& state) const;
  bool IsCurrent(const Frame& frame, const State& state) const;
  bool Build(Frame& frame, State& state) const;
  void RunMembers(Frame& frame) const;

  std::vector<std::unique_ptr<OpStep>> members_;
  size_t state_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> settings_;  // The inputs whose elements go into the making of the network.
  std::vector<ValueId> results_;
  std::vector<ValueId> computed_;            // The results whose elements are needed.
  std::unordered_map<ValueId, int> uses_;    // As LayerBuilder takes it.
  std::vector<std::vector<ValueId>> spent_;  // For each member: the results whose elements it is the last to need.
};

}  // namespace oarlock
