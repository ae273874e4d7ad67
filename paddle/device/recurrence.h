#pragma once

#include "paddle/device/primitives.h"

namespace oarlock {

// Runs a recurrent cell along each sequence. Any tensor may be null except `input`, `weight` and `steps.hidden`.
struct Recurrence {
  enum Cell : uint8_t {
    // Gates: update u, reset r, candidate c. The weight is a [size, 2 size] matrix, then a [size, size] one.
    kGru,          // h = (1 - u) h + u c
    kOriginalGru,  // h = u h + (1 - u) c
    // Gates: candidate, input, forget, output. Peephole weights for the last three follow the bias.
    kLstm,
    kPeepholeLstm,
    // Gates: input, forget, candidate, output. The weight is transposed.
    kCudnnLstm,
    // Gates: reset r, update u, candidate c, whose sum is its input + r (h W + bias); h = u h + (1 - u) c. The weight
    // is
    // transposed, there is a bias, the activations are the usual ones, and `steps.cell` keeps what r multiplied.
    kCudnnGru,
    // h = the candidate's activation of one sum. The weight is transposed.
    kCudnnPlain,
  };
  enum Activation : uint8_t { kIdentity, kSigmoid, kTanh, kRelu };

  struct States {
    const Tensor* hidden;
    const Tensor* cell;
  };

  bool IsGru() const { return cell == kGru || cell == kOriginalGru; }
  bool IsTransposed() const { return cell >= kCudnnLstm; }
  int64_t GateCount() const { return IsGru() || cell == kCudnnGru ? 3 : cell == kCudnnPlain ? 1 : 4; }

  Cell cell;
  Activation gate_activation, candidate_activation, cell_activation, projection_activation;
  double cell_clip, projection_clip;  // 0 clips nothing.
  bool reverse;
  bool interleaved;  // The sequences have one length, and step t of sequence i is row t * count + i.
  Segments sequences;
  int64_t size;

  const Tensor* input;  // The product with the input weights: [rows, gates * size].
  const Tensor* weight;
  const Tensor* bias;
  const Tensor* projection;  // An LSTM's hidden state is multiplied by this [size, width] matrix, and has that width.
  States initial;            // A row for each sequence.

  States steps;                // A row for each row of the input.
  States last;                 // A row for each sequence.
  const Tensor* gates;         // After their activations. It may be `input`.
  const Tensor* reset_hidden;  // A GRU's previous state times its reset gate.
  Memo* memos;                 // Two.
};

// The gradients of a Recurrence that has run. Each member is that of its namesake, and may be null except `input`.
struct RecurrenceGradient {
  // With its `gates` and `steps`. Its `input`, `last` and `reset_hidden` are not read.
  Recurrence forward;

  Recurrence::States steps, last;
  const Tensor* gates;  // Only a GRU's, like the next.
  const Tensor* reset_hidden;

  const Tensor* input;
  const Tensor* weight;
  const Tensor* bias;
  const Tensor* projection;
  Recurrence::States initial;
};

namespace cpu {
void Launch(Cpu on, const Recurrence& recurrence);
void Launch(Cpu on, const RecurrenceGradient& gradient);
}  // namespace cpu

}  // namespace oarlock
