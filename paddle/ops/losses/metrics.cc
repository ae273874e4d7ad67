// Measures of a model's quality. They count on the host, and no gradient passes through them.
#include <algorithm>
#include <numeric>

#include "paddle/core/convert.h"
#include "paddle/ops/common/ragged.h"
#include "paddle/ops/losses/losses.h"

namespace oarlock {
namespace {

class Metric : public Op {
 public:
  explicit Metric(Binder& binder) : Op(binder) { Add(kFlat); }

 protected:
  // Empty if the slot is.
  static std::vector<double> Reals(const Context& c, Input input) {
    return input ? HostElements<double>(c, c[input]) : std::vector<double>();
  }

  static void CheckCount(const Context& c, Input input, int64_t count, const char* rule) {
    OARLOCK_CHECK(!input || Agree(Extent(c[input].dims()), count), rule);
  }
};

class Accuracy final : public Metric {
 public:
  explicit Accuracy(Binder& binder) : Metric(binder) { ShapeIn("Out"); }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(indices_, 2);
    const DDim& dims = c[indices_].dims();
    OARLOCK_CHECK(Agree(Extent(c[label_].dims()), Extent(dims, 0, dims.size() - 1)),
                  "there must be one label for each row of Indices");
    c.Shape(accuracy_, DType::FP32, {1});
    for (const Output count : {correct_, total_}) c.Shape(count, DType::INT32, {1});
  }

  void Compute(Context& c) const override {
    const std::vector<int64_t> labels = c.Integers(label_);
    const int64_t k = c[indices_].dims().back();
    const int64_t total = std::ssize(labels);
    for (int64_t i = 0; i < total; ++i)
      OARLOCK_CHECK(labels[i] >= 0, "label ", labels[i], " at position ", i, " is negative");
    // The guesses stay on the device, so that a GPU's training step need not wait for them.
    const Tensor guesses = Reshaped(c[indices_], {total, k});
    const Tensor answers = Reshaped(c[label_], {total, 1});
    Temporary matches(c, DType::FP64, {total, k});
    Temporary hits(c, DType::FP64, {total});
    c.Apply(equal_, {{&guesses}, {&answers}}, {&matches});
    c.device().Run(Reduction{Reduction::kMax, &matches, Segments::Even(total, k), 1, &hits});
    c.device().Run(Reduction{Reduction::kMean, &hits, Segments::Even(1, total), 1, &c[accuracy_]});
    c.device().Run(Reduction{Reduction::kSum, &hits, Segments::Even(1, total), 1, &c[correct_]});
    c.device().Fill(c[total_], total);
  }

 private:
  Input indices_ = In("Indices", kIndices);
  Input label_ = In("Label", kIndices);
  Output accuracy_ = Out("Accuracy");
  Output correct_ = Out("Correct");
  Output total_ = Out("Total");
  Expression equal_ = Equal(Term::Input(0), Term::Input(1));
};

// The statistics are histograms of the predictions for positive and for negative examples. With slide_steps they are
// one for each recent batch, then their sum, then the number of batches so far.
class AreaUnderCurve final : public Metric {
 public:
  using Metric::Metric;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(thresholds_ > 0 && window_ >= 0, "num_thresholds must be positive, and slide_steps not negative");
    c.CheckRank(predict_, 2);
    const DDim& dims = c[predict_].dims();
    OARLOCK_CHECK(dims[1] != 0 && dims[1] <= 2, "Predict must have one or two columns");
    CheckCount(c, label_, dims[0], "there must be one label for each row");
    for (int side = 0; side < 2; ++side) {
      CheckCount(c, before_[side], window_ == 0 ? Bins() : (window_ + 1) * Bins() + 1,
                 "the statistics do not fit num_thresholds and slide_steps");
      c.ShapeLike(after_[side], c[before_[side]]);
    }
    c.Shape(area_, DType::FP64, {1});
  }

  void Compute(Context& c) const override {
    Counts counts[] = {Read(c, before_[0]), Read(c, before_[1])};
    const std::vector<int64_t> labels = c.Integers(label_);
    const std::vector<double> predictions = Reals(c, predict_);
    for (size_t i = 0; i < labels.size(); ++i) {
      const double p = predictions[(i + 1) * c[predict_].dims()[1] - 1];
      OARLOCK_CHECK(p >= 0 && p <= 1, "the prediction ", p, " at position ", i, " is outside [0, 1]");
      OARLOCK_CHECK(labels[i] >= 0, "label ", labels[i], " at position ", i, " is negative");
      // Rounded as the predictions are, so that 0.7 in float32 does not fall short of its bin.
      const double place = c[predict_].type() == DType::FP32 ? static_cast<float>(p * thresholds_) : p * thresholds_;
      const int64_t bin = std::min(static_cast<int64_t>(place), Bins() - 1);
      Counts& side = counts[labels[i] > 0 ? 1 : 0];
      ++side.totals[bin];
      if (window_ > 0) ++side.newest[bin];
    }
    c.device().Fill(c[area_], Area(counts[0].totals.data(), counts[1].totals.data()));
    for (int side = 0; side < 2; ++side) Write(c, counts[side], c[before_[side]], c[after_[side]]);
  }

