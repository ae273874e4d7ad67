// The forward algorithm, and its derivative in reverse. Scores are logarithms in float64. A step's sums are products of
// their exponentials with the transitions', except where that would underflow.

#include <cmath>
#include <limits>
#include <numeric>

#include "paddle/core/convert.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/cpu/thin_products.h"
#include "paddle/device/paths.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/crf_loss.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// Sets `to` to exp(from - top), and returns `top`: the greatest element, if that is not -infinity.
double Exponentiate(const double* from, int64_t count, double* to) {
  Vec<double> tops = Splat(std::numeric_limits<double>::lowest());
  ForEachVector<double>(count, [&](int64_t i, int64_t lanes) OARLOCK_INLINE {
    tops = hn::Max(tops, FirstLanes(Load(from + i, lanes), lanes, tops));
  });
  const double top = MaxOf(tops);
  ForEachVector<double>(count, [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
    const Vec<double> x = Load(from + i, lanes) - Splat(top);
    Store(hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(Tag<double>(), hn::Max(x, Splat(-2000.0)))), to + i, lanes);
  });
  return top;
}

// The transitions by their target: row j has the scores to go from each tag to tag j, and the last row those to end.
struct Moves {
  explicit Moves(const Tensor& transition)
      : tags(transition.dims()[1]),
        start(tags),
        scores((tags + 1) * tags),
        weights(scores.size()),
        tops(tags + 1),
        by_source(tags * tags) {
    std::vector<double> given(transition.numel());
    Convert(transition.raw(), transition.type(), given.data(), DType::FP64, transition.numel());
    for (int64_t i = 0; i < tags; ++i) {
      start[i] = given[i];
      for (int64_t j = 0; j <= tags; ++j) scores[j * tags + i] = given[Position(i, j)];
    }
    for (int64_t j = 0; j <= tags; ++j) tops[j] = Exponentiate(&scores[j * tags], tags, &weights[j * tags]);
    for (int64_t i = 0; i < tags; ++i) {
      for (int64_t j = 0; j < tags; ++j) by_source[i * tags + j] = weights[j * tags + i];
    }
  }

  // Sets `to` to the row times the first `tags` rows of the matrix.
  void Multiply(const double* row, const std::vector<double>& matrix, double* to) const {
    MultiplyRow({DType::FP64, 1, tags, tags, {row, tags}, {matrix.data(), tags}, to, tags});
  }

  // In the transition tensor.
  int64_t Position(int64_t from, int64_t to) const { return to == tags ? tags + from : (2 + from) * tags + to; }

  int64_t tags;
  std::vector<double> start, scores, weights, tops;
  std::vector<double> by_source;  // The transpose of the weights between tags.
};

// The paths through one sequence, which has at least one row.
template <typename T>
class Paths {
 public:
  Paths(const Moves& moves, const T* emission, const int64_t* labels, int64_t rows)
      : moves_(moves),
        tags_(moves.tags),
        emission_(emission),
        labels_(labels),
        rows_(rows),
        scratch_(3 * (rows + 1) * tags_ * int64_t{sizeof(double)}),
        scores_(scratch_.As<double>()),
        weights_(scores_ + rows * tags_),
        sums_(weights_ + rows * tags_),
        terms_(sums_ + rows * tags_) {
    for (int64_t j = 0; j < tags_; ++j) scores_[j] = moves.start[j] + emission[j];
    for (int64_t row = 0; row + 1 < rows; ++row) {
      double* next = scores_ + (row + 1) * tags_;
      Arrive(row, 0, tags_, next);
      for (int64_t j = 0; j < tags_; ++j) next[j] += emission[(row + 1) * tags_ + j];
    }
    Arrive(rows - 1, tags_, 1, &total_);
  }

  double Loss() const {
    double score = moves_.start[labels_[0]];
    for (int64_t row = 0; row < rows_; ++row) {
      score += emission_[row * tags_ + labels_[row]] + moves_.scores[NextLabel(row) * tags_ + labels_[row]];
    }
    return total_ - score;
  }

