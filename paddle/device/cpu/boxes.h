// Moves of a box of float32 or float64 elements between two layouts, on one thread. Sliding windows are made of these.
#pragma once

#include <array>

#include "paddle/core/types.h"

namespace oarlock::cpu {

struct Box {
  struct Axis {
    int64_t count = 1;
    int64_t from = 0, to = 0;  // Strides, in elements.
  };

  Box Reversed() const {
    Box box{type, to, from, axes};
    for (Axis& axis : box.axes) std::swap(axis.from, axis.to);
    return box;
  }

  DType type;
  void* from;
  void* to;
  std::array<Axis, 5> axes;  // Outermost first.
};

void CopyBox(const Box& box);
// It may rewrite, unchanged, the elements between those of a row.
void AddBox(const Box& box);

}  // namespace oarlock::cpu
