// Elementwise functions that no formula gives, because they iterate or work on bits.
#include <numbers>
#include <numeric>

#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/elementwise/broadcasting.h"

namespace oarlock {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr double kLarge = 12;  // From here on, the asymptotic series are exact in float64.

double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);  // std::lgamma writes a global.
}

double Digamma(double x) {
  if (x == 0) return -1 / x;
  if (x < 0) return x == std::floor(x) ? std::nan("") : Digamma(1 - x) - kPi / std::tan(kPi * x);
  double sum = 0;
  while (x < kLarge) sum -= 1 / std::exchange(x, x + 1);
  const double r = 1 / (x * x);
  return sum + std::log(x) - 0.5 / x - r * (1. / 12 - r * (1. / 120 - r * (1. / 252 - r * (1. / 240 - r / 132))));
}

double Trigamma(double x) {
  if (x < 0) return std::pow(kPi / std::sin(kPi * x), 2) - Trigamma(1 - x);
  double sum = 0;
  while (x < kLarge) sum += std::pow(std::exchange(x, x + 1), -2);
  const double r = 1 / (x * x);
  return sum + (1 + 0.5 / x + r * (1. / 6 - r * (1. / 30 - r * (1. / 42 - r * (1. / 30 - r * 5 / 66))))) / x;
}

// By Newton's method on log erfc, which is concave, so that it converges from any start.
double InverseErf(double y) {
  const double size = std::abs(y);
  if (size >= 1) return size == 1 ? y * HUGE_VAL : std::nan("");
  const double goal = std::log1p(-size);
  double x = std::sqrt(-goal) * std::min(1.0, std::sqrt(size));
  for (int turn = 0; turn < 8; ++turn) {
    const double log_rest = x < 1 ? std::log1p(-std::erf(x)) : std::log(std::erfc(x));
    x += (log_rest - goal) * std::exp(log_rest + x * x) * std::sqrt(kPi) / 2;
  }
  return std::copysign(x, y);
}

class Special final : public Op {
 public:
  using Function = double (*)(double);
  Special(Binder& binder, Function function, const char* derivative)
      : Op(binder), function_(function), derivative_(derivative) {}

  void Infer(Context& c) const override { c.ShapeLike(out_, c[x_]); }

  void Compute(Context& c) const override {
    std::vector<double> values = HostElements<double>(c, c[x_]);
    for (double& value : values) value = function_(value);
    UploadElements(c, values, c[out_]);
  }

  void Gradient(Backward& b) const override {
    const Term a = Term::Input(0);
    if (function_ == InverseErf) {
      return b.Set(x_, b.Formula(Exp(a * a) * (std::sqrt(kPi) / 2) * Term::Input(1), {b[out_], b.Grad(out_)}));
    }
    if (derivative_ == nullptr) return b.Delegate();
    b.Set(x_, b.Formula(a * Term::Input(1), {b.Call(derivative_, {{"X", b[x_]}}), b.Grad(out_)}));
  }

 private:
  Input x_ = In("X", kFloats);
  Output out_ = Out("Out");
  Function function_;
  const char* derivative_;
};

class OfIntegers final : public Op {
 public:
  using Function = int64_t (*)(int64_t, int64_t);
  OfIntegers(Binder& binder, Function function, bool unary)
      : Op(binder), y_(unary ? x_ : In("Y", kIntegers | kBools)), function_(function) {}

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    c.Shape(out_, c[x_].type(), Broadcasted(c[x_].dims(), c[y_].dims()));
  }

  void Compute(Context& c) const override {
    std::vector<int64_t> x = Repeated(c, x_);
    const std::vector<int64_t> y = Repeated(c, y_);
    const int64_t bits = c[out_].type() == DType::BOOL ? 1 : -1;
    for (size_t i = 0; i < x.size(); ++i) x[i] = function_(x[i], y[i]) & bits;
    UploadElements(c, x, c[out_]);
  }

 private:
  std::vector<int64_t> Repeated(const Context& c, Input input) const {
    Temporary whole(c, c[input].type(), c[out_].dims());
    c.Apply(copy_, {{&c[input], whole.dims().size() - c[input].dims().size()}}, {&whole});
    return HostElements<int64_t>(c, whole);
  }

  Input x_ = In("X", kIntegers | kBools);
  Input y_;
  Output out_ = Out("Out");
  Function function_;
  Expression copy_ = Term::Input(0);
};

void Define(const char* type, const char* summary, OfIntegers::Function function, bool unary = false) {
  Register<OfIntegers>(type, summary, function, unary);
}

uint64_t Magnitude(int64_t x) { return x < 0 ? 0 - static_cast<uint64_t>(x) : x; }

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Special>("lgamma", "The logarithm of the gamma function's magnitude.", LogGamma, "digamma");
  Register<Special>("digamma", "The derivative of lgamma.", Digamma, "trigamma");
  Register<Special>("trigamma", "The derivative of digamma.", Trigamma, nullptr);
  Register<Special>("erfinv", "The inverse of erf.", InverseErf, nullptr);
  Define("bitwise_and", "X & Y.", [](int64_t x, int64_t y) { return x & y; });
  Define("bitwise_or", "X | Y.", [](int64_t x, int64_t y) { return x | y; });
  Define("bitwise_xor", "X ^ Y.", [](int64_t x, int64_t y) { return x ^ y; });
  Define(
      "bitwise_not", "~X.", [](int64_t x, int64_t) { return ~x; }, true);
  Define("gcd", "The greatest common divisor.",
         [](int64_t x, int64_t y) { return static_cast<int64_t>(std::gcd(Magnitude(x), Magnitude(y))); });
}

}  // namespace oarlock
