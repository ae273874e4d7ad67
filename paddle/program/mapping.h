#pragma once

#include <functional>

#include "paddle/program/context.h"

namespace oarlock {

// Takes the place of Device::Run for one Map.
using MapRunner = std::function<void(const Map&)>;

// A second base for an op that is no Elementwise, but reads one of its inputs in a single Map and nowhere else.
class Mapping {
 public:
  virtual ~Mapping() = default;
  virtual Input MappedInput() const = 0;  // Empty if this op reads it otherwise too.
  // Compute, which hands that Map to `run`, if there is one and the input is a tensor.
  virtual void ComputeBy(Context& c, const MapRunner& run) const = 0;
};

}  // namespace oarlock
