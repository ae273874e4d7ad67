#pragma once

#include "paddle/program/context.h"

namespace oarlock {

// A second base for an op whose outputs are the consecutive parts of one input along an axis.
class Cut {
 public:
  virtual ~Cut() = default;
  virtual Input Whole() const = 0;
  virtual int CutAxis(const Context& c) const = 0;  // Infer has run.
};

}  // namespace oarlock
