#include <numeric>

#include "paddle/ops/sources/random.h"
#include "paddle/program/attention_parts.h"

namespace oarlock {
namespace {

class SoftmaxOp : public Op, public AxisSoftmax {
 public:
  SoftmaxOp(Binder& binder, bool logarithm) : Op(binder), logarithm_(logarithm) {}

  void Infer(Context& c) const override {
    Axis(c);
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override { Normalize(c, c[x_], c[out_]); }
  void Gradient(Backward& b) const override { b.Set(x_, Slope(b, b[out_])); }
  std::optional<int> SoftmaxAxis() const override { return logarithm_ ? std::nullopt : std::optional(axis_); }

 protected:
  // A single number counts as a vector.
  DDim Dims(const Context& c) const { return c[x_].dims().size() > 0 ? c[x_].dims() : DDim{1}; }
  int Axis(const Context& c) const { return CheckedAxis(axis_, Dims(c).size()); }

  void Normalize(const Context& c, const Tensor& scores, Tensor& result) const {
    const DDim dims = Dims(c);
    const int axis = Axis(c);
    const auto segments = Segments::Even(Extent(dims, 0, axis), dims[axis]);
    c.device().Run(Softmax{&scores, segments, Extent(dims, axis + 1), &result, logarithm_});
  }

  // The gradient of the scores that gave `result`.
  Ref Slope(Backward& b, Ref result) const {
    if (b.shapes()[x_].dims().size() == 0) return b.Zeros(result);
    const Term total = Term::Input(0);
    const Term y = Term::Input(1);
    const Term dy = Term::Input(2);
    const Ref terms = b.Formula(logarithm_ ? dy : y * dy, {{}, result, b.Grad(out_)});
    const Ref sum = b.Call("reduce_sum", {{"X", terms}}, {{"dim", std::vector{axis_}}, {"keep_dim", true}});
    return b.Formula(logarithm_ ? dy - Exp(y) * total : (dy - total) * y, {sum, result, b.Grad(out_)});
  }

  Input x_ = In("X", kReals);
  Output out_ = InPlace("Out", x_);

 private:
  int axis_ = Attr("axis", -1);
  bool logarithm_;
};

// A hard sample has the gradient of the soft one.
class GumbelSoftmax final : public SoftmaxOp {
 public:
  explicit GumbelSoftmax(Binder& binder) : SoftmaxOp(binder, false) {
    OARLOCK_CHECK(temperature_ > 0, "temperature must be positive, not ", temperature_);
  }

  void Infer(Context& c) const override {
    SoftmaxOp::Infer(c);
    c.ShapeLike(soft_, c[x_]);
  }

  void Compute(Context& c) const override {
    Tensor& out = c[out_];
    if (out.numel() == 0) return;
    Temporary scores(c, out.type(), Dims(c));
    c.device().Run(RandomFill{Distribution::kUniform, 0, 1, keys_.Next(0), &scores});
    c.Apply(perturb_, {{&scores}, {&c[x_]}}, {&scores});
    Normalize(c, scores, out);
    if (Tensor* soft = c.IfWanted(soft_)) c.Apply(copy_, {{&out}}, {soft});
    if (!hard_) return;
    DDim dims = Dims(c);
    std::vector<int64_t> numbers(std::exchange(dims[Axis(c)], 1));
    std::iota(numbers.begin(), numbers.end(), 0);
    const Temporary places(c, numbers);
    Temporary best(c, DType::INT64, dims);
    const auto segments = Segments::Even(Extent(dims, 0, Axis(c)), places.numel());
    c.device().Run(Reduction{Reduction::kArgMax, &scores, segments, Extent(dims, Axis(c)), &best});
    Tensor chosen = Reshaped(out, Dims(c));
    c.Apply(match_, {{&best}, {&places, Axis(c)}}, {&chosen});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Formula(Term::Input(0) / temperature_, {Slope(b, b[hard_ ? soft_ : out_])}));
  }

  std::optional<int> SoftmaxAxis() const override { return {}; }

 private:
  Output soft_ = Out("Soft", kOptional);
  double temperature_ = RealAttr(*this, "temperature", 1);
  bool hard_ = Attr("hard", false);
  RandomKeys keys_{*this};
  Expression perturb_ = (Term::Input(1) - Log(-Log(Clamp(Term::Input(0), 1e-20, 1 - 6e-8)))) / temperature_;
  Expression copy_ = Term::Input(0);
  Expression match_ = Equal(Term::Input(0), Term::Input(1));
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<SoftmaxOp>("softmax", "e^x, normalised along an axis.", false);
  Register<SoftmaxOp>("log_softmax", "The logarithm of softmax.", true);
  Register<GumbelSoftmax>("gumbel_softmax", "A sample from the logits along an axis: soft, or one-hot.");
}

}  // namespace oarlock
