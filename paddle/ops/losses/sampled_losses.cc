// Losses over many classes that score only a few for each example: a sample, or a path through a tree.
#include <bit>
#include <unordered_set>

#include "paddle/core/convert.h"
#include "paddle/ops/common/ragged.h"
#include "paddle/ops/losses/losses.h"
#include "paddle/ops/sources/random.h"

namespace oarlock {
namespace {

constexpr int64_t kNoRow = -2;  // Not -1, which means "no padding" to lookup_table.

// Zipf's law over [0, range), for classes that are sorted by falling frequency.
class LogUniform {
 public:
  explicit LogUniform(int64_t range) : range_(range), log_range_(std::log1p(static_cast<double>(range))) {}

  int64_t Draw(uint64_t bits) const {
    return std::min(static_cast<int64_t>(std::expm1(UnitInterval(bits) * log_range_)), range_ - 1);
  }
  double Probability(int64_t id) const { return std::log1p(1 / static_cast<double>(id + 1)) / log_range_; }

 private:
  int64_t range_;
  double log_range_;
};

// A sum of losses of the scores x . W[row] + Bias[row], for some rows for each x. Each such op has a twin,
// <type>_slopes, which gives those rows and the derivatives by their scores.
class ChosenRows : public Op {
 public:
  ChosenRows(Binder& binder, bool slopes, const char* x, const char* table, const char* loss)
      : Op(binder),
        x_(In(x, kReals)),
        table_(In(table, kReals)),
        out_(Out(slopes ? "Slopes" : loss)),
        rows_(slopes ? Out("Rows") : Output()) {}

 protected:
  bool GivesSlopes() const { return static_cast<bool>(rows_); }

  void ShapeOutputs(Context& c, int64_t rows_each) const {
    c.CheckRank(x_, 2);
    const DDim& x = c[x_].dims();
    c.CheckSameType(x_, table_);
    c.CheckSameType(x_, bias_);
    c.CheckShape(table_, {kUnknown, x[1]});
    OARLOCK_CHECK(!bias_ || Agree(Extent(c[bias_].dims()), c[table_].dims()[0]),
                  "Bias must have one value for each row");
    c.ShapeLike(out_, c[x_]).Resize({x[0], GivesSlopes() ? rows_each : 1});
    if (GivesSlopes()) c.Shape(rows_, DType::INT64, {x[0], rows_each});
  }

  // `rows` and `scores` are [examples, rows for each].
  void Score(const Context& c, const Tensor& rows, Tensor& scores) const {
    const DDim& x = c[x_].dims();
    Temporary chosen(c, scores.type(), {x[0], rows.dims()[1], x[1]});
    const Tensor repeated = Reshaped(c[x_], {x[0], 1, x[1]});
    c.device().Run(Gather{&c[table_], &rows, &chosen, kNoRow});
    c.Apply(product_, {{&chosen}, {&repeated}}, {&chosen});
    ReduceAxes(c, Reduction::kSum, chosen, 1U << 2, scores);
    if (!bias_) return;
    Temporary offsets(c, scores.type(), scores.dims());
    const Tensor bias = Reshaped(c[bias_], {c[bias_].numel(), 1});
    c.device().Run(Gather{&bias, &rows, &offsets, kNoRow});
    c.Apply(sum_, {{&scores}, {&offsets}}, {&scores});
  }

  // `extra` are the twin's inputs that this op does not have.
  void PassBack(Backward& b, Backward::Arguments extra) const {
    for (int i = 0; i < std::ssize(inputs()); ++i) extra.emplace_back(inputs()[i].slot, b[Input{i, 1}]);
    const Refs twin = b.Emit(type() + "_slopes", extra, b.attrs(), {{"Slopes", 1}, {"Rows", 1}});
    const Ref rows = twin[1];
    const Ref slopes = b.Formula(Term::Input(0) * Term::Input(1), {twin[0], b.Grad(out_)});
    const auto to_table = [&](Ref table, Ref terms, bool sparse) {
      return b.Call("lookup_table_v2_grad", {{"W", table}, {"Ids", rows}, {"Out@GRAD", terms}},
                    {{"padding_idx", kNoRow}, {"is_sparse", sparse}}, "W@GRAD");
    };
    if (b.Wants(x_)) {
      const Ref chosen = b.Call("lookup_table_v2", {{"W", b[table_]}, {"Ids", rows}}, {{"padding_idx", kNoRow}});
      const Ref terms = b.Formula(Term::Input(0) * Term::Input(1), {slopes, chosen});
      b.Set(x_, b.ReshapeLike(SumAlong(b, terms, 1), b[x_]));
    }
    if (b.Wants(table_)) {
      const Ref x = b.Call("unsqueeze", {{"X", b[x_]}}, {{"axes", std::vector{1}}});
      b.Set(table_, to_table(b[table_], b.Formula(Term::Input(0) * Term::Input(1), {slopes, x}), sparse_));
    }
    if (bias_ && b.Wants(bias_)) b.Set(bias_, b.ReshapeLike(to_table(Column(b, b[bias_]), slopes, false), b[bias_]));
  }

