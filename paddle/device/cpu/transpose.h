#pragma once

#include <cstdint>

namespace oarlock::cpu {

// to[column * to_stride + row] = from[row * from_stride + column], on one thread, for elements of 4 or 8 bytes.
struct Transposition {
  const void* from;
  void* to;
  int64_t element_bytes;
  int64_t rows, columns;
  int64_t from_stride, to_stride;
};

void Transpose(const Transposition& matrix);

}  // namespace oarlock::cpu
