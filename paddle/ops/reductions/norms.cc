// Reductions that apply a formula to the elements first, and another to the result.
#include "paddle/ops/reductions/over_axes.h"

namespace oarlock {
namespace {

class Norm : public OverAxes {
 public:
  using OverAxes::OverAxes;

  void Infer(Context& c) const final { c.Shape(out_, c[x_].type(), Reduced(c[x_].dims(), keep_)); }

  void Compute(Context& c) const final {
    if (c[x_].numel() == 0) return c.device().Fill(c[out_], 0);
    Temporary terms(c, c[x_].type(), c[x_].dims());
    c.Apply(term_, {{&c[x_]}}, {&terms});
    const Reduction::Kind extreme = p_ > 0 ? Reduction::kMax : Reduction::kMin;
    ReduceAxes(c, std::isinf(p_) ? extreme : Reduction::kSum, terms, Axes(terms.dims()), c[out_]);
    if (p_ != 0 && p_ != 1 && !std::isinf(p_)) c.Apply(root_, {{&c[out_]}}, {&c[out_]});
  }

  void Gradient(Backward& b) const final {
    if (p_ == 0) return b.Set(x_, b.Zeros(b[x_]));
    const Term x = Term::Input(0);
    const Term y = Term::Input(1);
    const Term share = std::isinf(p_) ? Equal(Abs(x), y) : Pow(Abs(x) / y, p_ - 1);
    const Term slope = p_ == 1 ? Sign(x) : p_ == 2 ? Select(y, x / y, 0) : Select(x, Sign(x) * share, 0);
    b.Set(x_, b.Formula(slope * Term::Input(2), {b[x_], Spread(b, b[out_], b[x_]), Spread(b, b.Grad(out_), b[x_])}));
  }

 protected:
  void SetOrder(double p, bool keep) {
    p_ = p;
    keep_ = keep;
    const Term x = Term::Input(0);
    term_ = p == 0 ? Not(Not(x)) : p == 2 ? x * x : p == 1 || std::isinf(p) ? Abs(x) : Pow(Abs(x), p);
    root_ = p == 2 ? Sqrt(x) : Pow(x, 1 / p);
  }

 private:
  Input x_ = In("X", kFloats);
  Output out_ = Out("Out");
  double p_ = 2;
  bool keep_ = false;
  Expression term_, root_;
};

struct FrobeniusNorm final : Norm {
  explicit FrobeniusNorm(Binder& binder) : Norm(binder) { SetOrder(2, Attr("keep_dim", false)); }
};

struct AbsoluteSum final : Norm {
  explicit AbsoluteSum(Binder& binder) : Norm(binder, {}, true) { SetOrder(1, false); }
};

struct VectorNorm final : Norm {
  explicit VectorNorm(Binder& binder) : Norm(binder, {}, false) {
    listed_ = {Attr("axis", -1)};
    all_ = Optional<bool>("asvector");
    Attr("epsilon", 1e-12F);  // It guards Paddle's gradient at 0, where ours is 0.
    const double p = RealAttr(*this, "porder", 2);
    SetOrder(p, Attr("keepdim", false));
  }
};

class LogSumExp final : public OverAxes {
 public:
  explicit LogSumExp(Binder& binder) : OverAxes(binder, "axis") {}

  void Infer(Context& c) const override { c.Shape(out_, c[x_].type(), Reduced(c[x_].dims(), keep_)); }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    Temporary peak(c, x.type(), Reduced(x.dims(), true));
    Temporary terms(c, x.type(), x.dims());
    Tensor out = Reshaped(c[out_], peak.dims());
    ReduceAxes(c, Reduction::kMax, x, Axes(x.dims()), peak);
    c.Apply(shifted_, {{&x}, {&peak}}, {&terms});
    ReduceAxes(c, Reduction::kSum, terms, Axes(x.dims()), out);
    c.Apply(restored_, {{&out}, {&peak}}, {&out});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Formula(Exp(Term::Input(0) - Term::Input(1)) * Term::Input(2),
                        {b[x_], Spread(b, b[out_], b[x_]), Spread(b, b.Grad(out_), b[x_])}));
  }

 private:
  // The greatest element, unless that is infinite.
  static Term Shift() { return Select(Equal(Term::Input(1) * 0, 0), Term::Input(1), 0); }

  Input x_ = In("X", kFloats);
  Output out_ = Out("Out");
  bool keep_ = Attr("keepdim", false);
  Expression shifted_ = Exp(Term::Input(0) - Shift());
  Expression restored_ = Log(Term::Input(0)) + Shift();
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<FrobeniusNorm>("frobenius_norm", "The root of the sum of squares over some axes.");
  Register<AbsoluteSum>("l1_norm", "The sum of all magnitudes.");
  Register<VectorNorm>("p_norm", "The p-norm along an axis, or of all elements.");
  Register<LogSumExp>("logsumexp", "log(sum(exp(X))) over some axes, without overflow.");
}

}  // namespace oarlock
