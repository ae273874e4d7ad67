#pragma once

#include "paddle/device/primitives.h"

namespace oarlock {

// Runs a recurrent cell along each sequence. `input` is the product with the input weights: [rows, gates * size].
struct Recurrence {
  enum Cell : uint8_t {
    // Gates: update u, reset r, candidate c. The weight is a [size, 2 size] matrix, then a [size, size] one.
    kGru,          // h = (1 - u) h + u c
    kOriginalGru,  // h = u h + (1 - u) c
    // Gates: candidate, input, forget, output. Peephole weights for the last three follow the bias.
    kLstm,
    kPeepholeLstm,
  };
  enum Activation : uint8_t { kIdentity, kSigmoid, kTanh, kRelu };

  Cell cell;
  Activation gate_activation, candidate_activation, cell_activation;
  bool reverse;
  Segments sequences;
  const Tensor* input;
  const Tensor* weight;
  const Tensor* bias;            // May be null, like the next two.
  const Tensor* initial_hidden;  // [sequences, size]
  const Tensor* initial_cell;
  Tensor* hidden;  // [rows, size]
  Tensor* cells;   // May be null.
  Memo* memos;     // Two.
};

namespace cpu {
void Launch(Cpu on, const Recurrence& recurrence);
}

}  // namespace oarlock