  Input x_;
  Input table_;
  Input bias_ = In("Bias", kReals, kOptional);
  Input label_ = In("Label", kIndices);
  Output out_;
  Output rows_;

 private:
  bool sparse_ = Attr("is_sparse", false);
  Expression product_ = Term::Input(0) * Term::Input(1);
  Expression sum_ = Term::Input(0) + Term::Input(1);
};

class NoiseContrastive final : public ChosenRows {
 public:
  NoiseContrastive(Binder& binder, bool slopes) : ChosenRows(binder, slopes, "Input", "Weight", "Cost") {
    if (slopes) {
      drawn_ = In("SampleLabels", kIndices);
    } else {
      keys_.emplace(*this);
      samples_ = Out("SampleLabels");
      IgnoreOutputs({"SampleLogits"});
    }
    OARLOCK_CHECK(sampler_ >= kUniform && sampler_ <= kCustom, "sampler must be 0, 1 or 2, not ", sampler_);
    OARLOCK_CHECK(sampler_ != kCustom || (probabilities_ && aliases_ && alias_probabilities_),
                  "the custom sampler needs CustomDistProbs, CustomDistAlias and CustomDistAliasProbs");
    OARLOCK_CHECK(negatives_ > 0, "num_neg_samples must be positive, not ", negatives_);
    OARLOCK_CHECK(fixed_.empty() || std::ssize(fixed_) == negatives_,
                  "custom_neg_classes must have num_neg_samples ids");

    // The odds of data against noise are sigmoid(score) to the expected count in the noise.
    const Term score = Term::Input(0);
    const Term truth = Term::Input(2);
    const Term log_odds = -LogisticLoss(score, 1) - Log(Term::Input(1));
    const Term weight = weights_ ? Term::Input(3) : 1;
    term_ =
        (slopes ? (Sigmoid(log_odds) - truth) * Sigmoid(-score) : LogisticLoss(Select(truth, -log_odds, log_odds), 0)) *
        weight;
  }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(label_, 1);
    const int64_t trues = Extent(c[label_].dims(), 1);
    const int64_t each = trues < 0 ? kUnknown : trues + negatives_;
    ShapeOutputs(c, each);
    const int64_t examples = c[x_].dims()[0];
    OARLOCK_CHECK(Agree(c[label_].dims()[0], examples), "Label must have a row for each example");
    OARLOCK_CHECK(classes_ >= 2, "num_total_classes must be at least 2, not ", classes_);
    c.CheckShape(table_, {classes_, kUnknown});
    OARLOCK_CHECK(!weights_ || Agree(Extent(c[weights_].dims()), examples),
                  "there must be one weight for each example");
    for (const Input table : {probabilities_, aliases_, alias_probabilities_}) c.CheckShape(table, {classes_});
    c.CheckShape(drawn_, {examples, each});
    if (samples_) c.Shape(samples_, DType::INT64, {examples, each});
  }

  void Compute(Context& c) const override {
    Tensor& rows = c[GivesSlopes() ? rows_ : samples_];
    const std::vector<int64_t> ids = GivesSlopes() ? c.Integers(drawn_) : Sample(c);
    CheckLabels(ids, classes_, "class");
    UploadElements(c, ids, rows);
    const DType type = c[x_].type();
    Temporary scores(c, type, rows.dims());
    Score(c, rows, scores);

    Temporary noise(c, type, rows.dims());
    UploadElements(c, ExpectedCounts(c, ids), noise);
    std::vector<int64_t> is_true(rows.dims()[1], 1);
    std::fill(is_true.end() - negatives_, is_true.end(), 0);
    const Temporary truth(c, is_true);
    const Tensor weights = weights_ ? Reshaped(c[weights_], {rows.dims()[0]}) : Tensor();
    c.Apply(term_, {{&scores}, {&noise}, {&truth, 1}, {&weights}}, {GivesSlopes() ? &c[out_] : &scores});
    if (!GivesSlopes()) ReduceAxes(c, Reduction::kSum, scores, 1U << 1, c[out_]);
  }

  void Gradient(Backward& b) const override {
    GivesSlopes() ? b.Delegate() : PassBack(b, {{"SampleLabels", b[samples_]}});
  }