  // Sets `emission`, and adds to `moves`, which has the rows of Moves::scores and then one for the starts.
  void Differentiate(double upstream, T* emission, double* moves) {
    // The probability of each tag at a row, and at the next, times `upstream`.
    double* shares = terms_ + tags_;
    double* later = shares + tags_;
    for (int64_t row = rows_ - 1; row >= 0; --row, std::swap(shares, later)) {
      if (row + 1 == rows_) {
        std::fill_n(shares, tags_, 0);
        Spread(row, tags_, upstream, shares, moves);
      } else {
        SpreadAll(row, later, shares, moves);
      }
      std::copy_n(shares, tags_, emission + row * tags_);
      emission[row * tags_ + labels_[row]] = static_cast<T>(shares[labels_[row]] - upstream);
      moves[NextLabel(row) * tags_ + labels_[row]] -= upstream;
    }
    AddMoves(moves);
    double* starts = moves + (tags_ + 1) * tags_;
    for (int64_t j = 0; j < tags_; ++j) starts[j] += later[j];
    starts[labels_[0]] -= upstream;
  }

 private:
  static constexpr double kLeastSum = 1e-200;

  int64_t NextLabel(int64_t row) const { return row + 1 < rows_ ? labels_[row + 1] : tags_; }
  double& SumFor(int64_t row, int64_t target) const { return sums_[row * tags_ + (target == tags_ ? 0 : target)]; }

  // Sets terms_ to the exponentials of the scores to reach the target from each tag, and returns their scale and sum.
  std::pair<double, double> ExactTerms(int64_t row, int64_t target) {
    for (int64_t i = 0; i < tags_; ++i) terms_[i] = scores_[row * tags_ + i] + moves_.scores[target * tags_ + i];
    const double top = Exponentiate(terms_, tags_, terms_);
    return {top, std::accumulate(terms_, terms_ + tags_, 0.0)};
  }

  // The logarithms of the sums over the paths that go from that row to each of `count` targets.
  void Arrive(int64_t row, int64_t first, int64_t count, double* scores) {
    double* own = weights_ + row * tags_;
    const double top = Exponentiate(scores_ + row * tags_, tags_, own);
    double* sums = &SumFor(row, first);
    if (first == 0) {
      moves_.Multiply(own, moves_.by_source, sums);
    } else {
      *sums = std::inner_product(own, own + tags_, &moves_.weights[first * tags_], 0.0);
    }
    const double* tops = &moves_.tops[first];
    ForEachVector<double>(count, [=](int64_t j, int64_t lanes) OARLOCK_INLINE {
      Store(Splat(top) + Load(tops + j, lanes) + hn::Log(Tag<double>(), Load(sums + j, lanes)), scores + j, lanes);
    });
    for (int64_t j = 0; j < count; ++j) {
      if (sums[j] >= kLeastSum) continue;
      const auto [scale, exact] = ExactTerms(row, first + j);
      scores[j] = scale + std::log(exact);
    }
  }

  // Divides the target's share between the tags of that row.
  void Spread(int64_t row, int64_t target, double share, double* shares, double* moves) {
    if (share == 0) return;
    const bool exact = !(SumFor(row, target) >= kLeastSum);
    const Vec<double> factor = Splat(share / (exact ? ExactTerms(row, target).second : SumFor(row, target)));
    const double* own = weights_ + row * tags_;
    const double* move = &moves_.weights[target * tags_];
    double* sums = moves + target * tags_;
    const double* terms = terms_;
    ForEachVector<double>(tags_, [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<double> part = factor * (exact ? Load(terms + i, lanes) : Load(own + i, lanes) * Load(move + i, lanes));
      Store(Load(shares + i, lanes) + part, shares + i, lanes);
      Store(Load(sums + i, lanes) + part, sums + i, lanes);
    });
  }

