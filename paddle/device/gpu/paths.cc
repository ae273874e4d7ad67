// The primitives over the paths through a sequence. A team takes each sequence, and shares its tags or states.
#include "paddle/device/paths.h"
#include "paddle/device/gpu/launch.h"
#include "paddle/device/viterbi.h"

namespace oarlock::gpu {
namespace {

template <typename T>
struct DecodePaths {
  OARLOCK_KERNEL void operator()(const Team& team, int64_t sequence) const {
    const int64_t first = sequences.Begin(sequence);
    const int64_t end = first + (lengths != nullptr ? lengths[sequence] : sequences.Length(sequence));
    for (int64_t row = end + team.lane(); row < sequences.Begin(sequence + 1); row += team.size()) path[row] = 0;
    for (int64_t row = first; row < end; ++row) {
      for (int64_t j = team.lane(); j < tags; j += team.size()) {
        T top = transition[j];
        if (row > first) origins[row * tags + j] = Best(row - 1, transition + 2 * tags + j, tags, top);
        scores[row * tags + j] = top + emission[row * tags + j];
      }
      team.Sync();
    }
    if (team.lane() != 0 || end == first) return;
    T top = 0;
    int tag = Best(end - 1, transition + tags, 1, top);
    for (int64_t row = end - 1; row > first; tag = origins[row-- * tags + tag]) path[row] = tag;
    path[first] = tag;
  }

  // The lowest i with the greatest sum of the row's score and extra[i * stride], and that sum.
  OARLOCK_KERNEL int Best(int64_t row, const T* extra, int64_t stride, T& top) const {
    int best = 0;
    top = scores[row * tags] + extra[0];
    OARLOCK_UNROLL(8)
    for (int i = 1; i < tags; ++i) {
      const T score = scores[row * tags + i] + extra[i * stride];
      best = score > top ? i : best;
      top = score > top ? score : top;
    }
    return best;
  }

  Segments sequences;
  const int64_t* lengths;
  int64_t tags;
  const T *emission, *transition;
  int64_t* path;
  T* scores;
  int* origins;
};

void Launch(Gpu& gpu, const Viterbi& v) {
  const int64_t tags = v.transition->dims()[1];
  WithReal(v.emission->type(), [&]<typename T>(T) {
    ForTeams(gpu, v.sequences.count, tags,
             DecodePaths<T>{gpu.Staged(v.sequences), gpu.Staged(v.lengths, v.sequences.count), tags,
                            gpu.In<T>(v.emission), gpu.In<T>(v.transition), gpu.Out<int64_t>(v.path),
                            gpu.Scratch<T>(v.emission->numel()), gpu.Scratch<int>(v.emission->numel())});
  });
}
OARLOCK_ON_GPU(Viterbi);

// Scores are logarithms in float64. Their differences are small, and go through exp in T.
template <typename T>
struct SumCrfPaths {
  OARLOCK_KERNEL void operator()(const Team& team, int64_t sequence) const {
    const int64_t first = sequences[sequence].first;
    const int64_t last = first + sequences[sequence].length - 1;
    if (last < first) {
      if (loss != nullptr && team.lane() == 0) loss[sequence] = 0;
      return;
    }
    for (int64_t row = first; row <= last; ++row) {
      for (int64_t j = team.lane(); j < tags; j += team.size()) {
        arrivals[row * tags + j] = row == first ? transition[j] : Arrive(row - 1, Move(0, j), tags);
      }
      team.Sync();
    }
    const double total = Arrive(last, tags, 1);
    if (loss == nullptr) return Differentiate(team, first, last, total, upstream[sequence]);
    double score = team.lane() == 0 ? transition[labels[first]] : 0;
    for (int64_t row = first + team.lane(); row <= last; row += team.size()) {
      score += static_cast<double>(emission[row * tags + labels[row]]) + transition[LabelledMove(row, last)];
    }
    score = Sum(team, score);
    if (team.lane() == 0) loss[sequence] = static_cast<T>(total - score);
  }