 private:
  enum Sampler : uint8_t { kUniform, kLogUniform, kCustom };

  // As in Paddle, the last class is never drawn from it.
  LogUniform Zipf() const { return LogUniform(classes_ - 1); }

  // Each example's labels, and then its noise.
  std::vector<int64_t> Sample(const Context& c) const {
    const std::vector<int64_t> labels = c.Integers(label_);
    CheckLabels(labels, classes_);
    const int64_t trues = Extent(c[label_].dims(), 1);
    const uint64_t key = keys_->Next(seed_);
    const LogUniform zipf = Zipf();
    const Tensor* kept = sampler_ == kCustom ? &c.device().OnHost(c[alias_probabilities_]) : nullptr;
    const Tensor* aliases = sampler_ == kCustom ? &c.device().OnHost(c[aliases_]) : nullptr;
    const auto draw = [&](uint64_t bits) {
      if (sampler_ == kLogUniform) return zipf.Draw(bits);
      const auto id = static_cast<int64_t>(bits % classes_);
      const bool stays = kept == nullptr || UnitInterval(RandomBits(bits, 0)) < ElementAs<double>(*kept, id);
      const int64_t alias = stays ? id : ElementAs<int64_t>(*aliases, id);
      return alias < 0 ? id : alias;
    };
    std::vector<int64_t> ids;
    for (int64_t i = 0; i < c[x_].dims()[0]; ++i) {
      ids.insert(ids.end(), labels.begin() + i * trues, labels.begin() + (i + 1) * trues);
      for (int j = 0; j < negatives_; ++j)
        ids.push_back(fixed_.empty() ? draw(RandomBits(key, ids.size())) : fixed_[j]);
    }
    return ids;
  }

  std::vector<double> ExpectedCounts(const Context& c, const std::vector<int64_t>& ids) const {
    const LogUniform zipf = Zipf();
    const Tensor* custom = sampler_ == kCustom ? &c.device().OnHost(c[probabilities_]) : nullptr;
    std::vector<double> counts(ids.size());
    std::ranges::transform(ids, counts.begin(), [&](int64_t id) {
      if (custom != nullptr) return negatives_ * ElementAs<double>(*custom, id);
      return negatives_ * (sampler_ == kUniform ? 1.0 / classes_ : zipf.Probability(id));
    });
    return counts;
  }

  Input weights_ = In("SampleWeight", kReals, kOptional);
  Input probabilities_ = In("CustomDistProbs", kReals, kOptional);
  Input aliases_ = In("CustomDistAlias", kIndices, kOptional);
  Input alias_probabilities_ = In("CustomDistAliasProbs", kReals, kOptional);
  Input drawn_;
  Output samples_;
  int classes_ = Required<int>("num_total_classes");
  int negatives_ = Attr("num_neg_samples", 10);
  int sampler_ = Attr("sampler", 0);
  int seed_ = Attr("seed", 0);
  std::vector<int> fixed_ = Attr<std::vector<int>>("custom_neg_classes", {});
  std::optional<RandomKeys> keys_;
  Expression term_;
};

class HierarchicalSigmoid final : public ChosenRows {
 public:
  HierarchicalSigmoid(Binder& binder, bool slopes) : ChosenRows(binder, slopes, "X", "W", "Out") {
    IgnoreOutputs({"PreOut", "W_Out"});
    OARLOCK_CHECK(nodes_.count == turns_.count, "PathTable and PathCode must be given together");
    OARLOCK_CHECK(nodes_ || classes_ >= 2, "num_classes must be at least 2, not ", classes_);
    // As in Paddle, a step past the end of a short path scores 0, and so costs a constant log 2.
    term_ = slopes ? Sigmoid(Term::Input(0)) - Term::Input(1) : LogisticLoss(Term::Input(0), Term::Input(1));
  }

  void Infer(Context& c) const override {
    if (nodes_) c.CheckRank(nodes_, 2);
    ShapeOutputs(c, Depth(c));
    const int64_t examples = c[x_].dims()[0];
    OARLOCK_CHECK(nodes_ || Agree(Extent(c[label_].dims()), examples), "there must be one label for each example");
    for (const Input path : {nodes_, turns_}) c.CheckShape(path, {examples, Depth(c)});
  }

