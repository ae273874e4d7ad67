#pragma once

#include "paddle/device/primitives.h"

namespace oarlock::cpu {

// Whether the product is shallow enough that its result's way to memory and back takes a share of the time.
bool MayTakeEpilogue(const Gemm& gemm);

// Has the effect of the Gemm and then the Map, except that `product`, the Gemm's result, may be left unwritten.
void MultiplyAndMap(const Gemm& gemm, const Tensor& product, const Map& map);

}  // namespace oarlock::cpu
