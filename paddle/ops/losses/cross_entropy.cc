// Losses of scores for classes against labels. No gradient passes to a label, be it soft.
#include <numbers>

#include "paddle/device/labels.h"
#include "paddle/ops/losses/losses.h"
#include "paddle/program/binder.h"
#include "paddle/program/generation.h"
#include "paddle/program/weighted_labels.h"

namespace oarlock {
namespace {

// Scores with an axis of classes, and a label for each place on the other axes.
class Labelled : public Op {
 public:
  using Op::Op;

 protected:
  int Axis(const DDim& scores) const { return CheckedAxis(axis_, scores.size()); }

  DDim OnePerLabel(DDim scores) const {
    scores[Axis(scores)] = 1;
    return scores;
  }

  // The labels have the axis of classes as 1, or lack it.
  void CheckHardLabels(const Context& c, const DDim& scores) const {
    OARLOCK_CHECK(Contains(kIndices, c[label_].type()), "Label must be int32 or int64 unless soft_label is set");
    DDim without;
    for (int axis = 0; axis < scores.size(); ++axis) {
      if (axis != Axis(scores)) without.push_back(scores[axis]);
    }
    if (!Agree(c[label_].dims(), without)) c.CheckShape(label_, OnePerLabel(scores));
  }

  void CheckAnyLabels(const Context& c, Input scores, bool soft) const {
    if (!soft) return CheckHardLabels(c, c[scores].dims());
    c.CheckSameType(scores, label_);
    c.CheckShape(label_, c[scores].dims());
  }

  Labels HardLabels(const Context& c, const DDim& scores) const {
    const int axis = Axis(scores);
    return {&c[label_], Extent(scores, 0, axis), scores[axis], Extent(scores, axis + 1), ignored_};
  }

  Backward::Attrs LabelAttrs() const {
    return {{"axis", axis_}, {"ignores", ignored_.has_value()}, {"ignore_index", ignored_.value_or(0)}};
  }

  Ref Cost(Backward& b, Ref scores) const {
    return b.Call("label_cost", {{"X", scores}, {"Label", b[label_]}}, LabelAttrs());
  }

  // weights * (base - one_hot(label)), with the shape of `like`.
  Ref Residual(Backward& b, Ref weights, Ref like, Ref base = {}) const {
    return b.Call("label_residual", {{"X", weights}, {"Label", b[label_]}, {"Like", like}, {"Base", base}},
                  LabelAttrs());
  }

  // The cross entropy of probabilities, and its gradient.
  void Surprise(const Context& c, const Tensor& probabilities, bool soft, Tensor& loss) const {
    // As in Paddle, a probability of 0 costs 1e20, so that a mean stays finite.
    const auto surprise = [](const Term& p) { return Select(p, 0 - Log(p), 1e20); };
    static const Expression hard_loss = surprise(-Term::Input(0));
    static const Expression soft_term = surprise(Term::Input(0)) * Term::Input(1);
    const DDim& dims = probabilities.dims();
    if (soft) return ReduceExpression(c, soft_term, {{&probabilities}, {&c[label_]}}, 1U << Axis(dims), loss);
    c.device().Run(LabelCost{HardLabels(c, dims), &probabilities, &loss, -1});
    c.Apply(hard_loss, {{&loss}}, {&loss});
  }

  Ref SurpriseSlope(Backward& b, Input probabilities, bool soft, Output loss) const {
    const Term label = Term::Input(1);
    const Term dy = Term::Input(2);
    if (soft) {
      return b.Formula(Select(label, -label * dy / Term::Input(0), 0), {b[probabilities], b[label_], b.Grad(loss)});
    }
    // e^loss is 1 / x at the label.
    return Residual(b, b.Formula(Exp(Term::Input(0)) * dy, {b[loss], {}, b.Grad(loss)}), b[probabilities]);
  }

  void DeclareLabelAttrs() {
    axis_ = Attr("axis", -1);
    ignored_ = Attr("ignore_index", int64_t{0});
    if (!Attr("ignores", false)) ignored_.reset();
  }

