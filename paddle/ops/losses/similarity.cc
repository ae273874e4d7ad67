// Functions of two rows, one from each of two batches.
#include "paddle/ops/losses/losses.h"

namespace oarlock {
namespace {

AxisSet RowAxes(const Tensor& tensor) { return AllAxes(tensor.dims().size()) & ~1U; }

// Y has a row for each of X, or one for all.
class RowPairs : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 2);
    c.CheckSameType(x_, y_);
    const DDim& x = c[x_].dims();
    if (!Agree(c[y_].dims(), WithRows(x, 1))) c.CheckShape(y_, x);
    c.ShapeLike(out_, c[x_]).Resize({x[0], 1});
  }

 protected:
  Input x_ = In("X", kReals);
  Input y_ = In("Y", kReals);
  Output out_ = Out("Out");
};

class CosineSimilarity final : public RowPairs {
 public:
  using RowPairs::RowPairs;

  void Infer(Context& c) const override {
    RowPairs::Infer(c);
    c.Shape(x_norm_, c[x_].type(), {c[x_].dims()[0], 1});
    c.Shape(y_norm_, c[y_].type(), {c[y_].dims()[0], 1});
  }

  void Compute(Context& c) const override {
    for (const auto& [rows, norm] : {std::pair(x_, x_norm_), std::pair(y_, y_norm_)}) {
      ReduceExpression(c, product_, {{&c[rows]}, {&c[rows]}}, RowAxes(c[rows]), c[norm]);
      c.Apply(norm_, {{&c[norm]}}, {&c[norm]});
    }
    ReduceExpression(c, product_, {{&c[x_]}, {&c[y_]}}, RowAxes(c[x_]), c[out_]);
    c.Apply(cosine_, {{&c[out_]}, {&c[x_norm_]}, {&c[y_norm_]}}, {&c[out_]});
  }

  void Gradient(Backward& b) const override {
    PassBack(b, x_, x_norm_, y_, y_norm_);
    PassBack(b, y_, y_norm_, x_, x_norm_);
  }

 private:
  static constexpr double kLeastNorm = 1e-4;  // So that a row of zeros gives 0.

  void PassBack(Backward& b, Input own, Output own_norm, Input other, Output other_norm) const {
    if (!b.Wants(own)) return;
    const Term norm = Term::Input(1);
    const Term norm_slope = Select(norm > kLeastNorm, Term::Input(0) / norm, 0);
    // Each row has one factor for the other's elements, and one for its own.
    const Term share = Term::Input(2) / norm;
    const Ref toward = b.Formula(share / Term::Input(0), {b[other_norm], b[own_norm], b.Grad(out_)});
    const Ref away = b.Formula(share * norm_slope, {b[out_], b[own_norm], b.Grad(out_)});
    const Term slope = Term::Input(0) * Term::Input(1) - Term::Input(2) * Term::Input(3);
    b.Set(own, b.SumTo(b.Formula(slope, {b[other], toward, b[own], away}), b[own]));
    if (b.Has(own_norm)) b.Set(own, b.Formula(norm_slope * Term::Input(2), {b[own], b[own_norm], b.Grad(own_norm)}));
  }

  Output x_norm_ = Out("XNorm");
  Output y_norm_ = Out("YNorm");
  Expression product_ = Term::Input(0) * Term::Input(1);
  Expression norm_ = Max(Sqrt(Term::Input(0)), kLeastNorm);
  Expression cosine_ = Term::Input(0) / (Term::Input(1) * Term::Input(2));
};

class SquaredDistance final : public RowPairs {
 public:
  explicit SquaredDistance(Binder& binder) : RowPairs(binder) { IgnoreOutputs({"sub_result"}); }

  void Compute(Context& c) const override {
    ReduceExpression(c, square_, {{&c[x_]}, {&c[y_]}}, RowAxes(c[x_]), c[out_]);
  }

  void Gradient(Backward& b) const override {
    for (const auto& [own, other] : {std::pair(x_, y_), std::pair(y_, x_)}) {
      if (!b.Wants(own)) continue;
      b.Set(own, b.SumTo(b.Formula(2 * difference_ * Term::Input(2), {b[own], b[other], b.Grad(out_)}), b[own]));
    }
  }

 private:
  Term difference_ = Term::Input(0) - Term::Input(1);
  Expression square_ = difference_ * difference_;
};