  // Each row's shares are the probabilities of its tags, times the loss's gradient.
  OARLOCK_KERNEL void Differentiate(const Team& team, int64_t first, int64_t last, double total, T slope) const {
    for (int64_t row = last; row >= first; --row) {
      for (int64_t i = team.lane(); i < tags; i += team.size()) {
        const double score = Score(row, i);
        T share = 0;
        const auto spread = [&](int64_t move, T target_share, double arrival) {
          if (target_share == 0) return;
          const T part = target_share * std::exp(static_cast<T>(score + transition[move] - arrival));
          AtomicAdd(transition_gradient + move, part);
          share += part;
        };
        if (row == last) spread(tags + i, slope, total);
        for (int64_t j = 0; j < tags && row < last; ++j)
          spread(Move(i, j), shares[(row + 1) * tags + j], arrivals[(row + 1) * tags + j]);
        shares[row * tags + i] = share;
        const T gradient = emission_gradient[row * tags + i] = i == labels[row] ? share - slope : share;
        if (row == first) AtomicAdd(transition_gradient + i, gradient);
        if (i == labels[row]) AtomicAdd(transition_gradient + LabelledMove(row, last), -slope);
      }
      team.Sync();
    }
  }

  OARLOCK_KERNEL int64_t Move(int64_t from, int64_t to) const { return (2 + from) * tags + to; }
  OARLOCK_KERNEL int64_t LabelledMove(int64_t row, int64_t last) const {
    return row == last ? tags + labels[row] : Move(labels[row], labels[row + 1]);
  }
  OARLOCK_KERNEL double Score(int64_t row, int64_t tag) const {
    return arrivals[row * tags + tag] + emission[row * tags + tag];
  }

  // The score of all paths through the row that go on by transition[move + i * stride] from its tag i.
  OARLOCK_KERNEL double Arrive(int64_t row, int64_t move, int64_t stride) const {
    double top = std::numeric_limits<double>::lowest();
    for (int64_t i = 0; i < tags; ++i) top = std::fmax(top, Score(row, i) + transition[move + i * stride]);
    T sum = 0;
    for (int64_t i = 0; i < tags; ++i)
      sum += std::exp(static_cast<T>(Score(row, i) + transition[move + i * stride] - top));
    return top + std::log(sum);
  }

