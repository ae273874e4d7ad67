// Losses that are a formula of equally shaped tensors, perhaps summed.
#include "paddle/ops/losses/losses.h"

#include "paddle/device/formula.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

class FormulaLoss : public Op {
 public:
  enum Total : uint8_t { kEach, kRowSums, kSum, kMean, kBatchMean };
  // Declares the slots and attributes as it uses them.
  using Rule = Term (*)(FormulaLoss& op);

  FormulaLoss(Binder& binder, const char* output, Rule rule) : Op(binder), out_(Out(output)), loss_(rule(*this)) {}

  // An input that gets no gradient. If it is optional and left out, it is 1.
  Term Given(const char* slot, Arity arity = kOne) {
    const Input input = In(slot, kReals, arity);
    return input ? Term::Input(input.first) : 1;
  }

  Term Trained(const char* slot) {
    Term term = Given(slot);
    slopes_.emplace(term.input(), std::nullopt);
    return term;
  }

  // For a formula that would differentiate wrongly where its pieces meet, or slowly.
  void Slope(const Term& trained, const Term& slope) { slopes_[trained.input()] = slope; }
  void Reduce(Total total, const DDim& single = {1}) {
    total_ = total;
    single_ = single;
  }
  // Divides the losses by the sum of `counted`, unless that is 0.
  void Normalize(const Term& counted) { counted_ = counted; }

  void Infer(Context& c) const override {
    const Tensor& first = c[kFirst];
    for (int i = 1; i < std::ssize(inputs()); ++i) {
      const Input input{i, 1};
      c.CheckSameType(kFirst, input);
      if (!AgreeButForLastOnes(first.dims(), c[input].dims())) c.CheckShape(input, first.dims());
    }
    if (total_ == kEach) return void(c.ShapeLike(out_, first));
    c.CheckRankAtLeast(kFirst, 1);
    if (total_ == kRowSums) return void(c.ShapeLike(out_, first).Resize({first.dims()[0], 1}));
    c.Shape(out_, first.type(), single_);
  }

  void Compute(Context& c) const override {
    Tensor& out = c[out_];
    const DDim& dims = c[kFirst].dims();
    if (total_ == kEach && !counted_) return Evaluate(c, loss_, out);
    Temporary terms(c, out.type(), dims);
    Temporary divisor(c, out.type(), {1});
    const AxisSet all = AllAxes(dims.size());
    if (counted_) {
      Evaluate(c, *counted_, terms);
      ReduceAxes(c, Reduction::kSum, terms, all, divisor);
    }
    Evaluate(c, loss_, terms);
    if (counted_) return c.Apply(share_, {{&terms}, {&divisor}}, {&out});
    ReduceAxes(c, total_ == kMean ? Reduction::kMean : Reduction::kSum, terms, total_ == kRowSums ? all & ~1U : all,
               out);
    if (total_ != kBatchMean) return;
    c.device().Fill(divisor, dims[0]);
    c.Apply(share_, {{&out}, {&divisor}}, {&out});
  }

  void Gradient(Backward& b) const override {
    const int count = static_cast<int>(inputs().size());
    Refs operands = b.All(Input{0, count});
    operands.push_back(Upstream(b, operands));
    const Term upstream = Term::Input(count);
    for (const auto& [index, given] : slopes_) {
      const Input input{index, 1};
      if (!b.Wants(input)) continue;
      const Term slope = given ? *given * upstream : Derivative(loss_.formulas()[0], index, upstream);
      b.Set(input, b.ReshapeLike(b.Formula(slope, operands), b[input]));
    }
  }

 private:
  static constexpr Input kFirst{0, 1};

  static bool AgreeButForLastOnes(const DDim& a, const DDim& b) {
    for (int axis = 0; axis < std::max(a.size(), b.size()); ++axis) {
      if (!Agree(axis < a.size() ? a[axis] : 1, axis < b.size() ? b[axis] : 1)) return false;
    }
    return true;
  }

  void Evaluate(const Context& c, const Expression& expression, Tensor& result) const {
    std::vector<Map::Input> operands(inputs().size());
    for (int i = 0; i < std::ssize(operands); ++i) operands[i] = {&c[Input{i, 1}]};
    Tensor* output = &result;
    c.device().Run(Map{&expression, result.type(), operands, {&output, 1}});
  }

  // The gradient of each term, in a shape that repeats over them.
  Ref Upstream(Backward& b, const Refs& operands) const {
    if (counted_) {
      const Ref count =
          b.Call("reduce_sum", {{"X", b.Formula(counted_->formulas()[0], operands)}}, {{"reduce_all", true}});
      return b.Formula(share_.formulas()[0], {b.Grad(out_), count});
    }
    if (total_ != kMean && total_ != kBatchMean) return b.Grad(out_);
    const Ref parts =
        total_ == kMean ? b[kFirst]
                        : b.Call("fill_constant_batch_size_like", {{"Input", b[kFirst]}}, {{"shape", std::vector{-1}}});
    return b.Call("reduce_spread", {{"X", b.Grad(out_)}, {"Like", parts}}, {{"reduce_all", true}, {"share", true}});
  }

  std::map<int, std::optional<Term>> slopes_;  // By input.
  Total total_ = kEach;
  DDim single_;  // The shape of a total of all.
  std::optional<Expression> counted_;
  Output out_;
  Expression loss_;
  Expression share_ = Term::Input(0) / Max(Term::Input(1), 1);
};

Term SigmoidCrossEntropy(FormulaLoss& op) {
  const Term x = op.Trained("X");
  const Term label = op.Given("Label");
  const Term weight = op.Given("pos_weight", kOptional);
  const Term ignored = Equal(label, op.Attr("ignore_index", -100));
  if (op.Attr("normalize", false)) op.Normalize(Not(ignored));
  op.Slope(x, Select(ignored, 0, (Sigmoid(x) - label) * weight));
  return Select(ignored, 0, LogisticLoss(x, label) * weight);
}

