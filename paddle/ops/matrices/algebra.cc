// The less common products and distances of two tensors.
#include "paddle/device/along_axis.h"
#include "paddle/ops/common/selection.h"
#include "paddle/ops/elementwise/broadcasting.h"
#include "paddle/ops/reductions/reduce.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

class OfTwo : public Op {
 public:
  explicit OfTwo(Binder& binder, TypeSet types = kNumbers) : Op(binder), x_(In("X", types)), y_(In("Y", types)) {}

 protected:
  void CheckAlike(const Context& c) const {
    c.CheckSameType(x_, y_);
    c.CheckShape(y_, c[x_].dims());
  }

  static Term Multiplied() { return Term::Input(0) * Term::Input(1); }

  Input x_;
  Input y_;
  Output out_ = Out("Out");
};

class Dot final : public OfTwo {
 public:
  using OfTwo::OfTwo;

  void Infer(Context& c) const override {
    CheckAlike(c);
    c.CheckRankAtLeast(x_, 1);
    DDim& dims = c.Shape(out_, c[x_].type(), c[x_].dims()).mutable_dims();
    dims.pop_back();
    if (!generation_.Since(Generation::kWithoutAxes)) dims.push_back(1);
  }

  void Compute(Context& c) const override {
    Temporary terms(c, c[x_].type(), c[x_].dims());
    c.Apply(product_, {{&c[x_]}, {&c[y_]}}, {&terms});
    ReduceAxes(c, Reduction::kSum, terms, 1U << (terms.dims().size() - 1), c[out_]);
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Formula(Multiplied(), {b[y_], b.Grad(out_)}));
    b.Set(y_, b.Formula(Multiplied(), {b[x_], b.Grad(out_)}));
  }

 private:
  Expression product_ = Multiplied();
  Generation generation_{*this};
};

class Cross final : public OfTwo {
 public:
  using OfTwo::OfTwo;

  void Infer(Context& c) const override {
    CheckAlike(c);
    const DDim& dims = c.ShapeLike(out_, c[x_]).dims();
    if (c.building() && axis_ == kFirstOfThree) return;
    OARLOCK_CHECK(Agree(dims[Axis(dims)], 3), "axis ", axis_, " has the size ", dims[Axis(dims)], ", not 3");
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[x_].dims();
    const Temporary next(c, {1, 2, 0});
    const auto turn = [&](const Tensor& from, Tensor& to) {
      c.device().Run(GatherAlong{&from, Lines::Along(dims, Axis(dims)), {&next, 3, true}, &to});
    };
    // x cross y = turn(x * turn(y) - turn(x) * y)
    Temporary x(c, c[x_].type(), dims);
    Temporary y(c, c[x_].type(), dims);
    turn(c[x_], x);
    turn(c[y_], y);
    c.Apply(difference_, {{&c[x_]}, {&y}, {&x}, {&c[y_]}}, {&x});
    turn(x, c[out_]);
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("cross", {{"X", b[y_]}, {"Y", b.Grad(out_)}}, b.attrs()));
    b.Set(y_, b.Call("cross", {{"X", b.Grad(out_)}, {"Y", b[x_]}}, b.attrs()));
  }

 private:
  static constexpr int kFirstOfThree = DDim::kMaxRank;

  int Axis(const DDim& dims) const {
    if (axis_ != kFirstOfThree) return CheckedAxis(axis_, dims.size());
    OARLOCK_CHECK(std::ranges::count(dims, 3) > 0, "no axis has the size 3");
    return static_cast<int>(std::ranges::find(dims, 3) - dims.begin());
  }

  int axis_ = Attr("dim", kFirstOfThree);
  Expression difference_ = Multiplied() - Term::Input(2) * Term::Input(3);
};

// The size of an axis that counts from the end; 1 if there is none.
int64_t FromEnd(const DDim& dims, int back) { return back <= dims.size() ? dims[dims.size() - back] : 1; }

