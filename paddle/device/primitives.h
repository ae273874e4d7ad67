// The arguments of the primitives that kernels are written in. Tensors and data pointers are in the device's memory;
// offsets and lists are on the host. Outputs are allocated, and shapes have been checked, before a primitive runs.
#pragma once

#include <optional>
#include <span>

#include "paddle/core/storage.h"
#include "paddle/device/expression.h"
#include "paddle/device/kernels/random.h"

namespace oarlock {

// Applies an expression to every element of the outputs, which have one shape. An output may also be an input.
struct Map {
  struct Input {
    const Tensor* tensor;
    int axis = 0;  // The output's axis with which its first lines up. It repeats along all that it lacks or has as 1.
  };

  const Expression* expression;
  DType type;  // Of the arithmetic; operands of other types are converted.
  std::span<const Input> inputs;
  std::span<Tensor* const> outputs;
};

// Copies `rows` rows of `bytes` each. A source pitch of 0 repeats one row.
struct RowCopy {
  const void* from;
  void* to;
  int64_t bytes;
  int64_t rows = 1;
  int64_t from_pitch = 0;
  int64_t to_pitch = 0;
};

// Row i of the output is row indices[i] of the table. Throws if an index is out of range.
struct Gather {
  const Tensor* table;
  const Tensor* indices;  // int32 or int64.
  Tensor* output;
  std::optional<int64_t> zero_index = {};  // Gives a row of zeros.
};

// Adds row i of `rows` to row indices[i] of the table, in the order of i. Throws if an index is out of range.
struct ScatterAdd {
  const Tensor* rows;
  const Tensor* indices;  // int32 or int64.
  Tensor* table;
  std::optional<int64_t> skipped_index = {};
};

// Consecutive runs of rows: `count` of one length, or those between offsets.
struct Segments {
  static Segments Even(int64_t count, int64_t length) { return {count, length, nullptr}; }
  static Segments Of(const std::vector<size_t>& offsets) { return {std::ssize(offsets) - 1, 0, offsets.data()}; }

  constexpr int64_t Begin(int64_t i) const {
    return offsets != nullptr ? static_cast<int64_t>(offsets[i]) : i * length;
  }
  constexpr int64_t Length(int64_t i) const { return Begin(i + 1) - Begin(i); }
  constexpr int64_t Rows() const { return Begin(count); }

  int64_t count;
  int64_t length;
  const size_t* offsets;
};

// Reduces each segment of a [rows, width] input to one row.
struct Reduction {
  // The positions count from the segment's start, take the first of equals, and count NaN as the extreme.
  enum Kind : uint8_t { kSum, kMean, kSumOverRoot, kProduct, kMax, kMin, kArgMax, kArgMin };

  Kind kind;
  const Tensor* input;
  Segments segments;
  int64_t width;
  Tensor* output;
  double empty = 0;  // The result for a segment without rows.
};

// Normalises each column of each segment of a [rows, width] input.
struct Softmax {
  const Tensor* input;
  Segments segments;
  int64_t width;
  Tensor* output;
  bool logarithm = false;  // Gives the result's logarithm, without the underflow.
};

// Strides count elements.
struct Matrix {
  const void* data;
  int64_t row_stride;
  int64_t column_stride = 1;

  Matrix Transposed() const { return {data, column_stride, row_stride}; }
};

// C[m, n] = alpha * A[m, k] B[k, n] + addend, in float32 or float64.
struct Gemm {
  DType type;
  int64_t m, k, n;
  Matrix a, b;
  void* c;
  int64_t c_stride;
  double alpha = 1;
  const void* addend = nullptr;  // It may be C itself.
  int64_t addend_stride = 0;     // 0 adds one row to every row.
  // With both, B is packed once for as long as it stays the same.
  Storage* b_storage = nullptr;
  Memo* memo = nullptr;
  // That many products, whose operands lie these many elements apart. With a `c_step` of 0 they are summed.
  int64_t batch = 1;
  int64_t a_step = 0, b_step = 0, c_step = 0;
};

struct RandomFill {
  Distribution distribution;
  double a, b;
  uint64_t key;
  Tensor* output;
};

namespace cpu {
struct Cpu {};  // Selects the host's version of a primitive.
void Launch(Cpu on, const Map& map);
void Launch(Cpu on, std::span<const RowCopy> copies);
void Launch(Cpu on, const Gather& gather);
void Launch(Cpu on, const ScatterAdd& scatter);
void Launch(Cpu on, const Reduction& reduction);
void Launch(Cpu on, const Softmax& softmax);
void Launch(Cpu on, const Gemm& gemm);
void Launch(Cpu on, const RandomFill& fill);
}  // namespace cpu

}  // namespace oarlock
