// Paddle 2's further formulas, element by element.
#include <numbers>

#include "paddle/ops/elementwise/broadcasting.h"

namespace oarlock {
namespace {

class Function final : public Broadcasting {
 public:
  using Rule = Term (*)(Op& op);

  Function(Binder& binder, const std::vector<const char*>& slots, TypeSet types, bool gives_bool, Rule rule)
      : Broadcasting(binder), gives_bool_(gives_bool) {
    for (const char* slot : slots) In(slot, types);
    expression_ = rule(*this);
  }

  int BroadcastAxis(const Context& /*c*/, int /*input*/) const override { return -1; }

  void Infer(Context& c) const override {
    const Input first{0, 1};
    for (int i = 1; i < std::ssize(inputs()); ++i) c.CheckSameType(first, first[i]);
    Broadcast(c, gives_bool_ ? DType::BOOL : c[first].type());
  }

 private:
  Output out_ = Out("Out");
  bool gives_bool_;
};

void Define(const char* type, const char* summary, Function::Rule rule, const std::vector<const char*>& slots = {"X"},
            TypeSet types = kFloats) {
  Register<Function>(type, summary, slots, types, false, rule);
}

void Test(const char* type, const char* summary, Function::Rule rule) {
  Register<Function>(type, summary, std::vector{"X"}, kTensors, true, rule);
}

Term X() { return Term::Input(0); }
Term Y() { return Term::Input(1); }
Term Finite() { return Equal(X() * 0, 0); }  // Infinity times 0 is NaN.
Term Atan(const Term& x) { return {Code::kAtan, {x}}; }

constexpr double kHuge = 1e8;  // Beyond it, x^2 + 1 is x^2.

Term Asinh(Op& /*op*/) {
  const auto positive = [](const Term& x) {
    return Select(x > kHuge, Log(x) + std::numbers::ln2, Log1p(x + x * x / (1 + Sqrt(1 + x * x))));
  };
  return Select(X() < 0, -positive(-X()), positive(X()));
}

Term Acosh(Op& /*op*/) {
  const Term above = X() - 1;
  return Select(X() > kHuge, Log(X()) + std::numbers::ln2, Log1p(above + Sqrt(above) * Sqrt(above + 2)));
}

// The first input is the height.
Term Angle(Op& /*op*/) {
  constexpr double kPi = std::numbers::pi;
  const Term side = Select(Max(X() < 0, 1 / X() < 0), -1, 1);
  const Term flat = Atan(Select(Equal(Abs(X()), Abs(Y())), Sign(X()) * Sign(Y()), X() / Y()));
  const Term smooth = Select(Equal(X() * Y() * 0, 0) * Not(Not(Y())), Atan(X() / Y()), flat);
  return Select(Abs(X()) > Abs(Y()), side * (kPi / 2) - Atan(Y() / X()), smooth + Select(Y() < 0, side * kPi, 0));
}

Term Logit(Op& op) {
  const double margin = RealAttr(op, "eps", 1e-6F);
  const Term x = margin > 0 ? Clamp(X(), margin, 1 - margin) : X();
  return Log(x / (1 - x));
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Define("tan", "The tangent.", [](Op&) { return Term(Code::kSin, {X()}) / Term(Code::kCos, {X()}); });
  Define("sinh", "The hyperbolic sine.", [](Op&) { return (Expm1(X()) - Expm1(-X())) * 0.5; });
  Define("cosh", "The hyperbolic cosine.", [](Op&) { return (Exp(X()) + Exp(-X())) * 0.5; });
  Define("asinh", "The inverse of sinh.", Asinh);
  Define("acosh", "The inverse of cosh.", Acosh);
  Define("atanh", "The inverse of tanh.", [](Op&) { return (Log1p(X()) - Log1p(-X())) * 0.5; });
  Define("expm1", "e^x - 1.", [](Op&) { return Expm1(X()); });
  Define("log2", "The logarithm to base 2.", [](Op&) { return Log(X()) / std::numbers::ln2; });
  Define("log10", "The logarithm to base 10.", [](Op&) { return Log(X()) / std::numbers::ln10; });
  Define("logit", "log(x / (1 - x)), of x limited to [eps, 1 - eps].", Logit);
  Define("silu", "x sigmoid(x).", [](Op&) { return X() * Sigmoid(X()); });
  Define(
      "trunc", "Rounds towards zero.", [](Op&) { return Select(X() < 0, Term(Code::kCeil, {X()}), Floor(X())); }, {"X"},
      kNumbers);
  Define("atan2", "The angle of the point (X2, X1).", Angle, {"X1", "X2"});
  Define("lerp", "X + Weight (Y - X).", [](Op&) { return X() + Term::Input(2) * (Y() - X()); }, {"X", "Y", "Weight"});
  Test("isfinite_v2", "Whether each element is finite.", [](Op&) { return Finite(); });
  Test("isinf_v2", "Whether each element is infinite.", [](Op&) { return Equal(X(), X()) - Finite(); });
  Test("isnan_v2", "Whether each element is NaN.", [](Op&) { return Not(Equal(X(), X())); });
}

}  // namespace oarlock
