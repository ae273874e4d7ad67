// Elementwise ops of one tensor and some numbers, each of which is an attribute or a tensor of one element.
#include "paddle/ops/ops.h"
#include "paddle/program/counting.h"

namespace oarlock {
namespace {

class WithNumbers : public Elementwise {
 public:
  explicit WithNumbers(Binder& binder, TypeSet types = kNumbers) : Elementwise(binder), x_(In("X", types)) {}

  bool MayRepeat(int input) const override { return input > 0; }

  void Infer(Context& c) const override {
    for (int i = 1; i < std::ssize(inputs()); ++i) c.CheckOneElement(Input{i, 1});
    c.ShapeLike(out_, c[x_]);
  }

 protected:
  Term Number(const char* slot, const char* attr, float fallback) {
    const Input tensor = In(slot, kNumbers, kOptional);
    const double constant = RealAttr(*this, attr, fallback);
    return tensor ? Term::Input(tensor.first) : constant;
  }

  static bool Is(const Term& term, double value) { return term.code() == Code::kConstant && term.constant() == value; }

  Input x_;
  Output out_ = Out("Out");
  Term x = Term::Input(0);
};

class Scale final : public WithNumbers {
 public:
  explicit Scale(Binder& binder) : WithNumbers(binder) {
    const Term scale = Number("ScaleTensor", "scale", 1);
    const double bias = RealAttr(*this, "bias", 0);
    const auto scaled = [&](const Term& term) { return Is(scale, 1) ? term : term * scale; };
    const auto shifted = [&](const Term& term) { return bias == 0 ? term : term + bias; };
    expression_ = Attr("bias_after_scale", true) ? shifted(scaled(x)) : scaled(shifted(x));
    if (Is(scale, 1) && bias == 0) Add(kView);
  }

  void Infer(Context& c) const override { Has(kView) ? void(c[out_] = c[x_]) : WithNumbers::Infer(c); }
};

class Increment final : public WithNumbers {
 public:
  explicit Increment(Binder& binder) : WithNumbers(binder) { expression_ = x + RealAttr(*this, "step", 1); }
};

class Clip final : public WithNumbers {
 public:
  explicit Clip(Binder& binder) : WithNumbers(binder) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const Term low = Number("Min", "min", -kInfinity);
    const Term high = Number("Max", "max", kInfinity);
    OARLOCK_CHECK(inputs().size() > 1 || low.constant() <= high.constant(), "min is greater than max");
    expression_ = Clamp(x, low, high);
  }
};

class Power final : public WithNumbers {
 public:
  explicit Power(Binder& binder) : WithNumbers(binder) {
    const Term factor = Number("FactorTensor", "factor", 1);
    expression_ = Is(factor, 2) ? x * x : Is(factor, 3) ? x * x * x : Is(factor, 0.5) ? Sqrt(x) : Pow(x, factor);
  }
};

class LogicalNot final : public WithNumbers {
 public:
  explicit LogicalNot(Binder& binder) : WithNumbers(binder, kTensors) { expression_ = Not(x); }
  void Infer(Context& c) const override { c.ShapeLike(out_, c[x_]).set_type(DType::BOOL); }
};

class Cast final : public WithNumbers, public Conversion {
 public:
  explicit Cast(Binder& binder) : WithNumbers(binder, kTensors) { expression_ = x; }

  void Infer(Context& c) const override {
    if (c[x_].type() == to_) c.Alias(out_, c[x_]);
    c.ShapeLike(out_, c[x_]).set_type(to_);
  }

  void Gradient(Backward& b) const override { b.Set(x_, b.Cast(b.Grad(out_), b.shapes()[x_].type())); }
  DType Target() const override { return to_; }

 private:
  DType to_ = TypeAttr("out_dtype");
  int from_ = Attr("in_dtype", int{DType::FP32});  // Paddle requires it; the tensor knows better.
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Scale>("scale", "scale X + bias, or scale (X + bias).");
  Register<Increment>("increment", "X + step.");
  Register<Clip>("clip", "X limited to [min, max].");
  Register<Power>("pow", "X to the power factor.");
  Register<LogicalNot>("logical_not", "Not X.");
  Register<Cast>("cast", "X in another element type.");
}

}  // namespace oarlock
