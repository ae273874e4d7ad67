// Ops that scale a tensor by its channels' parameters, or by a norm of its own.
#include "paddle/device/pooling.h"
#include "paddle/device/strided_copy.h"
#include "paddle/ops/common/windows.h"
#include "paddle/ops/reductions/reduce.h"
#include "paddle/program/image_op.h"

namespace oarlock {
namespace {

Term Arg(int index) { return Term::Input(index); }

class AffineChannel final : public Elementwise {
 public:
  explicit AffineChannel(Binder& binder) : Elementwise(binder) { expression_ = Arg(0) * Arg(1) + Arg(2); }

  bool MayRepeat(int input) const override { return input > 0; }
  int AxisOf(const Context& c, int input) const override { return BroadcastAxis(c, input); }
  int BroadcastAxis(const Context& c, int input) const override {
    return input == 0 ? 0 : channels_last_ ? c[x_].dims().size() - 1 : 1;
  }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 2);
    for (const Input input : {scale_, bias_}) {
      c.CheckSameType(x_, input);
      c.CheckShape(input, {c[x_].dims()[AxisOf(c, 1)]});
    }
    c.ShapeLike(out_, c[x_]);
  }

 private:
  Input x_ = In("X", kReals);
  Input scale_ = In("Scale", kReals);
  Input bias_ = In("Bias", kReals);
  Output out_ = Out("Out");
  bool channels_last_ = ChannelsLast(*this, "data_layout", "AnyLayout");
};

// Alpha comes in several shapes, so only its number of elements counts.
class Prelu final : public Op, public ImageOp {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckSameType(x_, alpha_);
    if (mode_ != kAll) c.CheckRankAtLeast(x_, 2);
    const int64_t count = Extent(AlphaDims(c));
    OARLOCK_CHECK(Agree(Extent(c[alpha_].dims()), count), "Alpha must have ", count, " elements");
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    const Tensor alpha = Reshaped(c[alpha_], AlphaDims(c));
    c.Apply(rectify_, {{&c[x_]}, {&alpha, AlphaAxis(c)}}, {&c[out_]});
  }

  void Gradient(Backward& b) const override {
    const int rank = b.shapes()[x_].dims().size();
    const Ref dy = b.Grad(out_);
    // Alpha at the elements that are not positive, and 1 at the others.
    if (b.Wants(x_)) {
      const Ref signs = b.Formula(Select(Arg(0) > 0, 1, -1), {b[x_]});
      const Ref slopes = b.Call("prelu", {{"X", signs}, {"Alpha", b[alpha_]}}, b.attrs());
      b.Set(x_, b.Formula(Arg(0) * Arg(1) * Arg(2), {signs, slopes, dy}));
    }
    if (!b.Wants(alpha_)) return;
    std::vector<int> axes;
    for (int axis = 0; axis < rank; ++axis) {
      if (mode_ == kAll || (mode_ == kChannel ? axis != AlphaAxis(b.shapes()) : axis == 0)) axes.push_back(axis);
    }
    const Ref terms = b.Formula(Min(Arg(0), 0) * Arg(1), {b[x_], dy});
    b.Set(alpha_, b.ReshapeLike(b.Call("reduce_sum", {{"X", terms}}, {{"dim", axes}}), b[alpha_]));
  }

  Form ImageForm() const override {
    return mode_ != kElement && !channels_last_ ? Form{.kind = Form::kFormula, .formula = &rectify_} : Form();
  }

 private:
  enum Mode : uint8_t { kAll, kChannel, kElement };

  int AlphaAxis(const Context& c) const {
    return mode_ == kAll ? 0 : mode_ == kChannel && channels_last_ ? c[x_].dims().size() - 1 : 1;
  }

  DDim AlphaDims(const Context& c) const {
    const DDim& dims = c[x_].dims();
    if (mode_ != kElement) return {mode_ == kAll ? 1 : dims[AlphaAxis(c)]};
    DDim sample;
    for (int axis = 1; axis < dims.size(); ++axis) sample.push_back(dims[axis]);
    return sample;
  }

  Input x_ = In("X", kReals);
  Input alpha_ = In("Alpha", kReals);
  Output out_ = Out("Out");
  int mode_ = Choice("mode", "all", {"all", "channel", "element"});
  bool channels_last_ = Optional<std::string>("data_format").ends_with('C');
  Expression rectify_ = Select(Arg(0) > 0, Arg(0), Arg(0) * Arg(1));
};

