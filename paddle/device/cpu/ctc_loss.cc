// The forward algorithm over the labels with a blank around each, and its derivative in reverse. Scores are logarithms
// in float64.

#include <cmath>
#include <limits>

#include "paddle/device/cpu/scratch.h"
#include "paddle/device/paths.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// The shares of a state's paths that were 0, 1 and 2 states earlier at the step before.
using Origins = std::array<double, 3>;

// The logarithm of the sum of the exponentials. Turns the scores into their shares of it.
double Merge(Origins& scores) {
  const double top = std::max({scores[0], scores[1], scores[2]});
  double sum = 0;
  for (double& each : scores) sum += each = each == kImpossible ? 0 : each == top ? 1 : std::exp(each - top);
  if (sum == 0) return kImpossible;
  for (double& each : scores) each /= sum;
  return top + std::log(sum);
}

template <typename T>
double SequenceLoss(const CtcLoss& ctc, int64_t index) {
  const Span sequence = ctc.sequences[index];
  const int64_t steps = sequence.length;
  const int64_t classes = ctc.log_probabilities->dims().back();
  const int64_t* labels = ctc.labels + ctc.label_spans[index].first;
  const int64_t states = 2 * ctc.label_spans[index].length + 1;
  const auto class_of = [&](int64_t state) { return state % 2 == 0 ? ctc.blank : labels[state / 2]; };
  const auto row_of = [&](const Tensor* tensor, int64_t step) {
    return static_cast<T*>(tensor->raw()) + (sequence.first + step * ctc.stride) * classes;
  };

  // Two states that nothing reaches come first. Before the first step, all paths are in the first blank.
  std::vector<double> padded(states + 2, kImpossible);
  double* scores = padded.data() + 2;
  scores[0] = 0;
  const bool fits = states / 2 <= steps;
  const Scratch scratch(ctc.gradient != nullptr && fits ? steps * states * int64_t{sizeof(Origins)} : 0);
  for (int64_t step = 0; step < steps && fits; ++step) {
    const T* log_probabilities = row_of(ctc.log_probabilities, step);
    for (int64_t state = states - 1; state >= 0; --state) {
      const int64_t own = class_of(state);
      const bool skips = state >= 2 && own != ctc.blank && own != class_of(state - 2);
      Origins origins{scores[state], scores[state - 1], skips ? scores[state - 2] : kImpossible};
      scores[state] = Merge(origins) + log_probabilities[own];
      if (ctc.gradient != nullptr) scratch.As<Origins>()[step * states + state] = origins;
    }
  }
  Origins ends{scores[states - 1], scores[states - 2], kImpossible};
  const double total = Merge(ends);
  if (total == kImpossible) {
    for (int64_t step = 0; step < steps && ctc.gradient != nullptr; ++step)
      std::fill_n(row_of(ctc.gradient, step), classes, T{0});
    return 0;
  }
  if (ctc.gradient == nullptr) return -total;

  // Now they are the probabilities of being in each state.
  std::ranges::fill(padded, 0);
  scores[states - 1] = ends[0];
  scores[states - 2] = ends[1];
  for (int64_t step = steps - 1; step >= 0; --step) {
    T* gradient = row_of(ctc.gradient, step);
    for (int64_t state = 0; state < states; ++state) {
      const double share = scores[state];
      const Origins& origins = scratch.As<Origins>()[step * states + state];
      gradient[class_of(state)] -= static_cast<T>(share);
      scores[state] = share * origins[0];
      scores[state - 1] += share * origins[1];
      scores[state - 2] += share * origins[2];
    }
  }
  return -total;
}

template <typename T>
void AllLosses(const CtcLoss& ctc) {
  const int64_t count = std::ssize(ctc.sequences);
  int64_t cycles = 0;
  for (int64_t i = 0; i < count; ++i) cycles += ctc.sequences[i].length * (2 * ctc.label_spans[i].length + 1) * 80;
  ParallelFor(count, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) static_cast<T*>(ctc.loss->raw())[i] = static_cast<T>(SequenceLoss<T>(ctc, i));
  });
}

}  // namespace

void Launch(Cpu /*on*/, const CtcLoss& ctc) {
  ctc.loss->type() == DType::FP32 ? AllLosses<float>(ctc) : AllLosses<double>(ctc);
}

}  // namespace oarlock::cpu
