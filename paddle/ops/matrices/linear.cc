// A dense layer as one op, for eager mode, where no pass joins the bias to the product.
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

class Linear final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    c.CheckRank(weight_, 2);
    const DDim& weight = c[weight_].dims();
    OARLOCK_CHECK(Agree(c[x_].dims().back(), weight[0]), "X has ", c[x_].dims().back(), " columns but W has ",
                  weight[0], " rows");
    c.CheckShape(bias_, {weight[1]});
    for (const Input other : {weight_, bias_}) c.CheckSameType(x_, other);
    Tensor& out = c.ShapeLike(out_, c[x_]);
    out.mutable_dims()[out.dims().size() - 1] = weight[1];
    if (out.dims().size() == 1) out.DropLoD();
  }

  void Compute(Context& c) const override {
    const DDim& x = c[x_].dims();
    const int64_t width = c[weight_].dims()[1];
    c.device().Run(Gemm{.type = c[x_].type(),
                        .m = Extent(x, 0, x.size() - 1),
                        .k = x.back(),
                        .n = width,
                        .a = {c[x_].raw(), x.back()},
                        .b = {c[weight_].raw(), width},
                        .c = c[out_].raw(),
                        .c_stride = width,
                        .addend = c[bias_].raw(),
                        .b_storage = c[weight_].storage(),
                        .memo = c.memos()});
  }

  void Gradient(Backward& b) const override {
    const int last = b.shapes()[x_].dims().size() - 1;
    const auto multiply = [&](Input input, Ref left, Ref right, const std::vector<int>& views) {
      b.Set(input, b.Call("product_like", {{"X", left}, {"Y", right}, {"Like", b[input]}}, {{"views", views}}));
    };
    if (b.Wants(x_)) multiply(x_, b.Grad(out_), b[weight_], {0, last, 0, 0, 1, 1, 0, last, 0});
    if (b.Wants(weight_)) multiply(weight_, b[x_], b.Grad(out_), {0, last, 1, 0, last, 0, 0, 1, 0});
    if (b.Wants(bias_)) b.Set(bias_, b.SumTo(b.Grad(out_), b[bias_]));
  }

 private:
  Input x_ = In("X", kReals);
  Input weight_ = In("W", kReals);
  Input bias_ = In("Bias", kReals);
  Output out_ = Out("Out");
};

}  // namespace

OARLOCK_REGISTER_OPS { Register<Linear>("linear", "X W + Bias, along the last axis of X."); }

}  // namespace oarlock
