#pragma once

#include "paddle/plan/step.h"

namespace oarlock {

// Independent steps. It gives each to one thread if that should be quicker than letting each use all threads in turn.
class SideBySideStep final : public Step {
 public:
  explicit SideBySideStep(std::vector<std::unique_ptr<KernelStep>> parts) : parts_(std::move(parts)) {}

  void Run(Frame& frame) const override;

 private:
  int ThreadsToUse(Frame& frame, int available) const;

  std::vector<std::unique_ptr<KernelStep>> parts_;
};

}  // namespace oarlock