class Bilinear final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRank(x_, 2);
    c.CheckShape(y_, {c[x_].dims()[0], kUnknown});
    c.CheckShape(weight_, {kUnknown, c[x_].dims()[1], c[y_].dims()[1]});
    c.CheckShape(bias_, {1, c[weight_].dims()[0]});
    for (const Input input : {y_, weight_, bias_}) c.CheckSameType(x_, input);
    c.ShapeLike(out_, c[x_]).Resize({c[x_].dims()[0], c[weight_].dims()[0]});
  }

  void Compute(Context& c) const override {
    const int64_t rows = c[x_].dims()[0];
    const int64_t forms = c[weight_].dims()[0];
    const int64_t left = c[x_].dims()[1];
    const int64_t right = c[y_].dims()[1];
    Temporary terms(c, c[x_].type(), {rows, forms, right});
    Gemm gemm{terms.type(), rows,         left, right, {c[x_].raw(), left}, {c[weight_].raw(), right},
              terms.raw(),  forms * right};
    gemm.batch = forms;
    gemm.b_step = left * right;
    gemm.c_step = right;
    if (terms.numel() > 0) c.device().Run(gemm);
    const Tensor y = Reshaped(c[y_], {rows, 1, right});
    c.Apply(product_, {{&terms}, {&y}}, {&terms});
    ReduceAxes(c, Reduction::kSum, terms, 1U << 2, c[out_]);
    if (bias_) c.Apply(sum_, {{&c[out_]}, {&c[bias_]}}, {&c[out_]});
  }

  // The stacks are [forms, rows, width].
  void Gradient(Backward& b) const override {
    const Ref upstream = b.Call("transpose", {{"X", b.Grad(out_)}}, {{"axis", std::vector{1, 0}}});
    const Term product = product_.formulas()[0];
    const auto weighted_sum = [&](Input rows, bool transposed, Input like) {
      const Ref stack = b.Call("matmul", {{"X", b[rows]}, {"Y", b[weight_]}}, {{"transpose_Y", transposed}});
      return b.SumTo(b.Formula(product, {upstream, stack}), b[like]);
    };
    if (b.Wants(x_)) b.Set(x_, weighted_sum(y_, true, x_));
    if (b.Wants(y_)) b.Set(y_, weighted_sum(x_, false, y_));
    if (b.Wants(weight_)) {
      const Ref y = b.Call("unsqueeze", {{"X", b[y_]}}, {{"axes", std::vector{0}}});
      const Ref stack = b.Formula(product, {y, upstream});
      b.Set(weight_, b.Call("matmul", {{"X", b[x_]}, {"Y", stack}}, {{"transpose_X", true}}));
    }
    if (bias_ && b.Wants(bias_)) b.Set(bias_, b.SumTo(b.Grad(out_), b[bias_]));
  }

 private:
  Input x_ = In("X", kReals);
  Input y_ = In("Y", kReals);
  Input weight_ = In("Weight", kReals);
  Input bias_ = In("Bias", kReals, kOptional);
  Output out_ = Out("Out");
  Expression product_ = Term::Input(0) * Term::Input(1);
  Expression sum_ = Term::Input(0) + Term::Input(1);
};

class CenterLoss final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 2);
    const DDim& x = c[x_].dims();
    c.CheckSameType(x_, centers_);
    c.CheckShape(centers_, {classes_, Extent(x, 1)});
    c.CheckOneElement(rate_);
    OARLOCK_CHECK(Agree(Extent(c[label_].dims()), x[0]), "there must be one label for each row");
    c.ShapeLike(moved_, c[centers_]);
    c.Shape(difference_, c[x_].type(), {x[0], Extent(x, 1)});
    c.ShapeLike(loss_, c[x_]).Resize({x[0], 1});
  }

  void Compute(Context& c) const override {
    const std::vector<int64_t> labels = c.Integers(label_);
    CheckLabels(labels, c[centers_].dims()[0]);
    Tensor& difference = c[difference_];
    const Tensor x = Reshaped(c[x_], difference.dims());
    c.device().Run(Gather{&c[centers_], &c[label_], &difference});
    c.Apply(subtract_, {{&x}, {&difference}}, {&difference});
    ReduceExpression(c, half_square_, {{&difference}}, 1U << 1, c[loss_]);
    if (c[moved_].raw() != c[centers_].raw()) c.Apply(copy_, {{&c[centers_]}}, {&c[moved_]});
    if (!update_ || testing_) return;

    std::map<int64_t, int64_t> members;
    for (const int64_t label : labels) ++members[label];
    std::vector<int64_t> counts(labels.size());
    std::ranges::transform(labels, counts.begin(), [&](int64_t label) { return members[label]; });
    const Temporary count(c, counts);
    Temporary steps(c, x.type(), x.dims());
    c.Apply(step_, {{&difference}, {&c[rate_]}, {&count}}, {&steps});
    c.device().Run(ScatterAdd{&steps, &c[label_], &c[moved_]});
  }

  // The centres move by their own rule, and not by a gradient.
  void Gradient(Backward& b) const override {
    b.Set(x_, b.ReshapeLike(b.Formula(Term::Input(0) * Term::Input(1), {b[difference_], b.Grad(loss_)}), b[x_]));
    if (b.Has(difference_)) b.Set(x_, b.ReshapeLike(b.Grad(difference_), b[x_]));
  }

 private:
  Input x_ = In("X", kReals);
  Input label_ = In("Label", kIndices);
  Input centers_ = In("Centers", kReals);
  Input rate_ = In("CenterUpdateRate", kReals);
  Output moved_ = InPlace("CentersOut", centers_);
  Output difference_ = Out("SampleCenterDiff");
  Output loss_ = Out("Loss");
  int classes_ = Required<int>("cluster_num");
  bool update_ = Required<bool>("need_update");
  bool testing_ = Attr("is_test", false);
  Expression copy_ = Term::Input(0);
  Expression subtract_ = Term::Input(0) - Term::Input(1);
  Expression half_square_ = Term::Input(0) * Term::Input(0) * 0.5;
  Expression step_ = Term::Input(0) * Term::Input(1) / (Term::Input(2) + 1);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<CosineSimilarity>("cos_sim", "The cosine of the angle between each row of X and of Y.");
  Register<SquaredDistance>("squared_l2_distance", "The squared distance between each row of X and of Y.");
  Register<Bilinear>("bilinear_tensor_product", "x W[k] y + Bias[k] for each k and each pair of rows.");
  Register<CenterLoss>("center_loss", "Half the squared distance to the label's centre, which moves towards the row.");
}

}  // namespace oarlock