 private:
  int64_t Bins() const { return int64_t{thresholds_} + 1; }

  // The statistics are a histogram for each batch of the window, their totals, and with a window the number of batches.
  // These are the parts that a batch changes.
  struct Counts {
    std::vector<int64_t> totals;
    std::vector<int64_t> newest;  // It replaces the oldest batch's.
    uint64_t batches = 0;         // Before this one.
  };

  Counts Read(const Context& c, Input input) const {
    const auto* stored = c.device().OnHost(c[input]).data<int64_t>();
    const int64_t bins = Bins();
    Counts counts{{stored + window_ * bins, stored + (window_ + 1) * bins}};
    CheckCounts(counts.totals);
    if (window_ == 0) return counts;
    counts.batches = stored[(window_ + 1) * bins];
    const int64_t* oldest = stored + counts.batches % window_ * bins;
    CheckCounts({oldest, oldest + bins});
    std::ranges::transform(counts.totals, std::span(oldest, bins), counts.totals.begin(), std::minus());
    counts.newest.resize(bins);
    return counts;
  }

  static void CheckCounts(std::span<const int64_t> counts) {
    OARLOCK_CHECK(std::reduce(counts.begin(), counts.end(), uint64_t{0}, std::bit_or<uint64_t>()) >> 62 == 0,
                  "the statistics hold numbers that are no counts");
  }

  void Write(const Context& c, const Counts& counts, const Tensor& before, Tensor& after) const {
    if (after.raw() != before.raw()) c.Apply(copy_, {{&before}}, {&after});
    const auto put = [&](uint64_t histogram, const void* from, int64_t count) {
      c.device().Upload(from, BytesOf(after) + histogram * Bins() * sizeof(int64_t), count * sizeof(int64_t));
    };
    put(window_, counts.totals.data(), Bins());
    if (window_ == 0) return;
    put(counts.batches % window_, counts.newest.data(), Bins());
    const uint64_t batches = counts.batches + 1;
    put(window_ + 1, &batches, 1);
  }

  // By trapezoids, as the threshold falls. It is 0 where the curve does not exist.
  double Area(const int64_t* negatives, const int64_t* positives) const {
    double area = 0;
    double found = 0;
    double mistaken = 0;
    for (int64_t bin = thresholds_; bin >= 0; --bin) {
      if ((positives[bin] | negatives[bin]) == 0) continue;
      const auto right = static_cast<double>(positives[bin]);
      const auto wrong = static_cast<double>(negatives[bin]);
      if (!precision_recall_) {
        area += wrong * (found + right / 2);
      } else if (right > 0) {
        const double precision = (found + right) / (found + right + mistaken + wrong);
        area += right * (precision + (found + mistaken > 0 ? found / (found + mistaken) : precision)) / 2;
      }
      found += right;
      mistaken += wrong;
    }
    const double whole = precision_recall_ ? found : found * mistaken;
    return whole > 0 ? area / whole : 0;
  }

  Input predict_ = In("Predict", kReals);
  Input label_ = In("Label", kIndices);
  Input before_[2] = {In("StatNeg", Only(DType::INT64)), In("StatPos", Only(DType::INT64))};
  Output area_ = Out("AUC");
  Output after_[2] = {InPlace("StatNegOut", before_[0]), InPlace("StatPosOut", before_[1])};
  bool precision_recall_ = Choice("curve", "ROC", {"ROC", "PR"}) == 1;
  int thresholds_ = Attr("num_thresholds", 8191);
  int64_t window_ = Attr("slide_steps", 1);
  Expression copy_ = Term::Input(0);
};

