// Mixed precision. Tensors stay float32, and a GPU rounds the factors of products and convolutions as it reads them.
#pragma once

#include <utility>

#include "paddle/core/types.h"

namespace oarlock {

// What this thread's float32 factors are rounded to: float16, bfloat16, or float32 itself.
DType& FactorType();

class FactorTypeGuard {
 public:
  explicit FactorTypeGuard(DType type) : current_(FactorType()), outside_(std::exchange(current_, type)) {}
  ~FactorTypeGuard() { current_ = outside_; }
  FactorTypeGuard(const FactorTypeGuard&) = delete;
  FactorTypeGuard& operator=(const FactorTypeGuard&) = delete;

 private:
  DType& current_;
  DType outside_;
};

}  // namespace oarlock
