// Paddle's tensor format, all little-endian:
//
//   uint32 0, uint64 levels; for each level: uint64 bytes, uint64 offsets[]
//   uint32 0, int32 bytes, a TensorDesc message; the elements
#pragma once

#include <iosfwd>

#include "paddle/core/types.h"

namespace oarlock {

// The stream must be seekable: sizes are checked against what is left of it before anything is allocated.
Tensor ReadTensor(std::istream& stream);
void WriteTensor(const Tensor& tensor, std::ostream& stream);

int64_t BytesLeft(std::istream& stream);

}  // namespace oarlock