  void Compute(Context& c) const override {
    const DDim dims{c[x_].dims()[0], Depth(c)};
    const Paths paths = nodes_ ? GivenPaths(c) : HeapPaths(c);
    Temporary rows(c, paths.nodes);
    Temporary turns(c, paths.turns);
    Temporary scores(c, c[x_].type(), dims);
    Score(c, rows.Resize(dims), scores);
    c.Apply(term_, {{&scores}, {&turns.Resize(dims)}}, {GivesSlopes() ? &c[out_] : &scores});
    GivesSlopes() ? UploadElements(c, paths.nodes, c[rows_]) : ReduceAxes(c, Reduction::kSum, scores, 1U << 1, c[out_]);
  }

  void Gradient(Backward& b) const override { GivesSlopes() ? b.Delegate() : PassBack(b, {}); }

 private:
  struct Paths {
    std::vector<int64_t> nodes;
    std::vector<int64_t> turns;
  };

  int64_t Depth(const Context& c) const {
    return nodes_ ? c[nodes_].dims()[1] : static_cast<int64_t>(std::bit_width(static_cast<uint32_t>(classes_ - 1)));
  }

  // A path ends at its first negative node.
  Paths GivenPaths(const Context& c) const {
    Paths paths{c.Integers(nodes_), c.Integers(turns_)};
    const int64_t depth = Depth(c);
    for (int64_t i = 0; i < std::ssize(paths.nodes); ++i) {
      const bool ended = paths.nodes[i] < 0 || (i % depth > 0 && paths.nodes[i - 1] == kNoRow);
      if (ended) paths.nodes[i] = kNoRow;
      paths.turns[i] = !ended && paths.turns[i] != 0 ? 1 : 0;
    }
    return paths;
  }

  // In a binary heap whose root is 1, the classes are the leaves from num_classes on.
  Paths HeapPaths(const Context& c) const {
    const std::vector<int64_t> labels = c.Integers(label_);
    CheckLabels(labels, classes_);
    Paths paths;
    for (const int64_t label : labels) {
      for (int64_t step = 0, place = label + classes_; step < Depth(c); ++step, place /= 2) {
        paths.nodes.push_back(place > 1 ? place / 2 - 1 : kNoRow);
        paths.turns.push_back(place > 1 ? place % 2 : 0);
      }
    }
    return paths;
  }

  Input nodes_ = In("PathTable", kIndices, kOptional);
  Input turns_ = In("PathCode", kIndices, kOptional);
  int classes_ = Attr("num_classes", 2);
  Expression term_;
};

// Where the logits of these classes, [examples, any], lie among all.
std::vector<int64_t> FlatPlaces(std::vector<int64_t> samples, const DDim& logits) {
  CheckLabels(samples, logits[1], "class");
  const int64_t each = std::ssize(samples) / std::max<int64_t>(logits[0], 1);
  for (int64_t i = 0; i < std::ssize(samples); ++i) samples[i] += i / each * logits[1];
  return samples;
}

class SampleLogits final : public Op {
 public:
  explicit SampleLogits(Binder& binder) : Op(binder) {
    IgnoreOutputs({"LogitsDim", "LabelsDim"});
    OARLOCK_CHECK(!custom_ || (given_ && given_counts_),
                  "use_customized_samples needs CustomizedSamples and CustomizedProbabilities");
  }

  void Infer(Context& c) const override {
    c.CheckRank(logits_, 2);
    const DDim& logits = c[logits_].dims();
    c.CheckShape(labels_, {logits[0], kUnknown});
    OARLOCK_CHECK(count_ > 0 && logits[1] != 0, "num_samples and the number of classes must be positive");
    OARLOCK_CHECK(custom_ || !unique_ || logits[1] < 0 || count_ <= logits[1], "num_samples is ", count_,
                  ", but there are only ", logits[1], " classes");
    const int64_t trues = c[labels_].dims()[1];
    const DDim dims{logits[0], trues < 0 ? kUnknown : trues + count_};
    for (const Input given : {given_, given_counts_}) c.CheckShape(given, dims);
    c.Shape(samples_, DType::INT64, dims);
    for (const Output output : {counts_, out_}) c.Shape(output, c[logits_].type(), dims);
    c.Shape(places_, DType::INT64, {logits[0], trues});
  }

  void Compute(Context& c) const override {
    const Tensor& logits = c[logits_];
    const int64_t trues = c[labels_].dims()[1];
    const std::vector<int64_t> samples = custom_ ? c.Integers(given_) : Sample(c);
    if (custom_) c.Apply(copy_, {{&c[given_counts_]}}, {&c[counts_]});
    UploadElements(c, samples, c[samples_]);
    const Tensor flat = Reshaped(logits, {logits.numel(), 1});
    const Temporary places(c, FlatPlaces(samples, logits.dims()));
    c.device().Run(Gather{&flat, &places, &c[out_]});

    std::vector<int64_t> hits(samples.size());
    std::vector<int64_t> columns;
    for (auto row = samples.begin(); row != samples.end(); row += trues + count_) {
      for (int64_t j = 0; j < trues; ++j) columns.push_back(j);
      for (auto id = row + trues; remove_hits_ && id != row + trues + count_; ++id) {
        hits[id - samples.begin()] = std::find(row, row + trues, *id) != row + trues ? 1 : 0;
      }
    }
    UploadElements(c, columns, c[places_]);
    Temporary hit(c, hits);
    c.Apply(corrected_, {{&c[out_]}, {&c[counts_]}, {&hit.Resize(c[out_].dims())}}, {&c[out_]});
  }

