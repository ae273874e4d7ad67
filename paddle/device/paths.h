// Losses that sum over all the paths through a sequence. Labels are on the host, and have been checked.
#pragma once

#include "paddle/device/primitives.h"
#include "paddle/device/span.h"

namespace oarlock {

// The negative log-likelihood of each sequence's labels under a linear-chain CRF, or its gradients.
struct CrfLoss {
  const Tensor* emission;    // [rows, tags]
  const Tensor* transition;  // As for Viterbi.
  std::span<const Span> sequences;
  const int64_t* labels;  // One for each row.
  Tensor* loss;           // One for each sequence. It is null if the next three are not.
  const Tensor* upstream = nullptr;
  Tensor* emission_gradient = nullptr;  // Rows in no sequence are left as they are.
  Tensor* transition_gradient = nullptr;
};

// Connectionist temporal classification. A sequence that no path can give has a loss and a gradient of 0.
struct CtcLoss {
  const Tensor* log_probabilities;  // [rows, classes]
  std::span<const Span> sequences;
  int64_t stride;  // In rows, from one step of a sequence to the next.
  const int64_t* labels;
  std::span<const Span> label_spans;
  int64_t blank;
  Tensor* loss;
  // May be null. It starts as the probabilities, and ends as the gradient by their logits. Rows in no sequence are
  // left.
  Tensor* gradient;
};

namespace cpu {
void Launch(Cpu on, const CrfLoss& crf);
void Launch(Cpu on, const CtcLoss& ctc);
}  // namespace cpu

}  // namespace oarlock