class Norm final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.ShapeLike(out_, c[x_]);
    DDim dims = c[x_].dims();
    dims[CheckedAxis(axis_, dims.size())] = 1;
    c.Shape(norm_, c[x_].type(), dims);
  }

  void Compute(Context& c) const override {
    Temporary own(c, c[x_].type(), c[norm_].dims());
    Tensor& norm = c.IfWanted(norm_) != nullptr ? c[norm_] : own;
    c.Apply(square_, {{&c[x_]}}, {&c[out_]});
    ReduceAxes(c, Reduction::kSum, c[out_], 1U << CheckedAxis(axis_, c[x_].dims().size()), norm);
    c.Apply(root_, {{&norm}}, {&norm});
    c.Apply(divide_, {{&c[x_]}, {&norm}}, {&c[out_]});
  }

  void Gradient(Backward& b) const override {
    const auto dot = [&](Ref left, Ref right) {
      return b.Call("reduce_sum", {{"X", b.Formula(Arg(0) * Arg(1), {left, right})}},
                    {{"dim", std::vector{axis_}}, {"keep_dim", true}});
    };
    const Ref norm = b.Formula(Sqrt(Arg(0) + epsilon_), {dot(b[x_], b[x_])});
    const Ref dy = b.Grad(out_);
    b.Set(x_, b.Formula((Arg(3) - Arg(2) * Arg(1)) / Arg(0), {norm, dot(b[out_], dy), b[out_], dy}));
  }

 private:
  Input x_ = In("X", kReals);
  Output out_ = Out("Out");
  Output norm_ = Out("Norm", kOptional);
  int axis_ = Attr("axis", 1);
  double epsilon_ = RealAttr(*this, "epsilon", 1e-10F);
  Expression square_ = Arg(0) * Arg(0);
  Expression root_ = Sqrt(Arg(0) + epsilon_);
  Expression divide_ = Arg(0) / Arg(1);
};