  // Spread for every tag as the target. It sets the shares, and leaves each target's factor for AddMoves.
  void SpreadAll(int64_t row, const double* later, double* shares, double* moves) {
    double* sums = &SumFor(row, 0);
    double* factors = terms_;
    bool any_exact = false;
    ForEachVector<double>(tags_, [&](int64_t j, int64_t lanes) OARLOCK_INLINE {
      const Vec<double> sum = FirstLanes(Load(sums + j, lanes), lanes, Splat(1.0));
      const auto usable = hn::Ge(sum, Splat(kLeastSum));
      any_exact |= !hn::AllTrue(Tag<double>(), usable);
      Store(hn::IfThenElseZero(usable, Load(later + j, lanes) / sum), factors + j, lanes);
    });
    moves_.Multiply(factors, moves_.weights, shares);
    const double* own = weights_ + row * tags_;
    ForEachVector<double>(tags_, [&](int64_t i, int64_t lanes) OARLOCK_INLINE {
      Store(Load(shares + i, lanes) * Load(own + i, lanes), shares + i, lanes);
    });
    // The next row's scores are done with.
    std::copy_n(factors, tags_, scores_ + (row + 1) * tags_);
    for (int64_t j = 0; any_exact && j < tags_; ++j) {
      if (!(sums[j] >= kLeastSum)) Spread(row, j, later[j], shares, moves);
    }
  }

  // What SpreadAll left out of `moves`, for all rows in one product.
  void AddMoves(double* moves) const {
    if (rows_ == 1) return;
    const Scratch scratch(tags_ * tags_ * int64_t{sizeof(double)});
    auto* flows = scratch.As<double>();
    Launch(Cpu(),
           Gemm{DType::FP64, tags_, rows_ - 1, tags_, {scores_ + tags_, 1, tags_}, {weights_, tags_}, flows, tags_});
    const double* weights = moves_.weights.data();
    ForEachVector<double>(tags_ * tags_, [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
      Store(hn::MulAdd(Load(flows + i, lanes), Load(weights + i, lanes), Load(moves + i, lanes)), moves + i, lanes);
    });
  }

  const Moves& moves_;
  const int64_t tags_;
  const T* const emission_;
  const int64_t* const labels_;
  const int64_t rows_;
  const Scratch scratch_;
  // For each row and tag: the score of all the paths up to it, its scaled exponential, and what Arrive summed.
  double* const scores_;
  double* const weights_;
  double* const sums_;
  double* const terms_;
  double total_;
};

template <typename T>
void SumPaths(const CrfLoss& crf) {
  const Moves moves(*crf.transition);
  const int64_t tags = moves.tags;
  const int64_t count = std::ssize(crf.sequences);
  const int threads = ThreadsFor(crf.emission->numel() * (20 + tags / 4), count);
  std::vector<std::vector<double>> sums(threads);
  OnThreads(threads, [&](int thread) {
    if (crf.loss == nullptr) sums[thread].resize(crf.transition->numel());
    for (int64_t i = thread; i < count; i += threads) {
      const auto [first, rows] = crf.sequences[i];
      if (rows == 0) {
        if (crf.loss != nullptr) static_cast<T*>(crf.loss->raw())[i] = 0;
        continue;
      }
      Paths<T> paths(moves, static_cast<const T*>(crf.emission->raw()) + first * tags, crf.labels + first, rows);
      if (crf.loss != nullptr) {
        static_cast<T*>(crf.loss->raw())[i] = static_cast<T>(paths.Loss());
      } else {
        paths.Differentiate(ElementAs<double>(*crf.upstream, i),
                            static_cast<T*>(crf.emission_gradient->raw()) + first * tags, sums[thread].data());
      }
    }
  });
  if (crf.loss != nullptr) return;
  for (int64_t j = 0; j < tags + 2; ++j) {
    for (int64_t i = 0; i < tags; ++i) {
      double sum = 0;
      for (const std::vector<double>& part : sums) sum += part[j * tags + i];
      static_cast<T*>(crf.transition_gradient->raw())[j > tags ? i : moves.Position(i, j)] = static_cast<T>(sum);
    }
  }
}

void CrfLossImpl(const CrfLoss& crf) {
  crf.emission->type() == DType::FP32 ? SumPaths<float>(crf) : SumPaths<double>(crf);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(CrfLossImpl);

void Launch(Cpu /*on*/, const CrfLoss& crf) { HWY_DYNAMIC_DISPATCH(CrfLossImpl)(crf); }

}  // namespace oarlock::cpu
#endif
