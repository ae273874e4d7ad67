#pragma once

#include "paddle/device/labels.h"
#include "paddle/program/context.h"

namespace oarlock {

// A second base for an op whose only output is a LabelResidual.
class WeightedLabels {
 public:
  virtual ~WeightedLabels() = default;
  virtual bool IsOneHot() const = 0;                             // It has no base.
  virtual LabelResidual ResidualIn(const Context& c) const = 0;  // Infer has run.
};

}  // namespace oarlock
