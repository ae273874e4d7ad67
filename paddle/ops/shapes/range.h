#pragma once

#include <algorithm>

#include "paddle/core/error.h"

namespace oarlock {

// The positions that a slice takes on one axis.
struct Range {
  // Unlike in Python, a backward range that ends at -1 runs to the first element.
  static Range Clipped(int64_t start, int64_t end, int64_t step, int64_t size) {
    OARLOCK_CHECK(step != 0, "a stride cannot be 0");
    step = std::clamp(step, -size - 1, size + 1);
    const int64_t least = step > 0 ? 0 : -1;
    const auto clip = [&](int64_t bound) { return std::clamp(bound < 0 ? bound + size : bound, least, size + least); };
    const int64_t first = clip(start);
    const int64_t distance = step > 0 ? clip(end) - first : first - (end == -1 ? -1 : clip(end));
    return distance > 0 ? Range{first, (distance - 1) / std::abs(step) + 1, step} : Range{0, 0, 1};
  }

  // The same for an axis that is to go, where `start` must be a position on it.
  static Range OfIndex(int64_t start, int64_t end, int64_t step, int64_t size, int axis) {
    if (start < -size || start >= size) {
      Fail({"index ", start, " is outside axis ", axis, ", whose size is ", size}, ErrorCode::kOutOfRange);
    }
    // The end of the index -1 is often worked out as 0.
    return Clipped(start, start == -1 && end == 0 ? size : end, step, size);
  }

  int64_t first;
  int64_t count;
  int64_t step;
};

}  // namespace oarlock
