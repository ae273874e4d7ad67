// Matrix products, on one thread, whose wide operands are lists of rows. The rows may overlap, as the taps of a window
// do, so that no copy is made for each tap.
#pragma once

#include "paddle/device/primitives.h"

namespace oarlock::cpu {

struct ListedRows {
  void* data;
  const int64_t* offsets;  // In elements.
  int64_t count;           // At least 1.
};

// Relates a small matrix A[c.count, b.count] to rows of `width` elements, in float32 or float64.
struct ListedProduct {
  DType type;
  Matrix a;
  ListedRows b, c;
  int64_t width;
};

// C = A B, or C += A B.
void MultiplyListed(const ListedProduct& product, bool adds);

// A += C B'. The columns of A must be adjacent.
void CorrelateListed(const ListedProduct& product);

}  // namespace oarlock::cpu
