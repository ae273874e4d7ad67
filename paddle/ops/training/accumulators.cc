// What surrounds an update: norms of gradients, and running sums of parameters.
#include "paddle/ops/reductions/reduce.h"

namespace oarlock {
namespace {

class NormOp : public Op {
 public:
  using Op::Op;

 protected:
  void SumSquares(const Context& c, Tensor& total) const {
    const Tensor& x = c[x_];
    c.device().Run(Gemm{.type = x.type(),
                        .m = 1,
                        .k = x.numel(),
                        .n = 1,
                        .a = {x.raw(), x.numel()},
                        .b = {x.raw(), 1},
                        .c = total.raw(),
                        .c_stride = 1});
  }

  Input x_ = In("X", kReals);
  Output out_ = Out("Out");
};

class SquaredNorm final : public NormOp {
 public:
  using NormOp::NormOp;
  void Infer(Context& c) const override { c.Shape(out_, c[x_].type(), {1}); }
  void Compute(Context& c) const override { SumSquares(c, c[out_]); }
  void Gradient(Backward& b) const override {
    b.Set(x_, b.Formula(2 * Term::Input(0) * Term::Input(1), {b.Grad(out_), b[x_]}));
  }
};

class ClipByNorm final : public NormOp {
 public:
  explicit ClipByNorm(Binder& binder) : NormOp(binder) { OARLOCK_CHECK(limit_ > 0, "max_norm must be positive"); }

  void Infer(Context& c) const override { c.ShapeLike(out_, c[x_]); }

  void Compute(Context& c) const override {
    Temporary total(c, c[x_].type(), {1});
    SumSquares(c, total);
    c.Apply(scaled_, {{&c[x_]}, {&total}}, {&c[out_]});
  }

  // Beyond the limit, the part of the gradient along x goes.
  void Gradient(Backward& b) const override {
    const Ref total = b.Call("squared_l2_norm", {{"X", b[x_]}});
    const Ref along = b.SumTo(b.Formula(Term::Input(0) * Term::Input(1), {b[x_], b.Grad(out_)}), total);
    const Term square = Term::Input(1);
    const Term dy = Term::Input(3);
    const Term across = (dy - Term::Input(0) * Term::Input(2) / square) * limit_ / Sqrt(square);
    b.Set(x_, b.Formula(Select(square > limit_ * limit_, across, dy), {b[x_], total, along, b.Grad(out_)}));
  }

 private:
  double limit_ = RealAttr(*this, "max_norm", 1);
  Expression scaled_ = Term::Input(0) * (limit_ / Max(Sqrt(Term::Input(1)), limit_));
};

// Sum 1 takes each parameter, and spills into sum 2 before it grows too large for that. Sum 3 is the last whole window.
class AverageAccumulates final : public Op {
 public:
  explicit AverageAccumulates(Binder& binder) : Op(binder) {
    Add(kFlat);
    const Term recent = Term::Input(1) + Term::Input(0);
    const Term older = Term::Input(2);
    const Term window = Term::Input(3);
    steps_ = {Expression({recent, older, window}), Expression({0, older + recent, window}),
              Expression({0, 0, older + recent})};
  }

  void Infer(Context& c) const override {
    for (int i = 0; i < 3; ++i) {
      c.CheckShape(sums_[i], c[parameter_].dims());
      c.CheckOneElement(counts_[i]);
      c.ShapeLike(new_sums_[i], c[sums_[i]]);
      c.ShapeLike(new_counts_[i], c[counts_[i]]);
    }
  }

  void Compute(Context& c) const override {
    constexpr int64_t kSpillEvery = 16384;
    const int64_t count = std::min(c.Integer(counts_[0]), INT64_MAX - 1) + 1;
    const int64_t updates = std::min(c.Integer(counts_[2]), INT64_MAX - 1) + 1;
    const bool full = count >= shortest_ && count >= std::min(longest_, static_cast<int64_t>(updates * rate_));
    c.Apply(steps_[full                         ? 2
                   : updates % kSpillEvery == 0 ? 1
                                                : 0],
            {{&c[parameter_]}, {&c[sums_[0]]}, {&c[sums_[1]]}, {&c[sums_[2]]}},
            {&c[new_sums_[0]], &c[new_sums_[1]], &c[new_sums_[2]]});
    c.device().Fill(c[new_counts_[0]], full ? 0 : count);
    c.device().Fill(c[new_counts_[1]], full ? count : c.Integer(counts_[1]));
    c.device().Fill(c[new_counts_[2]], updates);
  }

 private:
  Input parameter_ = In("param", kReals);
  std::array<Input, 3> sums_{In("in_sum_1", kReals), In("in_sum_2", kReals), In("in_sum_3", kReals)};
  std::array<Input, 3> counts_{In("in_num_accumulates", kIndices), In("in_old_num_accumulates", kIndices),
                               In("in_num_updates", kIndices)};
  std::array<Output, 3> new_sums_{InPlace("out_sum_1", sums_[0]), InPlace("out_sum_2", sums_[1]),
                                  InPlace("out_sum_3", sums_[2])};
  std::array<Output, 3> new_counts_{Out("out_num_accumulates"), Out("out_old_num_accumulates"), Out("out_num_updates")};
  double rate_ = RealAttr(*this, "average_window", 0);
  int64_t longest_ = Attr("max_average_window", int64_t{10000});
  int64_t shortest_ = Attr("min_average_window", int64_t{10000});
  std::array<Expression, 3> steps_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<SquaredNorm>("squared_l2_norm", "The sum of the squares of all elements.");
  Register<ClipByNorm>("clip_by_norm", "X, scaled down if its norm exceeds max_norm.");
  Register<AverageAccumulates>("average_accumulates", "Adds a parameter to the sums of a sliding window.");
}

}  // namespace oarlock
