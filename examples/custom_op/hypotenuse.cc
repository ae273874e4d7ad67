// An op with a gradient, built outside the tree. train.py has the command.
#include "paddle/ops/ops.h"

namespace oarlock {

class Hypotenuse final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    c.CheckShape(y_, c[x_].dims());
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override { c.Apply(length_, {{&c[x_]}, {&c[y_]}}, {&c[out_]}); }

  void Gradient(Backward& b) const override {
    const Term slope = Term::Input(0) / Term::Input(1) * Term::Input(2);
    for (const Input side : {x_, y_}) b.Set(side, b.Formula(slope, {b[side], b[out_], b.Grad(out_)}));
  }

 private:
  Input x_ = In("X", kFloats);
  Input y_ = In("Y", kFloats);
  Output out_ = Out("Out");
  Expression length_ = Sqrt(Term::Input(0) * Term::Input(0) + Term::Input(1) * Term::Input(1));
};

OARLOCK_REGISTER_OPS { Register<Hypotenuse>("my_hypotenuse", "sqrt(X^2 + Y^2)."); }

}  // namespace oarlock
