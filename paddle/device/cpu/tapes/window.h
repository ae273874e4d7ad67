#pragma once

#include "paddle/core/convert.h"
#include "paddle/device/along_axis.h"
#include "paddle/device/cpu/rows.h"
#include "paddle/device/device.h"

namespace oarlock::cpu {

// A tape's action that copies the positions between two bounds on each line. Negative bounds count from the end.
struct Window {
  // False unless there are `length` of them, all on the line.
  bool operator()() const {
    const int64_t start = IntegerIn(*bounds[0]);
    const int64_t first = start < 0 ? start + lines.length : start;
    if (first < 0 || first > lines.length - length || IntegerIn(*bounds[1]) != start + length) return false;
    if (start < 0 && start + length == 0) return false;
    const int64_t bytes = lines.inner * static_cast<int64_t>(SizeOfType(whole->type()));
    CopyRows(
        {BytesOf(*whole) + first * bytes, part, length * bytes, lines.outer, lines.length * bytes, length * bytes});
    return true;
  }

  const Tensor* whole;
  Lines lines;
  const Tensor* bounds[2];
  int64_t length;
  void* part;
};

}  // namespace oarlock::cpu