  Input label_ = In("Label", kReals | kIndices);
  int axis_ = -1;
  std::optional<int64_t> ignored_;
};

class LabelCostOp final : public Labelled {
 public:
  explicit LabelCostOp(Binder& binder) : Labelled(binder) { DeclareLabelAttrs(); }

  void Infer(Context& c) const override {
    CheckHardLabels(c, c[x_].dims());
    c.Shape(out_, c[x_].type(), OnePerLabel(c[x_].dims()));
  }
  void Compute(Context& c) const override { c.device().Run(LabelCost{HardLabels(c, c[x_].dims()), &c[x_], &c[out_]}); }
  void Gradient(Backward& b) const override { b.Set(x_, Residual(b, b.Grad(out_), b[x_])); }

 private:
  Input x_ = In("X", kReals);
  Output out_ = Out("Out");
};

class LabelResidualOp final : public Labelled, public WeightedLabels {
 public:
  explicit LabelResidualOp(Binder& binder) : Labelled(binder) { DeclareLabelAttrs(); }

  void Infer(Context& c) const override {
    CheckHardLabels(c, c[like_].dims());
    c.CheckSameType(weights_, base_);
    c.CheckShape(base_, c[like_].dims());
    OARLOCK_CHECK(Agree(Extent(c[weights_].dims()), Extent(c[label_].dims())), "X must have a weight for each label");
    c.ShapeLike(out_, c[like_]).set_type(c[weights_].type());
  }

  void Compute(Context& c) const override { c.device().Run(ResidualIn(c)); }

  bool IsOneHot() const override { return !base_; }
  LabelResidual ResidualIn(const Context& c) const override {
    return {HardLabels(c, c[out_].dims()), &c[weights_], c.IfGiven(base_), &c[out_]};
  }

  void Gradient(Backward& b) const override {
    Ref slope = Cost(b, b.Grad(out_));
    if (base_) {
      const Ref labels = b.ReshapeLike(b[label_], slope);
      const Term product = Term::Input(1) * Term::Input(2);
      const Term counted =
          ignored_ ? Select(Equal(Term::Input(0), static_cast<double>(*ignored_)), 0, product) : product;
      b.Set(base_, b.Formula(counted, {labels, b.ReshapeLike(b[weights_], slope), b.Grad(out_)}));
      const Ref total = SumAlong(b, b.Formula(counted, {labels, b[base_], b.Grad(out_)}), axis_);
      slope = b.Formula(Term::Input(0) + Term::Input(1), {slope, total});
    }
    b.Set(weights_, b.ReshapeLike(slope, b[weights_]));
  }

 private:
  Input weights_ = In("X", kReals);
  Input like_ = ShapeIn("Like");
  Input base_ = In("Base", kReals, kOptional);
  Output out_ = InPlace("Out", base_);
};

class SoftmaxCrossEntropy : public Labelled {
 public:
  explicit SoftmaxCrossEntropy(Binder& binder) : Labelled(binder) {
    axis_ = Attr("axis", -1);
    ignored_ = Attr("ignore_index", -100);
    Attr("numeric_stable_mode", true);  // It always is.
    normalized_ = !Optional<bool>("use_softmax") && binder.desc() != nullptr && binder.desc()->HasAttr("use_softmax");
  }

  void Infer(Context& c) const override {
    CheckAnyLabels(c, logits_, soft_);
    c.ShapeLike(softmax_, c[logits_]);
    Tensor& loss = c.Shape(loss_, c[logits_].type(), OnePerLabel(c[logits_].dims()));
    if (Axis(loss.dims()) != 0) loss.ShareLoDWith(c[logits_]);
  }

  void Compute(Context& c) const override { Score(c, c[loss_]); }

  void Gradient(Backward& b) const override { Differentiate(b, b.Has(loss_) ? b.Grad(loss_) : Ref()); }