// Out = X * Mid^-beta, where Mid = k + alpha * (the sum of X^2 over n neighbouring channels).
class Lrn final : public Op {
 public:
  Lrn(Binder& binder, bool gradient)
      : Op(binder), upstream_(gradient ? In("Out@GRAD", kReals) : Input()), out_(Out(gradient ? "X@GRAD" : "Out")) {
    OARLOCK_CHECK(count_ > 0 && count_ % 2 == 1, "n must be positive and odd, not ", count_);
    IgnoreOutputs({"MidOut"});
  }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 4);
    c.CheckSameType(x_, upstream_);
    c.CheckShape(upstream_, c[x_].dims());
    OARLOCK_CHECK(Extent(c[x_].dims(), 1) < int64_t{1} << 31, "a sample must have fewer than 2^31 elements");
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    Temporary means(c, x.type(), x.dims());
    c.Apply(square_, {{&x}}, {&c[out_]});
    MeanOverChannels(c, c[out_], means);
    if (!upstream_) return c.Apply(damp_, {{&x}, {&means}}, {&c[out_]});
    Temporary terms(c, x.type(), x.dims());
    c.Apply(terms_, {{&x}, {&means}, {&c[upstream_]}}, {&terms});
    MeanOverChannels(c, terms, c[out_]);
    c.Apply(slope_, {{&x}, {&means}, {&c[upstream_]}, {&c[out_]}}, {&c[out_]});
  }

 private:
  void MeanOverChannels(const Context& c, const Tensor& from, Tensor& to) const {
    const DDim& dims = from.dims();
    const int axis = channels_last_ ? 3 : 1;
    const int64_t inner = Extent(dims, axis + 1);
    const Window channels{dims[axis], dims[axis], count_, 1, 1, count_ / 2};
    Pooling pooling{Pooling::kMeanOfTaps, Extent(dims, 0, axis), {{{}, {}, channels, {inner, inner}}}};
    pooling.input = &from;
    pooling.output = &to;
    c.device().Run(pooling);
  }

  Input x_ = In("X", kReals);
  Input upstream_;
  Output out_;
  int count_ = Attr("n", 5);
  bool channels_last_ = ChannelsLast(*this, "data_format", "AnyLayout");
  double weight_ = RealAttr(*this, "alpha", 1e-4F) * count_;
  double beta_ = RealAttr(*this, "beta", 0.75F);
  Term mid_ = RealAttr(*this, "k", 2) + weight_ * Arg(1);
  Term factor_ = Exp(Log(mid_) * -beta_);
  Expression square_ = Arg(0) * Arg(0);
  Expression damp_ = Arg(0) * factor_;
  Expression terms_ = Arg(2) * Arg(0) * factor_ / mid_;
  Expression slope_ = Arg(2) * factor_ - 2 * weight_ * beta_ * Arg(0) * Arg(3);
};

// Weight / sigma, with sigma = u' W v after some power iterations from U and V, which stay as they are.
class SpectralNorm final : public Op {
 public:
  SpectralNorm(Binder& binder, bool gradient)
      : Op(binder),
        upstream_(gradient ? In("Out@GRAD", kReals) : Input()),
        out_(Out(gradient ? "Weight@GRAD" : "Out")) {
    OARLOCK_CHECK(iterations_ >= 0 && iterations_ <= 10000, "power_iters must be 0 to 10000, not ", iterations_);
  }

  void Infer(Context& c) const override {
    DDim dims = c[weight_].dims();
    for (const Input input : {u_, v_, upstream_}) c.CheckSameType(weight_, input);
    c.CheckShape(upstream_, dims);
    const int64_t rows = std::exchange(dims[CheckedAxis(axis_, dims.size())], 1);
    OARLOCK_CHECK(Agree(Extent(c[u_].dims()), rows) && Agree(Extent(c[v_].dims()), Extent(dims)), "U must have ", rows,
                  " elements and V ", Extent(dims));
    c.ShapeLike(out_, c[weight_]);
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[weight_].dims();
    const int axis = CheckedAxis(axis_, dims.size());
    const Tensor weight = Reshaped(c[weight_], {Extent(dims, 0, axis), dims[axis], Extent(dims, axis + 1)});
    Tensor out = Reshaped(c[out_], weight.dims());
    Temporary u(c, weight.type(), {1, dims[axis], 1});
    Temporary v(c, weight.type(), {weight.dims()[0], 1, weight.dims()[2]});
    Temporary sigma(c, weight.type(), {1});
    const Tensor first_u = Reshaped(c[u_], u.dims());
    const Tensor first_v = Reshaped(c[v_], v.dims());
    c.Apply(copy_, {{&first_u}}, {&u});
    c.Apply(copy_, {{&first_v}}, {&v});
    const auto step = [&](const Tensor& from, AxisSet axes, Tensor& to) {
      c.Apply(product_, {{&weight}, {&from}}, {&out});
      ReduceAxes(c, Reduction::kSum, out, axes, to);
      Tensor squares = Reshaped(out, to.dims());
      c.Apply(product_, {{&to}, {&to}}, {&squares});
      ReduceAxes(c, Reduction::kSum, squares, AllAxes(3), sigma);
      c.Apply(to_unit_, {{&to}, {&sigma}}, {&to});
    };
    for (int i = 0; i < iterations_ && weight.numel() > 0; ++i) {
      step(u, 0b010, v);
      step(v, 0b101, u);
    }
    c.Apply(triple_, {{&weight}, {&u}, {&v}}, {&out});
    ReduceAxes(c, Reduction::kSum, out, AllAxes(3), sigma);
    if (!upstream_) return c.Apply(divide_, {{&weight}, {&sigma}}, {&out});
    Temporary total(c, weight.type(), {1});
    ReduceAxes(c, Reduction::kSum, weight, AllAxes(3), total);
    const Tensor upstream = Reshaped(c[upstream_], weight.dims());
    c.Apply(slope_, {{&upstream}, {&sigma}, {&u}, {&v}, {&total}}, {&out});
  }

