#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

class SoftmaxOp final : public Op {
 public:
  SoftmaxOp(Binder& binder, bool logarithm) : Op(binder), logarithm_(logarithm) {}

  void Infer(Context& c) const override {
    CheckedAxis(axis_, c[x_].dims().size());
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[x_].dims();
    const int axis = CheckedAxis(axis_, dims.size());
    const auto segments = Segments::Even(Extent(dims, 0, axis), dims[axis]);
    c.device().Run(Softmax{&c[x_], segments, Extent(dims, axis + 1), &c[out_], logarithm_});
  }

  void Gradient(Backward& b) const override {
    const Term total = Term::Input(0);
    const Term y = Term::Input(1);
    const Term dy = Term::Input(2);
    const Ref terms = b.Formula(logarithm_ ? dy : y * dy, {{}, b[out_], b.Grad(out_)});
    const Ref sum = b.Call("reduce_sum", {{"X", terms}}, {{"dim", std::vector{axis_}}, {"keep_dim", true}});
    b.Set(x_, b.Formula(logarithm_ ? dy - Exp(y) * total : (dy - total) * y, {sum, b[out_], b.Grad(out_)}));
  }

 private:
  Input x_ = In("X", kReals);
  Output out_ = Out("Out");
  int axis_ = Attr("axis", -1);
  bool logarithm_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<SoftmaxOp>("softmax", "e^x, normalised along an axis.", false);
  Register<SoftmaxOp>("log_softmax", "The logarithm of softmax.", true);
}

}  // namespace oarlock