 protected:
  void Score(const Context& c, Tensor& loss) const {
    const Tensor& logits = c[logits_];
    if (normalized_) {
      c.Apply(copy_, {{&logits}}, {&c[softmax_]});
      return Surprise(c, logits, soft_, loss);
    }
    const Labels labels = HardLabels(c, logits.dims());
    Temporary peaks(c, loss.type(), loss.dims());
    Temporary log_totals(c, loss.type(), loss.dims());
    const Softmax softmax{&logits, Segments::Even(labels.outer, labels.classes), labels.inner, &c[softmax_]};
    // The softmax may overwrite the logits. An ignored label counts as one whose logit is +inf, which costs nothing.
    if (!soft_) c.device().Run(LabelCost{labels, &logits, &loss, -kInfinity});
    c.device().Run(SoftmaxWithTotals{softmax, &peaks, &log_totals});
    if (soft_) {
      return ReduceExpression(c, soft_term_, {{&logits}, {&peaks}, {&log_totals}, {&c[label_]}},
                              1U << Axis(logits.dims()), loss);
    }
    c.Apply(hard_loss_, {{&loss}, {&peaks}, {&log_totals}}, {&loss});
  }

  // `upstream` is the gradient of each label's loss, if there is one.
  void Differentiate(Backward& b, Ref upstream) const {
    if (normalized_) {
      if (upstream) b.Set(logits_, SurpriseSlope(b, logits_, soft_, loss_));
      return b.Has(softmax_) ? b.Set(logits_, b.Grad(softmax_)) : void();
    }
    const Term p = Term::Input(0);
    if (upstream && soft_) {
      // The labels need not add up to 1.
      b.Set(logits_, b.Formula((p * Term::Input(1) - Term::Input(2)) * Term::Input(3),
                               {b[softmax_], SumAlong(b, b[label_], axis_), b[label_], upstream}));
    } else if (upstream) {
      b.Set(logits_, Residual(b, upstream, b[softmax_], b[softmax_]));
    }
    if (!b.Has(softmax_)) return;
    const Ref total = SumAlong(b, b.Formula(p * Term::Input(1), {b[softmax_], b.Grad(softmax_)}), axis_);
    b.Set(logits_, b.Formula(p * (Term::Input(2) - Term::Input(1)), {b[softmax_], total, b.Grad(softmax_)}));
  }

  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  Input logits_ = In("Logits", kReals);
  bool soft_ = Attr("soft_label", false);
  Output softmax_ = InPlace("Softmax", soft_ ? Input() : logits_);
  Output loss_ = Out("Loss");
  bool normalized_;  // The logits are probabilities already.
  Expression copy_ = Term::Input(0);
  Expression hard_loss_ =
      Select(Equal(Term::Input(0), -kInfinity), 0, Term::Input(0) + Term::Input(1) + Term::Input(2));
  Expression soft_term_ =
      Select(Term::Input(3), (Term::Input(1) - Term::Input(0) + Term::Input(2)) * Term::Input(3), 0);
};

// The usual loss of a classifier as one op, for eager mode.
class MeanCrossEntropy final : public SoftmaxCrossEntropy {
 public:
  explicit MeanCrossEntropy(Binder& binder) : SoftmaxCrossEntropy(binder) {
    OARLOCK_CHECK(!soft_ && !normalized_, "it takes logits and class numbers");
  }

  void Infer(Context& c) const override {
    SoftmaxCrossEntropy::Infer(c);
    c.Shape(shares_, c[loss_].type(), c[loss_].dims());
    c[loss_].Resize({}).DropLoD();
  }

  void Compute(Context& c) const override {
    Tensor& shares = c[shares_];
    const AxisSet all = AllAxes(shares.dims().size());
    const Tensor labels = Reshaped(c[label_], shares.dims());
    Temporary losses(c, shares.type(), shares.dims());
    Score(c, losses);
    c.Apply(counted_, {{&labels}}, {&shares});
    ReduceAxes(c, Reduction::kSum, shares, all, c[loss_]);
    c.Apply(share_out_, {{&shares}, {&c[loss_]}, {&losses}}, {&shares, &losses});
    ReduceAxes(c, Reduction::kSum, losses, all, c[loss_]);
  }

  void Gradient(Backward& b) const override {
    Differentiate(b, b.Has(loss_) ? b.Formula(Term::Input(0) * Term::Input(1), {b[shares_], b.Grad(loss_)}) : Ref());
  }

