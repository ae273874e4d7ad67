#pragma once

#include "paddle/device/strided_copy.h"

namespace oarlock::cpu {

// output = beta softmax(alpha queries keys + mask) values, for each matrix of a stack, in float32 or float64. The
// scores are made a few rows at a time, and never leave the cache.
struct Attention {
  // The last two axes of the walk are a matrix's rows and columns. The others are the same in all operands.
  struct Operand {
    const void* data = nullptr;
    Walk walk;
  };

  DType type;
  Operand queries, keys, values;
  Operand mask;  // Optional. Its columns are adjacent, as are the output's.
  Operand output;
  double alpha = 1, beta = 1;
};

void Attend(const Attention& attention);

}  // namespace oarlock::cpu
