#pragma once

#include "paddle/plan/step.h"

namespace oarlock {

// Independent steps. It gives each to one thread if that should be quicker than letting each use all threads in turn.
class SideBySideStep final : public Step {
 public:
  SideBySideStep(std::vector<std::unique_ptr<KernelStep>> parts, size_t state)
      : parts_(std::move(parts)), state_(state) {}

  void Run(Frame& frame) const override { Rehearse(frame); }
  bool Rehearse(Frame& frame) const override;
  void Launch(Frame& frame) const override;

 private:
  struct State;

  int ThreadsToUse(Frame& frame, int available) const;

  std::vector<std::unique_ptr<KernelStep>> parts_;
  size_t state_;
};

}  // namespace oarlock