 private:
  Output shares_ = Out("Shares");  // Of each label in the mean.
  Expression counted_ = Not(Equal(Term::Input(0), static_cast<double>(ignored_.value_or(0))));
  Term share_ = Term::Input(0) / Max(Term::Input(1), 1);
  Expression share_out_{std::vector{share_, share_* Term::Input(2)}};
};

class CrossEntropy final : public Labelled {
 public:
  CrossEntropy(Binder& binder, bool may_be_soft) : Labelled(binder), soft_(may_be_soft && Attr("soft_label", false)) {
    ignored_ = Attr("ignore_index", -100);
    if (!may_be_soft) IgnoreOutputs({"XShape", "MatchX"});
  }

  void Infer(Context& c) const override {
    CheckAnyLabels(c, x_, soft_);
    DDim dims = OnePerLabel(c[x_].dims());
    if (c[label_].dims().size() < dims.size()) dims.pop_back();
    Tensor& y = c.Shape(y_, c[x_].type(), dims);
    if (c[x_].dims().size() > 1) y.ShareLoDWith(c[x_]);
  }

  void Compute(Context& c) const override { Surprise(c, c[x_], soft_, c[y_]); }
  void Gradient(Backward& b) const override { b.Set(x_, SurpriseSlope(b, x_, soft_, y_)); }

 private:
  Input x_ = In("X", kReals);
  Output y_ = Out("Y");
  bool soft_;
};

class NegativeLogLikelihood final : public Labelled {
 public:
  explicit NegativeLogLikelihood(Binder& binder) : Labelled(binder) {
    axis_ = 1;
    ignored_ = Attr("ignore_index", int64_t{-100});
    counted_ = Not(Equal(Term::Input(0), static_cast<double>(*ignored_)));
  }

  void Infer(Context& c) const override {
    CheckHardLabels(c, c[x_].dims());
    c.CheckSameType(x_, weight_);
    c.CheckShape(weight_, {c[x_].dims()[1]});
    c.Shape(out_, c[x_].type(), reduction_ == kNone ? c[label_].dims() : generation_.Result());
    c.Shape(total_, c[x_].type(), generation_.Result());
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[label_].dims();
    Temporary costs(c, c[x_].type(), dims);
    Temporary weights(c, c[x_].type(), dims);
    c.device().Run(LabelCost{HardLabels(c, c[x_].dims()), &c[x_], &costs});
    if (weight_) {
      c.device().Run(Gather{&c[weight_], &c[label_], &weights, ignored_});
    } else {
      c.Apply(counted_, {{&c[label_]}}, {&weights});
    }
    ReduceAxes(c, Reduction::kSum, weights, AllAxes(dims.size()), c[total_]);
    if (reduction_ == kNone) return c.Apply(product_, {{&costs}, {&weights}}, {&c[out_]});
    ReduceExpression(c, product_, {{&costs}, {&weights}}, AllAxes(dims.size()), c[out_]);
    if (reduction_ == kMean) c.Apply(mean_, {{&c[out_]}, {&c[total_]}}, {&c[out_]});
  }

  void Gradient(Backward& b) const override {
    const Ref upstream = reduction_ == kMean ? b.Formula(mean_.formulas()[0], {b.Grad(out_), b[total_]}) : b.Grad(out_);
    const Ref gradient = Residual(b, b.Call("repeat_to", {{"X", upstream}, {"Like", b[label_]}}), b[x_]);
    b.Set(x_, weight_ ? b.Formula(product_.formulas()[0], {b[weight_], gradient}, {1, 0}) : gradient);
  }

 private:
  enum Reduce : uint8_t { kNone, kSum, kMean };

