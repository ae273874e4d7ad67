#pragma once

#include "paddle/ops/ops.h"

namespace oarlock {

// How much a rank's gradients count in the team's average: the number of terms in its loss, or else 1.
class Share {
 public:
  explicit Share(Op& op) : terms_(op.ShapeIn("Terms", kOptional)) {}

  int64_t Get(const Context& c, int64_t otherwise = 1) const { return terms_ ? c[terms_].numel() : otherwise; }

 private:
  Input terms_;
};

// Elements [begin, begin + count) as a vector.
inline Tensor Stretch(const Tensor& tensor, int64_t begin, int64_t count) {
  return Reshaped(tensor, {tensor.numel()}).Slice(begin, begin + count);
}

}  // namespace oarlock