 private:
  Input weight_ = In("Weight", kReals);
  Input u_ = In("U", kReals);
  Input v_ = In("V", kReals);
  Input upstream_;
  Output out_;
  int axis_ = Attr("dim", 0);
  int iterations_ = Attr("power_iters", 1);
  Expression to_unit_ = Arg(0) / (Sqrt(Arg(1)) + RealAttr(*this, "eps", 1e-12F));
  Expression copy_ = Arg(0);
  Expression product_ = Arg(0) * Arg(1);
  Expression triple_ = Arg(0) * Arg(1) * Arg(2);
  Expression divide_ = Arg(0) / Arg(1);
  // Paddle's rule, which is the derivative only where the output's gradient is uniform.
  Expression slope_ = Arg(0) / Arg(1) * (1 - Arg(2) * Arg(3) * Arg(4) / Arg(1));
};

// Each element becomes the first of its slot, a run of `slot_dim` columns. That one counts how often the slot was
// shown.
void SlotHeads(const Context& c, const Tensor& x, int64_t slot, Tensor& heads) {
  Walk walk;
  walk.Add({x.numel() / slot, slot});
  walk.Add({slot, 0});
  const Walk dense = walk.Dense();
  c.device().Run(StridedCopy{&x, &walk, &heads, &dense});
}

Term IsShown(const Term& head) { return Abs(head) >= 1e-7; }

class DataNormShown final : public Op {
 public:
  explicit DataNormShown(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 2);
    const int64_t width = c[x_].dims()[1];
    OARLOCK_CHECK(slot_ <= 0 || width < 0 || width % slot_ == 0, "slot_dim must divide the ", width, " columns");
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    if (slot_ <= 0) return c.device().Fill(c[out_], 1);
    SlotHeads(c, c[x_], slot_, c[out_]);
    c.Apply(shown_, {{&c[out_]}}, {&c[out_]});
  }

 private:
  Input x_ = In("X", kReals);
  Output out_ = Out("Out");
  int slot_ = Attr("slot_dim", -1);
  Expression shown_ = IsShown(Arg(0));
};