  Input x_ = In("X", kReals);
  Input weight_ = In("Weight", kReals, kOptional);
  Output out_ = Out("Out");
  Output total_ = Out("Total_weight");
  int reduction_ = Choice("reduction", "mean", {"none", "sum", "mean"});
  Generation generation_{*this};
  Expression counted_;
  Expression product_ = Term::Input(0) * Term::Input(1);
  Expression mean_ = Term::Input(0) / Select(Term::Input(1), Term::Input(1), 1);
};

class LabelSmooth final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    c.CheckSameType(x_, prior_);
    OARLOCK_CHECK(!prior_ || Agree(Extent(c[prior_].dims()), c[x_].dims().back()),
                  "PriorDist must have one value for each class");
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[x_].dims();
    Temporary uniform(c, c[x_].type(), {1});
    c.device().Fill(uniform, 1 / static_cast<double>(dims.back()));
    const Tensor prior = prior_ ? Reshaped(c[prior_], {dims.back()}) : Reshaped(uniform, {1});
    c.Apply(mixture_, {{&c[x_]}, {&prior, dims.size() - 1}}, {&c[out_]});
  }

  void Gradient(Backward& b) const override { b.Set(x_, b.Formula(Term::Input(0) * (1 - epsilon_), {b.Grad(out_)})); }

 private:
  Input x_ = In("X", kReals);
  Input prior_ = In("PriorDist", kReals, kOptional);
  Output out_ = Out("Out");
  double epsilon_ = RealAttr(*this, "epsilon", 0);
  Expression mixture_ = Term::Input(0) * (1 - epsilon_) + Term::Input(1) * epsilon_;
};

class PairwiseRanking final : public Labelled {
 public:
  using Labelled::Labelled;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 2);
    CheckHardLabels(c, c[x_].dims());
    OARLOCK_CHECK(c[x_].dims().back() < 0 || c[x_].dims().back() >= 2, "there must be at least two classes");
    c.ShapeLike(y_, c[x_]).Resize(OnePerLabel(c[x_].dims()));
  }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    Tensor& y = c[y_];
    c.device().Run(LabelCost{HardLabels(c, x.dims()), &x, &y});
    ReduceExpression(c, pair_loss_, {{&x}, {&y}}, 1U << Axis(x.dims()), y);
    Temporary others(c, y.type(), {1});
    c.device().Fill(others, x.dims().back() - 1);
    c.Apply(mean_of_others_, {{&y}, {&others}}, {&y});
  }

  void Gradient(Backward& b) const override {
    const Ref ones = b.Formula(Term::Input(0) + 1, {b.Zeros(b[x_])});
    const Ref slopes = b.Formula(Sigmoid(Term::Input(0) + Term::Input(1)) / (Term::Input(2) - 1) * Term::Input(3),
                                 {b[x_], Cost(b, b[x_]), SumAlong(b, ones, -1), b.Grad(y_)});
    b.Set(x_, slopes);
    b.Set(x_, Residual(b, SumAlong(b, slopes, -1), b[x_]));
  }

 private:
  Input x_ = In("X", kReals);
  Output y_ = Out("Y");
  Expression pair_loss_ = LogisticLoss(Term::Input(0) + Term::Input(1), 0);
  // The label's own class gave log 2.
  Expression mean_of_others_ = (Term::Input(0) - std::numbers::ln2) / Term::Input(1);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<SoftmaxCrossEntropy>("softmax_with_cross_entropy", "The softmax along an axis, and its cross entropy.");
  Register<MeanCrossEntropy>("mean_cross_entropy",
                             "The mean softmax cross entropy of the labels that are not ignored.");
  Register<CrossEntropy>("cross_entropy", "The cross entropy of probabilities, with hard or soft labels.", true);
  Register<CrossEntropy>("cross_entropy2", "The cross entropy of probabilities, with hard labels.", false);
  Register<NegativeLogLikelihood>("nll_loss", "Minus the label's score on axis 1, weighted by class.");
  Register<LabelSmooth>("label_smooth", "(1 - epsilon) X + epsilon PriorDist, which is uniform by default.");
  Register<PairwiseRanking>("bpr_loss", "The mean of -log sigmoid(the label's score - another class's).");
  Register<LabelCostOp>("label_cost", "Minus the score of each label's class.");
  Register<LabelResidualOp>("label_residual", "X (Base - one_hot(Label)): the gradient of losses with hard labels.");
}

}  // namespace oarlock
