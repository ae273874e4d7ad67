// The parts of a recurrence that are the same for every instruction set: its products, and its share for each thread.
#pragma once

#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/gemm.h"
#include "paddle/device/recurrence.h"

namespace oarlock::cpu {

// The places of an LSTM's gates in a row. The output gate is always the last.
struct LstmGates {
  explicit LstmGates(Recurrence::Cell cell)
      : candidate(cell == Recurrence::kCudnnLstm ? 2 : 0),
        input(cell == Recurrence::kCudnnLstm ? 0 : 1),
        forget(input + 1) {}

  static constexpr int64_t kOutput = 3;
  static constexpr int64_t kToPeephole = 3;  // From a gate's place to that of its peephole weight in the bias.
  int64_t candidate, input, forget;
};

// A [k, n] matrix inside a weight, or inside its gradient.
struct WeightMatrix {
  // What the hidden state is multiplied by.
  static WeightMatrix First(const Recurrence& r, const Tensor* weight);
  // A GRU's matrix for its candidate, or an LSTM's projection. Without one, `tensor` is null.
  static WeightMatrix Second(const Recurrence& r, const Tensor* weight, const Tensor* projection);

  WeightMatrix Transposed() const { return {tensor, offset, n, k, !transposed}; }
  char* data() const { return BytesOf(*tensor) + offset * SizeOfType(tensor->type()); }

  const Tensor* tensor;
  int64_t offset;
  int64_t k, n;
  bool transposed;  // It is stored as [n, k].
};

// A matrix, packed for the many products with a few rows.
class StateProduct {
 public:
  StateProduct(const WeightMatrix& matrix, int64_t rows_in_all, Memo* memo);

  void Multiply(const void* state, int64_t state_pitch, int64_t rows, void* result, int64_t result_pitch,
                bool accumulate = false) const;

 private:
  Gemm gemm_{};
  int64_t panel_count_ = 0;
  Scratch scratch_;
  Panels panels_{};
};

// Which thread takes which sequences, in which order.
class Deal {
 public:
  static constexpr int64_t kMostSlots = 16 * kTileRows;

  explicit Deal(const Recurrence& r);

  int threads() const { return threads_; }
  int64_t capacity() const { return capacity_; }  // Sequences that a thread advances together.

  // -1 when there are no more. Sequences are dealt forwards, then backwards, which evens out the threads' rows.
  int64_t Sequence(int thread, int64_t round) const {
    const int64_t rank = round * threads_ + (round % 2 == 0 ? thread : threads_ - 1 - thread);
    return rank < count_ ? order_.As<int64_t>()[rank] : -1;
  }

 private:
  int64_t count_;
  Scratch order_;
  int threads_;
  int64_t capacity_;
};

}  // namespace oarlock::cpu