// Y = (X - BatchSum / BatchSize) * sqrt(BatchSize / BatchSquareSum).
class DataNorm final : public Op {
 public:
  explicit DataNorm(Binder& binder) : Op(binder) {
    OARLOCK_CHECK(!affine_ || (scale_ && bias_), "enable_scale_and_shift needs scale_w and bias");
    Term y = (Arg(0) - Arg(2) / Arg(1)) * Sqrt(Arg(1) / Arg(3));
    if (affine_) y = y * Arg(4) + Arg(5);
    normalize_ = slot_ > 0 ? Select(IsShown(Arg(6)), y, 0) : y;
    IgnoreOutputs({"Means", "Scales"});
  }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 2);
    const int64_t width = c[x_].dims()[1];
    OARLOCK_CHECK(slot_ <= 0 || width < 0 || width % slot_ == 0, "slot_dim must divide the ", width, " columns");
    for (const Input input : {size_, sum_, squares_, scale_, bias_}) {
      c.CheckSameType(x_, input);
      c.CheckShape(input, {width});
    }
    c.ShapeLike(y_, c[x_]);
  }

  void Compute(Context& c) const override {
    if (slot_ > 0) SlotHeads(c, c[x_], slot_, c[y_]);
    const Tensor* scale = &c[affine_ ? scale_ : size_];
    const Tensor* bias = &c[affine_ ? bias_ : size_];
    c.Apply(normalize_, {{&c[x_]}, {&c[size_], 1}, {&c[sum_], 1}, {&c[squares_], 1}, {scale, 1}, {bias, 1}, {&c[y_]}},
            {&c[y_]});
  }

  void Gradient(Backward& b) const override {
    const auto total = [&](const Term& term, const Refs& operands) {
      return b.SumTo(b.Formula(term, operands), b[size_]);
    };
    const Ref shown = b.Call("data_norm_shown", {{"X", b[x_]}}, {{"slot_dim", slot_}});
    const Ref dy = b.Formula(Arg(0) * Arg(1), {shown, b.Grad(y_)});
    const Ref centred = b.Formula(Arg(2) - Arg(0) / Arg(1), {b[sum_], b[size_], b[x_]}, {1, 1, 0});
    Ref factor = b.Formula(Sqrt(Arg(0) / Arg(1)), {b[size_], b[squares_]});
    if (affine_) {
      b.Set(scale_, b.Formula(Arg(0) * Arg(1), {factor, total(Arg(0) * Arg(1), {centred, dy})}));
      b.Set(bias_, total(Arg(0), {dy}));
      factor = b.Formula(Arg(0) * Arg(1), {factor, b[scale_]});
    }
    b.Set(x_, b.Formula(Arg(0) * Arg(1), {factor, dy}, {1, 0}));

    // As in Paddle, the summaries get the batch's own as their "gradients": sums, or with slots means over those shown.
    const Ref count = total(Arg(0), {shown});
    const Term divisor = slot_ > 0 ? Max(Arg(0), 1) : Term(1);
    b.Set(size_, b.Formula(Arg(0) / divisor, {count}));
    b.Set(sum_, b.Formula(Arg(1) / divisor, {count, total(Arg(0) * Arg(1), {shown, b[x_]})}));
    b.Set(squares_,
          b.Formula(Arg(1) / divisor + Arg(0) * epsilon_, {count, total(Arg(0) * Arg(1) * Arg(1), {shown, centred})}));
  }

 private:
  Input x_ = In("X", kReals);
  Input size_ = In("BatchSize", kReals);
  Input sum_ = In("BatchSum", kReals);
  Input squares_ = In("BatchSquareSum", kReals);
  Input scale_ = In("scale_w", kReals, kOptional);
  Input bias_ = In("bias", kReals, kOptional);
  Output y_ = Out("Y");
  double epsilon_ = RealAttr(*this, "epsilon", 1e-4F);
  int slot_ = Attr("slot_dim", -1);
  bool affine_ = Attr("enable_scale_and_shift", false);
  Expression normalize_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<AffineChannel>("affine_channel", "X * Scale + Bias, with one of each for a channel.");
  Register<Prelu>("prelu", "X where it is positive, else Alpha * X.");
  Register<Norm>("norm", "X / sqrt(epsilon + the sum of X^2 along an axis).");
  Register<Lrn>("lrn", "Damps each element by the squares in its neighbouring channels.", false);
  Register<Lrn>("lrn_grad", "The gradient of lrn.", true);
  Register<SpectralNorm>("spectral_norm", "Divides a weight by an estimate of its greatest singular value.", false);
  Register<SpectralNorm>("spectral_norm_grad", "Paddle's gradient for spectral_norm.", true);
  Register<DataNorm>("data_norm", "Normalises each column by stored sums.");
  Register<DataNormShown>("data_norm_shown", "1 where the first element of the slot is not zero, else 0.");
}

}  // namespace oarlock
