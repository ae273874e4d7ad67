#pragma once

#include "paddle/fluid/framework/tensor.h"

namespace paddle {
namespace framework {

// Gives `to` a copy of the elements of `from`, with their shape and type. Its LoD stays as it is.
void TensorCopySync(const Tensor& from, const platform::Place& place, Tensor* to);

inline void TensorCopy(const Tensor& from, const platform::Place& place, Tensor* to) {
  TensorCopySync(from, place, to);
}

}  // namespace framework
}  // namespace paddle
