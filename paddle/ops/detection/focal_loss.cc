// The loss of one-stage detectors, whose anchors are mostly background.
#include <numeric>

#include "paddle/ops/common/functors.h"
#include "paddle/ops/losses/losses.h"

namespace oarlock {
namespace {

class FocalLoss final : public WithGradient {
 public:
  FocalLoss(Binder& binder, bool gradient) : WithGradient(binder, gradient) {
    DeclareResult("Out", "Out@GRAD");
    const double gamma = RealAttr(*this, "gamma", 2);
    const double alpha = RealAttr(*this, "alpha", 0.25);
    const Term label = Term::Input(1);
    const Term positive = Equal(label, Term::Input(2));
    const Term sign = 2 * positive - 1;
    const Term right = sign * Term::Input(0);  // The logit of the right answer.
    const Term entropy = LogisticLoss(right, 1);
    const Term weight = Select(positive, alpha, (1 - alpha) * (label >= 0)) / Max(Term::Input(3), 1) *
                        Exp(-gamma * LogisticLoss(right, 0));
    expression_ = !gradient ? weight * entropy
                            : -sign * weight * (gamma * Sigmoid(right) * entropy + Sigmoid(-right)) * Term::Input(4);
  }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 2);
    c.CheckShape(label_, {c[x_].dims()[0], 1});
    c.CheckOneElement(foreground_);
    ShapeResult(c, c[x_].dims(), &c[x_]);
  }

  void Compute(Context& c) const override {
    std::vector<int64_t> numbers(c[x_].dims()[1]);
    std::iota(numbers.begin(), numbers.end(), 1);
    std::vector<int64_t> labels = c.Integers(label_);
    std::ranges::replace(labels, -1, 0);
    CheckLabels(labels, std::ssize(numbers) + 1);
    const Temporary classes(c, numbers);
    const Tensor count = Reshaped(c[foreground_], {1});
    if (!gradient_) return c.Apply(expression_, {{&c[x_]}, {&c[label_]}, {&classes, 1}, {&count}}, {&c[out_]});
    if (Tensor* slope = Slope(c, x_)) {
      c.Apply(expression_, {{&c[x_]}, {&c[label_]}, {&classes, 1}, {&count}, {&c[upstream_]}}, {slope});
    }
  }

 private:
  Varying x_ = VaryingIn("X", "X@GRAD");
  Input label_ = In("Label", kIndices);
  Input foreground_ = In("FgNum", kIndices);
  Expression expression_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  RegisterWithGradient<FocalLoss>("sigmoid_focal_loss", "A logistic loss that discounts easy examples.");
}

}  // namespace oarlock