class Distance final : public OfTwo {
 public:
  explicit Distance(Binder& binder) : OfTwo(binder, kReals) {}

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    Common(c);
    c.Shape(out_, c[x_].type(), generation_.Result());
  }

  void Compute(Context& c) const override {
    Temporary terms(c, c[x_].type(), Common(c));
    if (terms.numel() == 0) return c.device().Fill(c[out_], 0);
    const int rank = terms.dims().size();
    c.Apply(term_, {{&c[x_], rank - c[x_].dims().size()}, {&c[y_], rank - c[y_].dims().size()}}, {&terms});
    const Reduction::Kind extreme = p_ > 0 ? Reduction::kMax : Reduction::kMin;
    ReduceAxes(c, std::isinf(p_) ? extreme : Reduction::kSum, terms, AllAxes(rank), c[out_]);
    if (p_ != 0 && !std::isinf(p_)) c.Apply(root_, {{&c[out_]}}, {&c[out_]});
  }

  void Gradient(Backward& b) const override {
    if (p_ == 0) {
      for (const Input side : {x_, y_}) b.Set(side, b.Zeros(b[side]));
      return;
    }
    const Term gap = Term::Input(0) - Term::Input(1);
    const Term share = std::isinf(p_) ? Equal(Abs(gap), Term::Input(2)) : Pow(Abs(gap) / Term::Input(2), p_ - 1);
    const Term slope = Select(gap, Sign(gap) * share, 0) * Term::Input(3);
    for (const Input side : {x_, y_}) {
      const Term own = side.first == x_.first ? slope : -slope;
      b.Set(side, b.SumTo(b.Formula(own, {b[x_], b[y_], b[out_], b.Grad(out_)}, {-1, -1, -1, -1}), b[side]));
    }
  }

 private:
  DDim Common(const Context& c) const { return Broadcasted(c[x_].dims(), c[y_].dims()); }

  Term Contribution(const Term& gap) const {
    if (p_ == 0) return Not(Equal(gap, 0));
    return p_ == 2 ? gap * gap : p_ == 1 || std::isinf(p_) ? Abs(gap) : Pow(Abs(gap), p_);
  }

  Generation generation_{*this};
  double p_ = RealAttr(*this, "p", 2);
  Expression term_ = Contribution(Term::Input(0) - Term::Input(1));
  Expression root_ = Pow(Term::Input(0), 1 / p_);
};

// The Kronecker product is an elementwise one, once the axes of X and Y alternate.
struct Interleaved {
  Interleaved(const DDim& first, const DDim& second) {
    for (int back = std::max(first.size(), second.size()); back > 0; --back) {
      Add(FromEnd(first, back), x, y, of_x);
      Add(FromEnd(second, back), y, x, of_y);
      product.push_back(Times(FromEnd(first, back), FromEnd(second, back)));
    }
  }

  void Add(int64_t size, DDim& own, DDim& other, AxisSet& axes) {
    if (size == 1) return;
    axes |= 1U << both.size();
    both.push_back(size);
    own.push_back(size);
    other.push_back(1);
  }

  DDim x, y, both, product;
  AxisSet of_x = 0;
  AxisSet of_y = 0;
};

class Kronecker final : public OfTwo {
 public:
  using OfTwo::OfTwo;

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    c.Shape(out_, c[x_].type(), Interleaved(c[x_].dims(), c[y_].dims()).product);
  }

  void Compute(Context& c) const override {
    const Interleaved axes(c[x_].dims(), c[y_].dims());
    const Tensor x = Reshaped(c[x_], axes.x);
    const Tensor y = Reshaped(c[y_], axes.y);
    Tensor out = Reshaped(c[out_], axes.both);
    c.Apply(product_, {{&x}, {&y}}, {&out});
  }

 private:
  Expression product_ = Multiplied();
};

class KroneckerGradient final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, Interleaved(c[x_].dims(), c[y_].dims()).product);
    c.ShapeLike(x_slope_, c[x_]);
    c.ShapeLike(y_slope_, c[y_]);
  }

  void Compute(Context& c) const override {
    const Interleaved axes(c[x_].dims(), c[y_].dims());
    const Tensor upstream = Reshaped(c[upstream_], axes.both);
    const auto contract = [&](const Tensor& other, AxisSet summed, Tensor* slope) {
      if (slope == nullptr) return;
      Temporary terms(c, upstream.type(), axes.both);
      c.Apply(product_, {{&upstream}, {&other}}, {&terms});
      ReduceAxes(c, Reduction::kSum, terms, summed, *slope);
    };
    contract(Reshaped(c[y_], axes.y), axes.of_y, c.IfWanted(x_slope_));
    contract(Reshaped(c[x_], axes.x), axes.of_x, c.IfWanted(y_slope_));
  }

 private:
  Input x_ = In("X", kFloats);
  Input y_ = In("Y", kFloats);
  Input upstream_ = In("Out@GRAD", kFloats);
  Output x_slope_ = Out("X@GRAD", kOptional);
  Output y_slope_ = Out("Y@GRAD", kOptional);
  Expression product_ = Term::Input(0) * Term::Input(1);
};

class AddProduct final : public OfTwo {
 public:
  explicit AddProduct(Binder& binder) : OfTwo(binder, kReals) {}

  void Infer(Context& c) const override {
    for (const Input matrix : {x_, y_}) {
      c.CheckRank(matrix, 2);
      c.CheckSameType(addend_, matrix);
    }
    c.CheckShape(y_, {c[x_].dims()[1], c[y_].dims()[1]});
    const DDim& dims = c.Shape(out_, c[x_].type(), {c[x_].dims()[0], c[y_].dims()[1]}).dims();
    KeepLoDIfSameRows(c[out_], c[addend_]);
    const DDim& addend = c[addend_].dims();
    const auto repeats = [&](int back) {
      return FromEnd(addend, back) == 1 || Agree(FromEnd(addend, back), dims[2 - back]);
    };
    OARLOCK_CHECK(addend.size() <= 2 && repeats(1) && repeats(2), "the shape ", addend, " does not repeat to ", dims);
  }