Term LogLoss(FormulaLoss& op) {
  const Term p = op.Trained("Predicted");
  const Term label = op.Given("Labels");
  const double epsilon = RealAttr(op, "epsilon", 1e-4F);
  return (label - 1) * Log(1 - p + epsilon) - label * Log(p + epsilon);
}

Term BinaryCrossEntropy(FormulaLoss& op) {
  const Term p = op.Trained("X");
  const Term label = op.Given("Label");
  // A term without weight is 0, even where its logarithm is infinite.
  return Select(label - 1, (label - 1) * Log1p(-p), 0) - Select(label, label * Log(p), 0);
}

// d^2 / 2 up to `limit`, and straight from there.
Term Huber(const Term& d, double limit) { return Select(Abs(d) <= limit, 0.5 * d * d, limit * (Abs(d) - 0.5 * limit)); }

Term HuberLoss(FormulaLoss& op) {
  const Term x = op.Trained("X");
  op.IgnoreOutputs({"Residual"});
  const Term difference = op.Trained("Y") - x;
  return Huber(difference, RealAttr(op, "delta", 1));
}

Term SmoothL1(FormulaLoss& op) {
  const Term x = op.Trained("X");
  const Term y = op.Trained("Y");
  const Term inside = op.Given("InsideWeight", kOptional);
  const Term outside = op.Given("OutsideWeight", kOptional);
  const double sigma = RealAttr(op, "sigma", 1);
  op.IgnoreOutputs({"Diff"});
  op.Reduce(FormulaLoss::kRowSums);
  return Huber((x - y) * inside, 1 / (sigma * sigma)) * (sigma * sigma) * outside;
}

Term ModifiedHuber(FormulaLoss& op) {
  const Term x = op.Trained("X");
  const Term margin = x * (2 * op.Given("Y") - 1);
  op.IgnoreOutputs({"IntermediateVal"});
  const Term lack = Max(1 - margin, 0);
  return Select(margin < -1, -4 * margin, lack * lack);
}

Term Hinge(FormulaLoss& op) {
  const Term x = op.Trained("Logits");
  return Max(1 - x * (2 * op.Given("Labels") - 1), 0);
}

Term KullbackLeibler(FormulaLoss& op) {
  const Term x = op.Trained("X");
  const Term target = op.Given("Target");
  constexpr FormulaLoss::Total kTotals[] = {FormulaLoss::kEach, FormulaLoss::kSum, FormulaLoss::kMean,
                                            FormulaLoss::kBatchMean};
  op.Reduce(kTotals[op.Choice("reduction", "mean", {"none", "sum", "mean", "batchmean"})], Generation(op).Result());
  return Select(target <= 0, 0, target * (Log(target) - x));
}

Term Rank(FormulaLoss& op) {
  const Term label = op.Given("Label");
  const Term left = op.Trained("Left");
  const Term right = op.Trained("Right");
  op.Slope(left, Sigmoid(left - right) - label);
  op.Slope(right, label - Sigmoid(left - right));
  return LogisticLoss(left - right, label);
}

Term MarginRank(FormulaLoss& op) {
  const Term left = op.Trained("X1");
  const Term right = op.Trained("X2");
  const Term label = op.Given("Label");
  op.IgnoreOutputs({"Activated"});
  return Max(label * (right - left) + RealAttr(op, "margin", 0), 0);
}

// The label is -2 or -1 for no click or a click without a teacher, and else the click plus the teacher's score.
Term TeacherStudent(FormulaLoss& op) {
  const Term x = op.Trained("X");
  const Term label = op.Given("Label");
  const double high = RealAttr(op, "soft_max_up_bound", 15);
  const double low = RealAttr(op, "soft_max_lower_bound", -15);
  const Term losses = 1 + (label >= 0);
  const Term truth = Select(label < 0, label >= -1, label);  // Of both losses together.
  op.Slope(x, (x > low) * (x < high) * (losses * Sigmoid(x) - truth));
  return losses * LogisticLoss(x, 0) - x * truth;
}

void Define(const char* type, const char* summary, const char* output, FormulaLoss::Rule rule) {
  Register<FormulaLoss>(type, summary, output, rule);
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Define("sigmoid_cross_entropy_with_logits", "The binary cross entropy of sigmoid(X).", "Out", SigmoidCrossEntropy);
  Define("log_loss", "The binary cross entropy, with epsilon added to each probability.", "Loss", LogLoss);
  Define("bce_loss", "The binary cross entropy.", "Out", BinaryCrossEntropy);
  Define("huber_loss", "Half the squared difference up to delta, and linear beyond.", "Out", HuberLoss);
  Define("smooth_l1_loss", "Each row's weighted sum of |X - Y|, rounded off within 1 / sigma^2.", "Out", SmoothL1);
  Define("modified_huber_loss", "The squared hinge loss, and linear below a margin of -1.", "Out", ModifiedHuber);
  Define("hinge_loss", "max(1 - margin, 0), for labels of 0 and 1.", "Loss", Hinge);
  Define("kldiv_loss", "Target (log Target - X), where Target is positive.", "Loss", KullbackLeibler);
  Define("rank_loss", "The binary cross entropy of sigmoid(Left - Right).", "Out", Rank);
  Define("margin_rank_loss", "max(margin - Label (X1 - X2), 0).", "Out", MarginRank);
  Define("teacher_student_sigmoid_loss", "The logistic loss against a click, plus that against a teacher's score.", "Y",
         TeacherStudent);
}

}  // namespace oarlock
