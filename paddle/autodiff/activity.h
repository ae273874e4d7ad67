#pragma once

#include "paddle/autodiff/gradients.h"
#include "paddle/program/graph.h"

namespace oarlock {

// Which values gradients can reach.
class Activity {
 public:
  Activity(const Graph& graph, const GradientRequest& request);

  // It holds floats, and its variable does not stop gradients.
  bool Differentiable(ValueId value) const { return value != kNoValue && differentiable_[value]; }
  // A target depends on it through differentiable values.
  bool Useful(ValueId value) const { return value != kNoValue && useful_[value]; }
  // It depends on a source in that way.
  bool Varied(ValueId value) const { return value != kNoValue && varied_[value]; }

 private:
  void Connect(const std::vector<Node>& nodes);
  void Connect(ValueId from, int to);

  std::vector<bool> differentiable_, useful_, varied_;
  // Values come first; after them, one vertex for each op.
  std::vector<std::vector<int>> forwards_, backwards_;
};

}  // namespace oarlock
