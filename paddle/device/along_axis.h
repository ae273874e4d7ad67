// Primitives that work on each line of a tensor along one axis.
#pragma once

#include "paddle/core/shape.h"
#include "paddle/device/primitives.h"

namespace oarlock {

// A tensor seen as [outer, length, inner].
struct Lines {
  static Lines Along(const DDim& dims, int axis) { return {Extent(dims, 0, axis), dims[axis], Extent(dims, axis + 1)}; }

  int64_t outer, length, inner;
};

// Positions on the lines of a table, as int32 or int64. One that is out of range throws.
struct Positions {
  const Tensor* indices;  // [outer, count, inner], or [count] if all lines share them.
  int64_t count;
  bool shared = false;
  bool has_gaps = false;  // Allows -1, which reads as zero and takes no addition.
};

// output[o, k, i] = table[o, positions[o, k, i], i]
struct GatherAlong {
  const Tensor* table;
  Lines lines;
  Positions positions;
  Tensor* output;
};

// table[o, positions[o, k, i], i] += terms[o, k, i], in the order of k.
struct AddAlong {
  const Tensor* terms;
  Lines lines;
  Positions positions;
  Tensor* table;
};

// The first `count` elements of each line in sorted order, and their int64 positions. Equal elements keep their order,
// and NaN is the greatest.
struct Sort {
  const Tensor* input;
  Lines lines;
  int64_t count;
  bool descending;
  Tensor* values;
  Tensor* positions;
};

// The running sums of each line. An exclusive sum leaves out the element itself.
struct RunningSum {
  const Tensor* input;
  Lines lines;
  bool exclusive;
  bool backwards;
  Tensor* output;
};

namespace cpu {
void Launch(Cpu on, const GatherAlong& gather);
void Launch(Cpu on, const AddAlong& add);
void Launch(Cpu on, const Sort& sort);
void Launch(Cpu on, const RunningSum& sum);
}  // namespace cpu

}  // namespace oarlock
