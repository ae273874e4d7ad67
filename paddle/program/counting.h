// Second bases for a conversion to int64 and the sum that follows it, which programs use to count.
#pragma once

#include "paddle/program/descs.h"
#include "paddle/program/op.h"

namespace oarlock {

// Its only output is its only input in another type.
class Conversion {
 public:
  virtual ~Conversion() = default;
  virtual DType Target() const = 0;
};

class Counting {
 public:
  virtual ~Counting() = default;
  // A form that converts its only input to int64 itself, or null if it has none.
  virtual std::unique_ptr<Op> CountingForm(const OpDesc& desc) const = 0;
};

}  // namespace oarlock