class MeanIntersectionOverUnion final : public Metric {
 public:
  using Metric::Metric;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(classes_ > 0, "num_classes must be positive, not ", classes_);
    CheckCount(c, labels_, Extent(c[predictions_].dims()), "there must be one label for each prediction");
    for (const Input counts : {earlier_wrong_, earlier_correct_}) {
      for (int i = 0; i < counts.count; ++i) c.CheckShape(counts[i], {classes_});
    }
    for (int i = 0; i < earlier_means_.count; ++i) c.CheckOneElement(earlier_means_[i]);
    c.Shape(mean_, DType::FP32, {1});
    for (const Output counts : {wrong_, correct_}) c.Shape(counts, DType::INT32, {classes_});
  }

  void Compute(Context& c) const override {
    const std::vector<int64_t> predictions = c.Integers(predictions_);
    const std::vector<int64_t> labels = c.Integers(labels_);
    CheckLabels(predictions, classes_, "prediction");
    CheckLabels(labels, classes_);
    std::vector<int64_t> wrong = Total(c, earlier_wrong_);
    std::vector<int64_t> correct = Total(c, earlier_correct_);
    for (size_t i = 0; i < labels.size(); ++i) {
      ++(labels[i] == predictions[i] ? correct : wrong)[labels[i]];
      if (labels[i] != predictions[i]) ++wrong[predictions[i]];
    }
    double sum = 0;
    int present = 0;
    for (int k = 0; k < classes_; ++k) {
      if (correct[k] + wrong[k] == 0) continue;
      sum += static_cast<double>(correct[k]) / static_cast<double>(correct[k] + wrong[k]);
      ++present;
    }
    double mean = sum / std::max(present, 1);
    for (int i = 0; i < earlier_means_.count; ++i) mean += Reals(c, earlier_means_[i])[0];
    c.device().Fill(c[mean_], mean);
    UploadElements(c, wrong, c[wrong_]);
    UploadElements(c, correct, c[correct_]);
  }

 private:
  std::vector<int64_t> Total(const Context& c, Input earlier) const {
    const std::vector<int64_t> all = c.Integers(earlier);
    std::vector<int64_t> total(classes_);
    for (size_t i = 0; i < all.size(); ++i) total[i % classes_] += all[i];
    return total;
  }

  Input predictions_ = In("Predictions", kIndices);
  Input labels_ = In("Labels", kIndices);
  Input earlier_wrong_ = In("InWrongs", kIndices, kAnyNumber);
  Input earlier_correct_ = In("InCorrects", kIndices, kAnyNumber);
  Input earlier_means_ = In("InMeanIou", kReals, kAnyNumber);
  Output mean_ = Out("OutMeanIou");
  Output wrong_ = Out("OutWrong");
  Output correct_ = Out("OutCorrect");
  int classes_ = Required<int>("num_classes");
};

class PrecisionRecall final : public Metric {
 public:
  using Metric::Metric;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(classes_ > 0, "class_number must be positive, not ", classes_);
    for (const Input each : {labels_, weights_}) {
      CheckCount(c, each, Extent(c[guesses_].dims()), "there must be one label and weight for each of Indices");
    }
    c.CheckShape(before_, {classes_, kOutcomes});
    for (const Output metrics : {batch_, overall_}) c.Shape(metrics, DType::FP64, {6});
    c.Shape(after_, c[probabilities_].type(), {classes_, kOutcomes});
  }

  void Compute(Context& c) const override {
    const std::vector<int64_t> guesses = c.Integers(guesses_);
    const std::vector<int64_t> labels = c.Integers(labels_);
    CheckLabels(guesses, classes_, "prediction");
    CheckLabels(labels, classes_);
    const std::vector<double> weights = weights_ ? Reals(c, weights_) : std::vector<double>(labels.size(), 1);
    std::vector<double> counts(int64_t{classes_} * kOutcomes);
    for (size_t i = 0; i < labels.size(); ++i) {
      counts[labels[i] * kOutcomes + (guesses[i] == labels[i] ? kFound : kMissed)] += weights[i];
      if (guesses[i] != labels[i]) counts[guesses[i] * kOutcomes + kMistaken] += weights[i];
    }
    const double all = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (auto row = counts.begin(); row != counts.end(); row += kOutcomes) {
      row[kRejected] = all - row[kFound] - row[kMistaken] - row[kMissed];
    }
    UploadElements(c, Measures(counts), c[batch_]);
    if (before_) std::ranges::transform(counts, Reals(c, before_), counts.begin(), std::plus());
    UploadElements(c, Measures(counts), c[overall_]);
    UploadElements(c, counts, c[after_]);
  }

 private:
  enum Outcome : uint8_t { kFound, kMistaken, kRejected, kMissed, kOutcomes };

  // Precision, recall and F1: first of the means over classes, then of all classes pooled.
  std::vector<double> Measures(const std::vector<double>& counts) const {
    const auto share = [](double right, double wrong) { return right + wrong > 0 ? right / (right + wrong) : 1; };
    const auto harmonic = [](double a, double b) { return a + b > 0 ? 2 * a * b / (a + b) : 0; };
    double precision = 0;
    double recall = 0;
    double pooled[kOutcomes] = {};
    for (auto row = counts.begin(); row != counts.end(); row += kOutcomes) {
      precision += share(row[kFound], row[kMistaken]) / classes_;
      recall += share(row[kFound], row[kMissed]) / classes_;
      std::transform(row, row + kOutcomes, pooled, pooled, std::plus());
    }
    const double pooled_precision = share(pooled[kFound], pooled[kMistaken]);
    const double pooled_recall = share(pooled[kFound], pooled[kMissed]);
    return {precision,        recall,        harmonic(precision, recall),
            pooled_precision, pooled_recall, harmonic(pooled_precision, pooled_recall)};
  }

  Input probabilities_ = ShapeIn("MaxProbs");
  Input guesses_ = In("Indices", kIndices);
  Input labels_ = In("Labels", kIndices);
  Input weights_ = In("Weights", kReals, kOptional);
  Input before_ = In("StatesInfo", kReals, kOptional);
  Output batch_ = Out("BatchMetrics");
  Output overall_ = Out("AccumMetrics");
  Output after_ = Out("AccumStatesInfo");
  int classes_ = Required<int>("class_number");
};

