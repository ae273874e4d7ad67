// Arithmetic on shapes whose sizes may be unknown, so that one shape function serves build time and run time.
#pragma once

#include "paddle/core/error.h"

namespace oarlock {

constexpr int64_t kUnknown = -1;

// The number of elements in axes [begin, end).
inline int64_t Extent(const DDim& dims, int begin, int end) {
  uint64_t count = 1;
  for (int axis = begin; axis < end; ++axis) {
    if (dims[axis] < 0) return kUnknown;
    count *= static_cast<uint64_t>(dims[axis]);
  }
  return static_cast<int64_t>(count);
}

inline int64_t Extent(const DDim& dims, int begin = 0) { return Extent(dims, begin, dims.size()); }

// Whether two sizes are equal, or may turn out to be.
inline bool Agree(int64_t a, int64_t b) { return a == b || a < 0 || b < 0; }

bool Agree(const DDim& a, const DDim& b);

// Counts a negative axis from the end.
inline int CheckedAxis(int64_t axis, int rank) {
  OARLOCK_CHECK(axis >= -rank && axis < rank, "axis ", axis, " does not exist in a tensor of rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

// Throws if a size is negative, or if the tensor could never be allocated.
inline size_t CheckedBytes(const DDim& dims, DType type) {
  constexpr int64_t kLimit = int64_t{1} << 46;
  auto bytes = static_cast<int64_t>(SizeOfType(type));
  bool empty = false;
  for (const int64_t size : dims) {
    empty |= size == 0;
    OARLOCK_CHECK(size >= 0 && !__builtin_mul_overflow(bytes, size == 0 ? 1 : size, &bytes) && bytes <= kLimit,
                  "a tensor cannot have the shape ", dims);
  }
  return empty ? 0 : static_cast<size_t>(bytes);
}

inline size_t Bytes(const Tensor& tensor) { return tensor.numel() * SizeOfType(tensor.type()); }

inline int64_t RowBytes(const Tensor& tensor) {
  return Extent(tensor.dims(), 1) * static_cast<int64_t>(SizeOfType(tensor.type()));
}

}  // namespace oarlock