  const Span* sequences;
  const int64_t* labels;
  int64_t tags;
  const T *emission, *transition, *upstream;
  T *loss, *emission_gradient, *transition_gradient;
  double* arrivals;  // The score of all paths to each tag of each row, without its emission.
  T* shares;
};

int64_t EndOf(std::span<const Span> spans) {
  int64_t end = 0;
  for (const Span& span : spans) end = span.length > 0 ? std::max(end, span.first + span.length) : end;
  return end;
}

void Launch(Gpu& gpu, const CrfLoss& crf) {
  const int64_t tags = crf.transition->dims()[1];
  const int64_t count = crf.emission->numel();
  if (crf.loss == nullptr) gpu.Fill(*crf.transition_gradient, 0);
  WithReal(crf.emission->type(), [&]<typename T>(T) {
    ForTeams(gpu, std::ssize(crf.sequences), tags,
             SumCrfPaths<T>{gpu.Staged(crf.sequences), gpu.Staged(crf.labels, EndOf(crf.sequences)), tags,
                            gpu.In<T>(crf.emission), gpu.In<T>(crf.transition), gpu.In<T>(crf.upstream),
                            gpu.Out<T>(crf.loss), gpu.Out<T>(crf.emission_gradient),
                            gpu.Out<T>(crf.transition_gradient), gpu.Scratch<double>(count), gpu.Scratch<T>(count)});
  });
}
OARLOCK_ON_GPU(CrfLoss);

struct CtcSequence {
  Span rows, labels;
  int64_t first_score;
};

// The states are the labels with a blank around each. Scores are logarithms in float64.
template <typename T>
struct SumCtcPaths {
  OARLOCK_KERNEL void operator()(const Team& team, int64_t index) const {
    const CtcSequence own = sequences[index];
    const int64_t steps = own.rows.length;
    const int64_t states = 2 * own.labels.length + 1;
    const auto class_of = [&](int64_t state) { return state % 2 == 0 ? blank : labels[own.labels.first + state / 2]; };
    const auto skips = [&](int64_t state) {
      return state >= 2 && class_of(state) != blank && class_of(state) != class_of(state - 2);
    };
    const auto row_of = [&](int64_t step) { return (own.rows.first + step * stride) * classes; };
    // [steps, states] without the step's own probability, and then two rows of shares.
    double* arrivals = scores + own.first_score;
    // Before the first step, all paths are in the first blank.
    const auto score = [&](int64_t step, int64_t state) {
      if (step < 0 || state < 0) return state == 0 ? 0 : -kInfinity<double>;
      return arrivals[step * states + state] + log_probabilities[row_of(step) + class_of(state)];
    };
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t state = team.lane(); state < states; state += team.size()) {
        arrivals[step * states + state] =
            Merge(score(step - 1, state), score(step - 1, state - 1), score(step - 1, skips(state) ? state - 2 : -1));
      }
      team.Sync();
    }
    const double total = Merge(score(steps - 1, states - 1), score(steps - 1, states - 2), -kInfinity<double>);
    const bool impossible = total == -kInfinity<double>;
    if (team.lane() == 0) loss[index] = impossible ? 0 : static_cast<T>(-total);
    for (int64_t step = steps - 1; step >= 0 && gradient != nullptr; --step) {
      for (int64_t i = team.lane(); i < classes && impossible; i += team.size()) gradient[row_of(step) + i] = 0;
      // The probabilities of being in each state, at this step and the next.
      double* shares = arrivals + (steps + step % 2) * states;
      const double* later = arrivals + (steps + 1 - step % 2) * states;
      for (int64_t state = team.lane(); state < states && !impossible; state += team.size()) {
        double share = step + 1 == steps && state + 2 >= states ? std::exp(score(step, state) - total) : 0;
        for (int64_t next = state; step + 1 < steps && next < std::min(state + 3, states); ++next) {
          if (later[next] == 0 || (next == state + 2 && !skips(next))) continue;
          share += later[next] * std::exp(score(step, state) - arrivals[(step + 1) * states + next]);
        }
        shares[state] = share;
        AtomicAdd(gradient + row_of(step) + class_of(state), static_cast<T>(-share));
      }
      team.Sync();
    }
  }

  static OARLOCK_KERNEL double Merge(double a, double b, double c) {
    const double top = std::fmax(std::fmax(a, b), std::fmax(c, std::numeric_limits<double>::lowest()));
    return top + std::log(std::exp(a - top) + std::exp(b - top) + std::exp(c - top));
  }

  const CtcSequence* sequences;
  const int64_t* labels;
  int64_t stride, classes, blank;
  const T* log_probabilities;
  T *loss, *gradient;
  double* scores;
};

void Launch(Gpu& gpu, const CtcLoss& ctc) {
  std::vector<CtcSequence> sequences;
  int64_t scores = 0, most_states = 0;
  for (size_t i = 0; i < ctc.sequences.size(); ++i) {
    const int64_t states = 2 * ctc.label_spans[i].length + 1;
    most_states = std::max(most_states, states);
    sequences.push_back(
        {ctc.sequences[i], ctc.label_spans[i], std::exchange(scores, scores + (ctc.sequences[i].length + 2) * states)});
  }
  WithReal(ctc.loss->type(), [&]<typename T>(T) {
    ForTeams(gpu, std::ssize(sequences), most_states,
             SumCtcPaths<T>{gpu.Staged(sequences), gpu.Staged(ctc.labels, EndOf(ctc.label_spans)), ctc.stride,
                            ctc.log_probabilities->dims().back(), ctc.blank, gpu.In<T>(ctc.log_probabilities),
                            gpu.Out<T>(ctc.loss), gpu.Out<T>(ctc.gradient), gpu.Scratch<double>(scores)});
  });
}
OARLOCK_ON_GPU(CtcLoss);

}  // namespace
}  // namespace oarlock::gpu
