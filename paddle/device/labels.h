// Scores of classes, and labels that name one class each. Scores are [outer, classes, inner]; labels, and whatever
// there is one of for each label, are [outer, inner].
#pragma once

#include "paddle/device/primitives.h"

namespace oarlock {

// The primitives throw if a label that is not `ignored` names no class.
struct Labels {
  const Tensor* values;  // int32 or int64.
  int64_t outer, classes, inner;
  std::optional<int64_t> ignored;
};

// Minus the score of each label's class.
struct LabelCost {
  Labels labels;
  const Tensor* scores;
  Tensor* output;
  double if_ignored = 0;
};

// weight * (base - one_hot(label)), or 0 where the label is ignored.
struct LabelResidual {
  Labels labels;
  const Tensor* weights;
  const Tensor* base;  // Null for zeros.
  Tensor* output;
};

// A softmax that also gives what its logarithm is made of, (x - peak) - log_total, which cannot underflow.
struct SoftmaxWithTotals {
  Softmax softmax;
  Tensor* peaks;
  Tensor* log_totals;
};

namespace cpu {
void Launch(Cpu on, const LabelCost& cost);
void Launch(Cpu on, const LabelResidual& residual);
void Launch(Cpu on, const SoftmaxWithTotals& softmax);
}  // namespace cpu

}  // namespace oarlock
