#pragma once

#include "paddle/fluid/framework/tensor.h"
#include "paddle/fluid/framework/tensor_util.h"

namespace paddle {
namespace framework {

using LoDTensor = Tensor;

// Whether the offsets are well formed and, if `rows` is not negative, cover that many rows.
bool CheckLoD(const LoD& lod, int64_t rows = -1);

LoD ConvertToLengthBasedLoD(const LoD& offsets);
LoD ConvertToOffsetBasedLoD(const LoD& lengths);

}  // namespace framework
}  // namespace paddle
