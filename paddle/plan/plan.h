#pragma once

#include "paddle/plan/lowering.h"

namespace oarlock {

// A block and all blocks under it, lowered to steps over numbered values. It never changes, so threads share it, and
// it does not refer to the program.
class Plan {
 public:
  // What the program declares for a fed variable.
  struct Feed {
    DType type = DType::RAW;  // RAW if it is no tensor.
    DDim dims;
    bool exact_rank = false;  // Its author asked for a check, even if the program has since been saved.
    bool check_shape = false;
  };

  Plan(const ProgramDesc& program, const Request& request, const Place& place, bool optimize);

  void Run(Frame& frame) const { RunSteps(lowered_.steps, frame); }

  const Graph& graph() const { return graph_; }
  const std::vector<Feed>& feeds() const { return feeds_; }
  Device& device() const { return device_; }
  size_t memo_count() const { return lowered_.memo_count; }
  size_t state_count() const { return lowered_.state_count; }

 private:
  Device& device_;
  Graph graph_;
  std::vector<Feed> feeds_;
  Lowered lowered_;
};

}  // namespace oarlock