  void Compute(Context& c) const override {
    Tensor& out = c[out_];
    c.Apply(scaled_, {{&c[addend_], 2 - c[addend_].dims().size()}}, {&out});
    const int64_t k = c[x_].dims()[1];
    const int64_t n = out.dims()[1];
    c.device().Run(
        Gemm{out.type(), out.dims()[0], k, n, {c[x_].raw(), k}, {c[y_].raw(), n}, out.raw(), n, alpha_, out.raw(), n});
  }

  void Gradient(Backward& b) const override {
    const auto alpha = static_cast<float>(alpha_);
    b.Set(addend_, b.SumTo(b.Formula(beta_ * Term::Input(0), {b.Grad(out_)}), b[addend_]));
    b.Set(x_, b.Call("matmul", {{"X", b.Grad(out_)}, {"Y", b[y_]}}, {{"transpose_Y", true}, {"alpha", alpha}}));
    b.Set(y_, b.Call("matmul", {{"X", b[x_]}, {"Y", b.Grad(out_)}}, {{"transpose_X", true}, {"alpha", alpha}}));
  }

 private:
  Input addend_ = In("Input", kReals);
  double alpha_ = RealAttr(*this, "Alpha", 1);
  double beta_ = RealAttr(*this, "Beta", 1);
  Expression scaled_ = beta_ * Term::Input(0);
};

// For each image, the mean over the pixels of each channel of X times each channel of Y.
class ChannelProducts final : public OfTwo {
 public:
  explicit ChannelProducts(Binder& binder) : OfTwo(binder, kReals) {}

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    for (const Input images : {x_, y_}) c.CheckRank(images, 4);
    const DDim& x = c[x_].dims();
    const int64_t channels = c[y_].dims()[1];
    c.CheckShape(y_, {x[0], channels, x[2], x[3]});
    c.Shape(out_, c[x_].type(), {x[0], x[1], channels});
  }

  void Compute(Context& c) const override {
    const int64_t m = c[out_].dims()[1];
    const int64_t n = c[out_].dims()[2];
    const int64_t k = Extent(c[x_].dims(), 2);
    Gemm gemm{c[out_].type(), m, k, n, {c[x_].raw(), k}, Matrix{c[y_].raw(), k}.Transposed(), c[out_].raw(), n};
    gemm.alpha = 1 / static_cast<double>(k);
    gemm.batch = c[out_].dims()[0];
    std::tie(gemm.a_step, gemm.b_step, gemm.c_step) = std::tuple(m * k, n * k, m * n);
    if (c[out_].numel() > 0) c.device().Run(gemm);
  }

  void Gradient(Backward& b) const override {
    for (const auto& [own, other] : {std::pair(x_, y_), std::pair(y_, x_)}) {
      if (!b.Wants(own)) continue;
      const Ref planes = b.Call("reshape", {{"X", b[other]}}, {{"shape", std::vector{0, 0, -1}}});
      const Ref sums = b.Call("matmul", {{"X", b.Grad(out_)}, {"Y", planes}}, {{"transpose_X", own.first == y_.first}});
      const Ref shape = b.Call("shape", {{"Input", planes}});
      const Ref pixels = b.Call("slice", {{"Input", shape}},
                                {{"axes", std::vector{0}}, {"starts", std::vector{2}}, {"ends", std::vector{3}}});
      b.Set(own, b.ReshapeLike(b.Formula(Term::Input(1) / Term::Input(0), {pixels, sums}), b[own]));
    }
  }
};

class Choose final : public Broadcasting {
 public:
  explicit Choose(Binder& binder) : Broadcasting(binder) {
    expression_ = Select(Term::Input(2), Term::Input(0), Term::Input(1));
  }

  int BroadcastAxis(const Context& /*c*/, int /*input*/) const override { return -1; }

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    Broadcast(c, c[x_].type());
  }

 private:
  Input x_ = In("X");
  Input y_ = In("Y");
  Input condition_ = In("Condition", kBools);
  Output out_ = Out("Out");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Dot>("dot", "The inner products along the last axis.");
  Register<Cross>("cross", "The cross products along an axis of size 3.");
  Register<Distance>("dist", "The p-norm of X - Y.");
  Register<Kronecker>("kron", "The Kronecker product: a copy of Y for each element of X, times that element.");
  Register<KroneckerGradient>("kron_grad", "The gradients of both factors.");
  Register<AddProduct>("addmm", "Beta * Input + Alpha * X Y.");
  Register<ChannelProducts>("fsp", "For each image, the mean product of each channel of X with each channel of Y.");
  Register<Choose>("where", "X where Condition holds, and Y elsewhere.");
  Register("bmm", "A batch of matrix products.", [](Binder& binder) { return GetOp("matmul").make(binder); });
}

}  // namespace oarlock
