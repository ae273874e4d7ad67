#pragma once

#include "paddle/device/primitives.h"

namespace oarlock {

// The elements of a tensor that a nest of loops visits, outermost loop first. Strides count elements, and may be zero
// or negative.
struct Walk {
  struct Axis {
    int64_t size;
    int64_t stride;
  };
  static constexpr int kMaxRank = 2 * DDim::kMaxRank;

  // All of a tensor of that shape, in order.
  static Walk Over(const DDim& dims) {
    Walk walk;
    for (const int64_t size : dims) walk.Add({size, 0});
    return walk.Dense();
  }

  void Add(const Axis& axis) { axes[rank++] = axis; }

  // The same loops over a tensor that holds just these elements.
  Walk Dense() const {
    Walk dense = *this;
    dense.offset = 0;
    uint64_t stride = 1;
    for (int i = rank - 1; i >= 0; stride *= axes[i--].size) dense.axes[i].stride = static_cast<int64_t>(stride);
    return dense;
  }

  // Whether each element directly follows the one before.
  bool IsContiguous() const {
    int64_t stride = 1;
    for (int i = rank - 1; i >= 0; stride *= axes[i--].size) {
      if (axes[i].size != 1 && axes[i].stride != stride) return false;
    }
    return true;
  }

  int64_t offset = 0;
  int rank = 0;
  Axis axes[kMaxRank] = {};
};

// Copies elements of any type. The walks have the same sizes, and that of the target visits no element twice.
struct StridedCopy {
  const Tensor* from;
  const Walk* from_walk;
  Tensor* to;
  const Walk* to_walk;
};

namespace cpu {
void Launch(Cpu on, const StridedCopy& copy);
}  // namespace cpu

}  // namespace oarlock
