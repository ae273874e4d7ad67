// SSD's training targets: which true box each prior is to predict.
#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/detection/suppression.h"
#include "paddle/ops/losses/losses.h"

namespace oarlock {
namespace {

class BipartiteMatch final : public HostOp {
 public:
  using HostOp::HostOp;

  void Infer(Context& c) const override {
    c.CheckRank(scores_, 2);
    const Tensor& scores = c[scores_];
    const int64_t columns = scores.dims()[1];
    std::vector<size_t> offsets{0, static_cast<size_t>(scores.dims()[0])};
    if (!c.building() && scores.NumLevels() > 0) offsets = RowsOfImages(c, scores_);
    const DDim dims{c.building() ? kUnknown : std::ssize(offsets) - 1, columns};
    std::vector<int32_t> rows(c.building() ? 0 : Extent(dims), -1);
    std::vector<double> values(rows.size());
    for (int64_t image = 0; !rows.empty() && image < dims[0]; ++image) {
      HostReals(c, scores_).Typed([&](const auto* all) {
        Match(all + offsets[image] * columns, static_cast<int32_t>(offsets[image + 1] - offsets[image]), columns,
              &rows[image * columns], &values[image * columns]);
      });
    }
    Publish(c, rows_, DType::INT32, dims, rows);
    Publish(c, values_, scores.type(), dims, values);
  }

 private:
  static constexpr double kLeast = 1e-6;

  // Takes the greatest score among the free rows and columns, again and again; of equals, the first column's.
  template <typename T>
  void Match(const T* scores, int32_t rows, int64_t columns, int32_t* matches, double* values) const {
    const auto best_of = [&](int32_t row) {
      Scored best{0, -1, row};
      for (int64_t column = 0; column < columns; ++column) {
        const T score = scores[row * columns + column];
        if (score > best.score && matches[column] < 0) best = {score, column, row};
      }
      return best;
    };
    std::vector<Scored> free(rows);
    for (int32_t row = 0; row < rows; ++row) free[row] = best_of(row);
    while (!free.empty()) {
      const auto best =
          std::ranges::min_element(free, {}, [](const Scored& a) { return std::pair(-a.score, a.index); });
      if (best->score < kLeast) break;
      if (matches[best->index] >= 0) {
        *best = best_of(best->label);
        continue;
      }
      matches[best->index] = static_cast<int32_t>(best->label);
      values[best->index] = best->score;
      free.erase(best);
    }
    for (int64_t column = 0; each_column_ && column < columns; ++column) {
      if (matches[column] >= 0) continue;
      for (int32_t row = 0; row < rows; ++row) {
        const T score = scores[row * columns + column];
        if (!(score >= threshold_ && score >= kLeast && score > values[column])) continue;
        matches[column] = row;
        values[column] = score;
      }
    }
  }

  Input scores_ = In("DistMat", kReals);
  Output rows_ = Out("ColToRowMatchIndices");
  Output values_ = Out("ColToRowMatchDist");
  bool each_column_ = Choice("match_type", "bipartite", {"bipartite", "per_prediction"}) == 1;
  float threshold_ = Attr("dist_threshold", 0.5F);
};

class TargetAssign final : public Op {
 public:
  explicit TargetAssign(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 3);
    c.CheckRank(matches_, 2);
    c.CheckShape(negatives_, {kUnknown, 1});
    OARLOCK_CHECK(c[x_].dims()[1] != 0, "axis 1 of X is empty");
    const DDim& matches = c[matches_].dims();
    c.Shape(out_, c[x_].type(), {matches[0], matches[1], c[x_].dims()[2]});
    c.Shape(weights_, DType::FP32, {matches[0], matches[1], 1});
  }

