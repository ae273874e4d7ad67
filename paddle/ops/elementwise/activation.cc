// Functions of one tensor, element by element.
#include <numbers>

#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

// Declares the op's attributes as it uses them.
using Rule = Term (*)(Term x, Op& op);

class Activation final : public Elementwise {
 public:
  Activation(Binder& binder, TypeSet types, Rule rule) : Elementwise(binder), x_(In("X", types)) {
    expression_ = rule(Term::Input(0), *this);
  }
  void Infer(Context& c) const override { c.ShapeLike(out_, c[x_]); }

 private:
  Input x_;
  Output out_ = Out("Out");
};

// The derivative of its formula would cancel at large x, and divide twice.
class Softsign final : public Elementwise {
 public:
  explicit Softsign(Binder& binder) : Elementwise(binder) { expression_ = Term::Input(0) / divisor_; }
  void Infer(Context& c) const override { c.ShapeLike(out_, c[x_]); }
  void Gradient(Backward& b) const override {
    b.Set(x_, b.Formula(Term::Input(1) / (divisor_ * divisor_), {b[x_], b.Grad(out_)}));
  }

 private:
  Input x_ = In("X", kFloats);
  Output out_ = Out("Out");
  Term divisor_ = 1 + Abs(Term::Input(0));
};

void Define(const char* type, const char* summary, Rule rule, TypeSet types = kFloats) {
  Register<Activation>(type, summary, types, rule);
}

template <Code code>
Term Plain(Term x, Op& /*op*/) {
  return {code, {x}};
}

// log(1 + e^x), without overflow.
Term Softplus(const Term& x) { return Select(x > 0, x + Log1p(Exp(-x)), Log1p(Exp(x))); }