 private:
  // Each example's labels, and then one sample that all share. Also sets how often each is expected in a sample.
  std::vector<int64_t> Sample(const Context& c) const {
    const DDim& dims = c[logits_].dims();
    const std::vector<int64_t> labels = c.Integers(labels_);
    CheckLabels(labels, dims[1]);
    const LogUniform zipf(dims[1]);
    const uint64_t key = keys_.Next(seed_);
    std::vector<int64_t> drawn;
    std::unordered_set<int64_t> seen;
    int64_t tries = 0;
    while (std::ssize(drawn) < count_) {
      const int64_t id = zipf.Draw(RandomBits(key, tries++));
      if (!unique_ || seen.insert(id).second) drawn.push_back(id);
    }
    const int64_t trues = c[labels_].dims()[1];
    std::vector<int64_t> samples;
    for (int64_t i = 0; i < dims[0]; ++i) {
      samples.insert(samples.end(), labels.begin() + i * trues, labels.begin() + (i + 1) * trues);
      samples.insert(samples.end(), drawn.begin(), drawn.end());
    }
    std::vector<double> counts(samples.size());
    std::ranges::transform(samples, counts.begin(), [&](int64_t id) {
      const double p = zipf.Probability(id);
      return tries == count_ ? p * count_ : -std::expm1(static_cast<double>(tries) * std::log1p(-p));
    });
    UploadElements(c, counts, c[counts_]);
    return samples;
  }

  Input logits_ = In("Logits", kReals);
  Input labels_ = In("Labels", kIndices);
  Input given_ = In("CustomizedSamples", kIndices, kOptional);
  Input given_counts_ = In("CustomizedProbabilities", kReals, kOptional);
  Output samples_ = Out("Samples");
  Output counts_ = Out("Probabilities");
  Output out_ = Out("SampledLogits");
  Output places_ = Out("SampledLabels");
  bool custom_ = Attr("use_customized_samples", false);
  bool unique_ = Attr("uniq", true);
  bool remove_hits_ = Attr("remove_accidental_hits", true);
  int count_ = Required<int>("num_samples");
  int seed_ = Attr("seed", 0);
  RandomKeys keys_{*this};
  Expression copy_ = Term::Input(0);
  Expression corrected_ = Term::Input(0) - Clamp(Log(Term::Input(1)), -1e20, 1e20) - Term::Input(2) * 1e20;
};

class SampleLogitsGradient final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRank(logits_, 2);
    c.CheckShape(samples_, {c[logits_].dims()[0], kUnknown});
    c.CheckShape(upstream_, c[samples_].dims());
    c.ShapeLike(out_, c[logits_]).set_type(c[upstream_].type());
  }

  void Compute(Context& c) const override {
    c.device().Fill(c[out_], 0);
    Tensor flat = Reshaped(c[out_], {c[out_].numel(), 1});
    const Temporary places(c, FlatPlaces(c.Integers(samples_), c[out_].dims()));
    c.device().Run(ScatterAdd{&c[upstream_], &places, &flat});
  }

 private:
  Input logits_ = ShapeIn("Logits");
  Input samples_ = In("Samples", kIndices);
  Input upstream_ = In("SampledLogits@GRAD", kReals);
  Output out_ = Out("Logits@GRAD");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<NoiseContrastive>("nce", "The loss of telling each label from classes drawn at random.", false);
  Register<NoiseContrastive>("nce_slopes", "The derivatives of nce by the scores of its classes.", true);
  Register<HierarchicalSigmoid>("hierarchical_sigmoid", "The logistic losses along each label's path in a tree.",
                                false);
  Register<HierarchicalSigmoid>("hierarchical_sigmoid_slopes", "Its derivatives by the scores of the nodes.", true);
  Register<SampleLogits>("sample_logits", "The logits of the labels and of a sample, less their log expected counts.");
  Register<SampleLogitsGradient>("sample_logits_grad", "Adds each sampled logit's gradient to its class.");
}

}  // namespace oarlock
