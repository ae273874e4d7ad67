#pragma once

#include <optional>

#include "paddle/program/context.h"

namespace oarlock {

// A second base for an op that may add up runs of the rows of its only input.
class Summation {
 public:
  virtual ~Summation() = default;
  virtual bool Sums() const = 0;
  // The run that gives each row of the output, if that is all that the op does with these shapes. Infer has run.
  virtual std::optional<Segments> SummedRows(const Context& c) const = 0;
};

}  // namespace oarlock