class OrderedPairs final : public Metric {
 public:
  using Metric::Metric;

  void Infer(Context& c) const override {
    c.CheckRank(score_, 2);
    const DDim& dims = c[score_].dims();
    OARLOCK_CHECK(dims[1] < 0 || (column_ >= -dims[1] && column_ < dims[1]), "Score has no column ", column_);
    for (const Input each : {label_, query_, weight_}) {
      CheckCount(c, each, dims[0], "there must be one label, query and weight for each row");
    }
    for (const Input count : before_) c.CheckOneElement(count);
    for (const Output count : after_) c.Shape(count, c[score_].type(), {1});
  }

  void Compute(Context& c) const override {
    const std::vector<double> scores = Reals(c, score_);
    const std::vector<double> labels = Reals(c, label_);
    const std::vector<double> weights = weight_ ? Reals(c, weight_) : std::vector<double>(labels.size(), 1);
    const std::vector<int64_t> queries = c.Integers(query_);
    const int64_t width = c[score_].dims()[1];
    const int64_t column = column_ < 0 ? column_ + width : column_;
    double pairs[3] = {};
    std::map<int64_t, std::vector<int64_t>> rows;  // So far, by query.
    for (int64_t i = 0; i < std::ssize(labels); ++i) {
      std::vector<int64_t>& rivals = rows[queries[i]];
      for (const int64_t j : rivals) {
        if (labels[i] == labels[j]) continue;
        const double lead = scores[i * width + column] - scores[j * width + column];
        const double weight = (weights[i] + weights[j]) / 2;
        pairs[lead * (labels[i] - labels[j]) > 0 ? 0 : 1] += weight;
        if (lead == 0) pairs[2] += weight;
      }
      rivals.push_back(i);
    }
    for (int kind = 0; kind < 3; ++kind) {
      Tensor* count = c.IfWanted(after_[kind]);
      if (count != nullptr) c.device().Fill(*count, pairs[kind] + (before_[kind] ? Reals(c, before_[kind])[0] : 0));
    }
  }

 private:
  Input score_ = In("Score", kReals);
  Input label_ = In("Label", kReals);
  Input query_ = In("QueryID", kIndices);
  Input before_[3] = {In("AccumulatePositivePair", kReals, kOptional), In("AccumulateNegativePair", kReals, kOptional),
                      In("AccumulateNeutralPair", kReals, kOptional)};
  Input weight_ = In("Weight", kReals, kOptional);
  Output after_[3] = {Out("PositivePair"), Out("NegativePair"), Out("NeutralPair", kOptional)};
  int column_ = Attr("column", 0);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Accuracy>("accuracy", "The share of rows of Indices that hold their label.");
  Register<AreaUnderCurve>("auc", "The area under the ROC or precision-recall curve, over all or recent batches.");
  Register<MeanIntersectionOverUnion>("mean_iou", "The intersection over union, averaged over the classes that occur.");
  Register<PrecisionRecall>("precision_recall", "Macro and micro precision, recall and F1, of this batch and so far.");
  Register<OrderedPairs>("positive_negative_pair",
                         "Counts each query's pairs that are in order, not in order, and tied.");
}

}  // namespace oarlock