  void Compute(Context& c) const override {
    const DDim& x = c[x_].dims();
    const int64_t images = c[matches_].dims()[0];
    const int64_t columns = c[matches_].dims()[1];
    const std::vector<size_t> offsets = RowsOfImages(c, x_, {}, images);
    std::vector<int64_t> sources = c.Integers(matches_);
    std::vector<float> weights(sources.size());
    for (int64_t at = 0; at < std::ssize(sources); ++at) {
      const int64_t row = std::exchange(sources[at], -1);
      if (row < 0) continue;
      const auto first = static_cast<int64_t>(offsets[at / columns]);
      const int64_t count = static_cast<int64_t>(offsets[at / columns + 1]) - first;
      OARLOCK_CHECK(row < count, "MatchIndices names row ", row, " of an image that has ", count);
      sources[at] = (first + row) * x[1] + at % columns % x[1];
      weights[at] = 1;
    }
    if (negatives_) {
      const std::vector<int64_t> negatives = c.Integers(negatives_);
      CheckLabels(negatives, columns, "negative index");
      for (size_t i = 0; const int64_t image : ImageOfRows(RowsOfImages(c, negatives_, {}, images))) {
        sources[image * columns + negatives[i]] = -1;
        weights[image * columns + negatives[i++]] = 1;
      }
    }
    UploadElements(c, weights, c[weights_]);
    const Temporary rows(c, sources);
    const Tensor table = Reshaped(c[x_], {x[0] * x[1], x[2]});
    Tensor out = Reshaped(c[out_], {rows.numel(), x[2]});
    c.device().Run(Gather{&table, &rows, &out, -1});
    if (mismatch_ != 0) c.Apply(fill_, {{&out}, {&rows}}, {&out});
  }

 private:
  Input x_ = In("X", kNumbers);
  Input matches_ = In("MatchIndices", kIndices);
  Input negatives_ = In("NegIndices", kIndices, kOptional);
  Output out_ = Out("Out");
  Output weights_ = Out("OutWeight");
  int mismatch_ = Attr("mismatch_value", 0);
  Expression fill_ = Select(Term::Input(1) < 0, mismatch_, Term::Input(0));
};

class MineHardExamples final : public HostOp {
 public:
  using HostOp::HostOp;

  void Infer(Context& c) const override {
    c.CheckRank(class_loss_, 2);
    const DDim& dims = c[class_loss_].dims();
    for (const Input input : {place_loss_, matches_, overlaps_}) c.CheckShape(input, dims);
    OARLOCK_CHECK(any_ ? sample_ > 0 : ratio_ > 0, any_ ? "sample_size" : "neg_pos_ratio", " must be positive");
    std::vector<int64_t> matches = c.building() ? std::vector<int64_t>() : c.Integers(matches_);
    HostRows negatives(1);
    for (int64_t image = 0; !c.building() && image < dims[0]; ++image) {
      Mine(c, image * dims[1], std::span(matches).subspan(image * dims[1], dims[1]), negatives);
      negatives.EndImage();
    }
    negatives.Publish(c, negatives_, DType::INT32);
    Publish(c, updated_, DType::INT32, dims, matches);
  }

 private:
  void Mine(const Context& c, int64_t first, std::span<int64_t> matches, HostRows& negatives) const {
    const HostReals losses(c, class_loss_), overlaps(c, overlaps_);
    const HostReals more(c, place_loss_ ? place_loss_ : class_loss_);
    std::vector<Scored> ranked;
    int64_t positives = 0;
    for (int64_t i = 0; i < std::ssize(matches); ++i) {
      positives += matches[i] != -1 ? 1 : 0;
      if (!any_ && !(matches[i] == -1 && overlaps[first + i] < threshold_)) continue;
      ranked.push_back({losses[first + i] + (any_ && place_loss_ ? more[first + i] : 0), i});
    }
    KeepBest(ranked, any_ ? sample_ : static_cast<int64_t>(std::min(positives * ratio_, 1e18F)));
    std::vector<bool> chosen(matches.size());
    for (const Scored& item : ranked) chosen[item.index] = true;
    for (size_t i = 0; i < matches.size(); ++i) {
      if (chosen[i] && matches[i] < 0) negatives.Add(i);
      if (!chosen[i] && any_) matches[i] = -1;
    }
  }

  Input class_loss_ = In("ClsLoss", kReals);
  Input place_loss_ = In("LocLoss", kReals, kOptional);
  Input matches_ = In("MatchIndices", kIndices);
  Input overlaps_ = In("MatchDist", kReals);
  Output negatives_ = Out("NegIndices");
  Output updated_ = Out("UpdatedMatchIndices");
  // Whether positives compete too.
  bool any_ = Choice("mining_type", "max_negative", {"max_negative", "hard_example"}) == 1;
  float ratio_ = Attr("neg_pos_ratio", 1.0F);
  float threshold_ = Attr("neg_dist_threshold", 0.5F);
  int sample_ = Attr("sample_size", 0);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<BipartiteMatch>("bipartite_match", "Pairs rows and columns greedily, by the greatest score.");
  Register<TargetAssign>("target_assign", "For each column, the row of X that it was matched to.");
  Register<MineHardExamples>("mine_hard_examples", "The unmatched priors with the greatest loss.");
}

}  // namespace oarlock