Term Gelu(Term x, Op& op) {
  if (!op.Attr("approximate", false)) return x * 0.5 * (1 + Erf(x * (1 / std::numbers::sqrt2)));
  // (1 + tanh(z)) / 2 is sigmoid(2 z).
  return x * Sigmoid(x * (1 + 0.044715 * x * x) * (2 * std::sqrt(2 / std::numbers::pi)));
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Define("abs", "|x|.", Plain<Code::kAbs>, kNumbers);
  Define("acos", "The arc cosine.", Plain<Code::kAcos>);
  Define("asin", "The arc sine.", Plain<Code::kAsin>);
  Define("atan", "The arc tangent.", Plain<Code::kAtan>);
  Define("ceil", "Rounds up.", Plain<Code::kCeil>);
  Define("cos", "The cosine.", Plain<Code::kCos>);
  Define("erf", "The error function.", Plain<Code::kErf>);
  Define("exp", "e^x.", Plain<Code::kExp>, kFloats | kIndices);
  Define("floor", "Rounds down.", Plain<Code::kFloor>);
  Define("log", "The natural logarithm.", Plain<Code::kLog>);
  Define("log1p", "log(1 + x).", Plain<Code::kLog1p>);
  Define("round", "Rounds to the nearest; halves go away from zero.", Plain<Code::kRound>);
  Define("sigmoid", "1 / (1 + e^-x).", Plain<Code::kSigmoid>);
  Define("sin", "The sine.", Plain<Code::kSin>);
  Define("sqrt", "The square root.", Plain<Code::kSqrt>);
  Define("tanh", "The hyperbolic tangent.", Plain<Code::kTanh>);
  Define("gelu", "x times the normal distribution function of x.", Gelu);

  // clang-format off
  Define("square", "x^2.", [](Term x, Op&) { return x * x; }, kNumbers);
  Define("sign", "-1, 0 or 1.", [](Term x, Op&) { return Sign(x); }, kNumbers);
  // clang-format on
  Define("reciprocal", "1 / x.", [](Term x, Op&) { return 1 / x; });
  Define("rsqrt", "1 / sqrt(x).", [](Term x, Op&) { return 1 / Sqrt(x); });
  Define("relu", "max(x, 0).", [](Term x, Op&) { return Max(x, 0); });
  Define("softplus", "log(1 + e^x). With beta and threshold: that of beta x, over beta, or x past the threshold.",
         [](Term x, Op& op) {
           const double beta = op.Optional<float>("beta");
           const double limit = op.Optional<float>("threshold");
           if (beta == 0) return Softplus(x);
           const Term scaled = x * beta;
           return Select(scaled > limit, x, Softplus(scaled) * (1 / beta));
         });
  Define("celu", "x if it is positive, else alpha (e^(x / alpha) - 1).", [](Term x, Op& op) {
    const double alpha = RealAttr(op, "alpha", 1);
    OARLOCK_CHECK(alpha != 0, "alpha cannot be 0");
    return Select(x > 0, x, Expm1(x * (1 / alpha)) * alpha);
  });
  Define("mish", "x * tanh(softplus(x)), where softplus is x above a positive threshold.", [](Term x, Op& op) {
    const double limit = RealAttr(op, "threshold", 20);
    return x * Tanh(limit > 0 ? Select(x > limit, x, Select(x < -limit, Exp(x), Softplus(x))) : Softplus(x));
  });
  Define("logsigmoid", "log(sigmoid(x)).", [](Term x, Op&) { return -Softplus(-x); });
  Register<Softsign>("softsign", "x / (1 + |x|).");
  Define("tanh_shrink", "x - tanh(x).", [](Term x, Op&) { return x - Tanh(x); });
  Define("relu6", "x limited to [0, threshold].",
         [](Term x, Op& op) { return Clamp(x, 0, RealAttr(op, "threshold", 6)); });
  Define("brelu", "x limited to [t_min, t_max].", [](Term x, Op& op) {
    const double low = RealAttr(op, "t_min", 0);
    return Clamp(x, low, RealAttr(op, "t_max", 24));
  });
  Define("leaky_relu", "x if it is positive, else alpha x.",
         [](Term x, Op& op) { return Select(x > 0, x, x * RealAttr(op, "alpha", 0.02F)); });
  Define("elu", "x if it is positive, else alpha (e^x - 1).",
         [](Term x, Op& op) { return Select(x > 0, x, Expm1(x) * RealAttr(op, "alpha", 1)); });
  Define("selu", "scale times elu(x).", [](Term x, Op& op) {
    const double scale = RealAttr(op, "scale", 1.0507009873554805F);
    return Select(x > 0, x, Expm1(x) * RealAttr(op, "alpha", 1.6732632423543772F)) * scale;
  });
  Define("soft_relu", "softplus of x limited to [-threshold, threshold].", [](Term x, Op& op) {
    const double limit = RealAttr(op, "threshold", 40);
    return Softplus(Clamp(x, -limit, limit));
  });
  Define("stanh", "scale_b tanh(scale_a x).", [](Term x, Op& op) {
    const double inner = RealAttr(op, "scale_a", 0.67F);
    return Tanh(x * inner) * RealAttr(op, "scale_b", 1.7159F);
  });
  Define("swish", "x sigmoid(beta x).", [](Term x, Op& op) { return x * Sigmoid(x * RealAttr(op, "beta", 1)); });
  Define("hard_sigmoid", "slope x + offset, limited to [0, 1].", [](Term x, Op& op) {
    const double slope = RealAttr(op, "slope", 0.2F);
    return Clamp(x * slope + RealAttr(op, "offset", 0.5F), 0, 1);
  });
  Define("hard_swish", "x times (x + offset) limited to [0, threshold], over scale.", [](Term x, Op& op) {
    const double limit = RealAttr(op, "threshold", 6);
    const double scale = RealAttr(op, "scale", 6);
    return x * Clamp(x + RealAttr(op, "offset", 3), 0, limit) * (1 / scale);
  });
  Define("hard_shrink", "0 if |x| is at most threshold, else x.",
         [](Term x, Op& op) { return Select(Abs(x) <= RealAttr(op, "threshold", 0.5F), 0, x); });
  Define("softshrink", "x moved towards 0 by lambda, but not past it.", [](Term x, Op& op) {
    const double lambda = RealAttr(op, "lambda", 0.5F);
    return Select(Abs(x) <= lambda, 0, x - Sign(x) * lambda);
  });
  Define("thresholded_relu", "0 if x is at most threshold, else x.",
         [](Term x, Op& op) { return Select(x <= RealAttr(op, "threshold", 1), 0, x); });
}

}  // namespace oarlock
