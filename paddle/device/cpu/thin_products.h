// Products with one row or one column, on one thread. They read each element of the matrix once, so nothing is packed.
#pragma once

#include "paddle/device/primitives.h"

namespace oarlock::cpu {

// A product with one row, where the columns of B are adjacent.
void MultiplyRow(const Gemm& gemm);

// Those rows of a product with one column, where each row of A and the column of B are contiguous.
void MultiplyVector(const Gemm& gemm, int64_t row_begin, int64_t row_end);

}  // namespace oarlock::cpu
