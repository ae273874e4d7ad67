// Normalisations to a mean of 0 and a variance of 1. They differ only in which elements make a group.
#include "paddle/device/normalization.h"

#include "paddle/device/strided_copy.h"
#include "paddle/ops/common/windows.h"
#include "paddle/program/image_op.h"

namespace oarlock {
namespace {

// Swaps the last two axes of [count, rows, columns].
void Transpose(const Context& c, const Tensor& from, int64_t count, int64_t rows, int64_t columns, Tensor& to) {
  Walk walk = Walk::Over({count, rows, columns});
  std::swap(walk.axes[1], walk.axes[2]);
  const Walk dense = walk.Dense();
  c.device().Run(StridedCopy{&from, &walk, &to, &dense});
}

// One kind of normalisation, or its first or second derivative.
class Normalizing : public Op {
 public:
  Normalizing(Binder& binder, int order)
      : Op(binder),
        bias_(order > 0 ? ShapeIn("Bias", kOptional) : In("Bias", kReals, kOptional)),
        upstream_(order > 0 ? In("Y@GRAD", kReals) : Input()),
        out_(order > 0 ? Out("X@GRAD", kOptional) : Out("Y")) {
    OARLOCK_CHECK(epsilon_ >= 0, "epsilon cannot be negative");
    if (order > 0) scale_gradient_ = Out("Scale@GRAD", kOptional);
    if (order == 1) bias_gradient_ = Out("Bias@GRAD", kOptional);
    if (order < 2) return;
    along_x_ = In("AlongX", kReals, kOptional);
    along_scale_ = In("AlongScale", kReals, kOptional);
    along_bias_ = In("AlongBias", kReals, kOptional);
    upstream_gradient_ = Out("Upstream@GRAD", kOptional);
  }

  void Infer(Context& c) const override {
    const Tensor& x = c[x_];
    const Layout layout = LayoutOf(c);
    const Normalization& n = layout.normalization;
    const int64_t parameters = layout.by_column ? n.width : n.channels;
    for (const Input input : {scale_, bias_, along_scale_, along_bias_}) CheckParameter(c, input, parameters);
    for (const Input input : {upstream_, along_x_}) {
      c.CheckSameType(x_, input);
      c.CheckShape(input, x.dims());
    }
    c.ShapeLike(out_, x);
    for (const Output output : {mean_, variance_}) {
      if (output) c.Shape(output, x.type(), layout.statistics);
    }
    if (scale_gradient_) c.Shape(scale_gradient_, x.type(), scale_ ? c[scale_].dims() : DDim{parameters});
    if (bias_gradient_) c.Shape(bias_gradient_, x.type(), bias_ ? c[bias_].dims() : DDim{parameters});
    if (upstream_gradient_) c.ShapeLike(upstream_gradient_, c[upstream_]);
  }

  void Gradient(Backward& b) const override {
    if (!bias_gradient_) return b.Delegate();
    const auto arriving = [&](Output output) { return b.Has(output) ? b.Grad(output) : Ref(); };
    const Refs results = b.Emit(type() + "_curvature",
                                {{"X", b[x_]},
                                 {"Scale", b.All(scale_)},
                                 {"Y@GRAD", b[upstream_]},
                                 {"AlongX", arriving(out_)},
                                 {"AlongScale", arriving(scale_gradient_)},
                                 {"AlongBias", arriving(bias_gradient_)}},
                                b.attrs(), {{"X@GRAD", 1}, {"Scale@GRAD", 1}, {"Upstream@GRAD", 1}});
    b.Set(x_, results[0]);
    if (scale_) b.Set(scale_, results[1]);
    b.Set(upstream_, results[2]);
  }

  void Compute(Context& c) const override {
    Normalize(c, Wanted(c, mean_), Wanted(c, variance_));
    if (inverts_variance_ && c.IfWanted(variance_) != nullptr) c.Apply(invert_, {{&c[variance_]}}, {&c[variance_]});
  }

 protected:
  struct Layout {
    Normalization normalization;
    DDim statistics;
    bool by_column = false;
    // If not 0, X is that many [pixels, channels] matrices, and the normalisation is of their transposes.
    int64_t transposed = 0;
  };

  // Checks X.
  virtual Layout LayoutOf(const Context& c) const = 0;

  void CheckParameter(const Context& c, Input input, int64_t count) const {
    c.CheckSameType(x_, input);
    OARLOCK_CHECK(!input || Agree(Extent(c[input].dims()), count), inputs()[input.first].slot, " must have ", count,
                  " elements");
  }

  void Normalize(const Context& c, Tensor* mean, Tensor* variance) const {
    const Layout layout = LayoutOf(c);
    const Tensor& x = c[x_];
    Normalization n = layout.normalization;
    n.epsilon = epsilon_;
    n.scale = c.IfGiven(scale_);
    n.bias = upstream_ ? nullptr : c.IfGiven(bias_);
    n.mean = mean;
    n.variance = variance;
    n.scale_gradient = Wanted(c, scale_gradient_);
    n.bias_gradient = Wanted(c, bias_gradient_);
    if (x.numel() == 0) return Clear(c, {n.mean, n.variance, n.scale_gradient, n.bias_gradient});

    // The operands of X's shape, and their transposes if the layout asks for them.
    std::array sources{&x, c.IfGiven(upstream_), c.IfGiven(along_x_)};
    const std::array results{Wanted(c, out_), Wanted(c, upstream_gradient_)};
    std::array targets = results;
    std::optional<Temporary> source_copies[3], target_copies[2];
    const int64_t count = layout.transposed;
    const int64_t pixels = count > 0 ? x.numel() / (count * n.channels) : 0;
    for (size_t i = 0; i < sources.size() && count > 0; ++i) {
      if (sources[i] == nullptr) continue;
      Tensor& copy = source_copies[i].emplace(c, x.type(), x.dims());
      Transpose(c, *std::exchange(sources[i], &copy), count, pixels, n.channels, copy);
    }
    for (size_t i = 0; i < targets.size() && count > 0; ++i) {
      if (results[i] != nullptr) targets[i] = &target_copies[i].emplace(c, x.type(), x.dims());
    }
    n.input = sources[0];
    n.upstream = sources[1];
    n.output = targets[0];
    if (upstream_gradient_) {
      c.device().Run(
          NormalizationCurvature{n, sources[2], c.IfGiven(along_scale_), c.IfGiven(along_bias_), targets[1]});
    } else {
      c.device().Run(n);
    }
    for (size_t i = 0; i < targets.size(); ++i) {
      if (targets[i] != results[i]) Transpose(c, *targets[i], count, n.channels, pixels, *results[i]);
    }
  }

  static Tensor* Wanted(const Context& c, Output output) { return output ? c.IfWanted(output) : nullptr; }

  static void Clear(const Context& c, std::initializer_list<Tensor*> tensors) {
    for (Tensor* tensor : tensors) {
      if (tensor != nullptr) c.device().Fill(*tensor, 0);
    }
  }

  // Declares the outputs for the groups' statistics, through which no gradient passes.
  void Statistics(const char* mean, const char* variance, bool inverts_variance) {
    if (upstream_) return;
    mean_ = Out(mean, kOptional);
    variance_ = Out(variance, kOptional);
    inverts_variance_ = inverts_variance;
  }

  Input x_ = In("X", kReals);
  Input scale_ = In("Scale", kReals, kOptional);
  Input bias_, upstream_, along_x_, along_scale_, along_bias_;
  Output out_, scale_gradient_, bias_gradient_, upstream_gradient_, mean_, variance_;
  double epsilon_ = RealAttr(*this, "epsilon", 1e-5F);
  Expression invert_ = 1 / Sqrt(Term::Input(0) + epsilon_);
  bool inverts_variance_ = false;
};

class LayerNorm final : public Normalizing {
 public:
  LayerNorm(Binder& binder, int order) : Normalizing(binder, order) { Statistics("Mean", "Variance", false); }

 private:
  Layout LayoutOf(const Context& c) const override {
    const DDim& dims = c[x_].dims();
    const int axis = CheckedAxis(axis_, dims.size());
    return {{1, Extent(dims, 0, axis), 1, Extent(dims, axis), 0}, {Extent(dims, 0, axis)}, true};
  }

  int axis_ = Attr("begin_norm_axis", 1);
};

class InstanceNorm final : public Normalizing {
 public:
  InstanceNorm(Binder& binder, int order) : Normalizing(binder, order) {
    Statistics("SavedMean", "SavedVariance", true);
  }

 private:
  Layout LayoutOf(const Context& c) const override {
    c.CheckRankAtLeast(x_, 2);
    const DDim& dims = c[x_].dims();
    return {{1, Extent(dims, 0, 2), 1, Extent(dims, 2), dims[1]}, {Extent(dims, 0, 2)}};
  }
};

class GroupNorm final : public Normalizing {
 public:
  GroupNorm(Binder& binder, int order) : Normalizing(binder, order) { Statistics("Mean", "Variance", false); }

 private:
  Layout LayoutOf(const Context& c) const override {
    c.CheckRankAtLeast(x_, 2);
    const DDim& dims = c[x_].dims();
    const int64_t channels = channels_last_ ? dims.back() : dims[1];
    OARLOCK_CHECK(groups_ > 0 && (channels < 0 || channels % groups_ == 0), "the ", channels,
                  " channels do not divide into ", groups_, " groups");
    const int64_t pixels = channels_last_ ? Extent(dims, 1, dims.size() - 1) : Extent(dims, 2);
    return {{1, dims[0] * groups_, channels / groups_, pixels, channels},
            {dims[0], groups_},
            false,
            channels_last_ ? dims[0] : 0};
  }

  int groups_ = Attr("groups", 1);
  bool channels_last_ = ChannelsLast(*this, "data_layout", "NCHW");
};

class BatchNorm final : public Normalizing, public ImageOp {
 public:
  BatchNorm(Binder& binder, int order) : Normalizing(binder, order) {
    if (order > 0) return;
    const bool testing = Attr("is_test", false) && !Attr("trainable_statistics", false);
    frozen_ = Attr("use_global_stats", false) || testing;
    OARLOCK_CHECK(!Attr("fuse_with_relu", false), "fuse_with_relu belongs to Paddle's optimised graphs");
    moving_mean_ = In("Mean", kReals);
    moving_variance_ = In("Variance", kReals);
    momentum_tensor_ = In("MomentumTensor", kReals, kOptional);
    IgnoreOutputs({"ReserveSpace"});
    if (frozen_) {
      IgnoreOutputs({"MeanOut", "VarianceOut", "SavedMean", "SavedVariance"});
    } else {
      next_mean_ = InPlace("MeanOut", moving_mean_, kOptional);
      next_variance_ = InPlace("VarianceOut", moving_variance_, kOptional);
      Statistics("SavedMean", "SavedVariance", true);
    }
  }

  void Infer(Context& c) const override {
    Normalizing::Infer(c);
    if (upstream_) return;
    const DDim channels{c[x_].dims()[ChannelAxis(c)]};
    for (const Input input : {scale_, bias_, moving_mean_, moving_variance_}) {
      c.CheckSameType(x_, input);
      c.CheckShape(input, channels);
    }
    c.CheckOneElement(momentum_tensor_);
    if (frozen_) return;
    c.ShapeLike(next_mean_, c[moving_mean_]);
    c.ShapeLike(next_variance_, c[moving_variance_]);
  }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    const int axis = ChannelAxis(c);
    // With one value for each channel there is nothing to learn from, and Paddle passes it through.
    if (!frozen_ && x.numel() <= x.dims()[axis]) return PassThrough(c);
    if (upstream_) return Normalize(c, nullptr, nullptr);
    Temporary first(c, x.type(), {x.dims()[axis]});
    Temporary second(c, x.type(), {x.dims()[axis]});
    if (frozen_) {
      c.Apply(fold_,
              {{&c[scale_ ? scale_ : moving_mean_]},
               {&c[bias_ ? bias_ : moving_mean_]},
               {&c[moving_mean_]},
               {&c[moving_variance_]}},
              {&first, &second});
      return c.Apply(affine_, {{&x}, {&first, axis}, {&second, axis}}, {&c[out_]});
    }
    Normalize(c, &first, &second);
    if (Tensor* saved = c.IfWanted(mean_)) c.Apply(copy_, {{&first}}, {saved});
    if (Tensor* saved = c.IfWanted(variance_)) c.Apply(invert_, {{&second}}, {saved});
    const Tensor momentum = momentum_tensor_ ? Reshaped(c[momentum_tensor_], {1}) : first;
    if (Tensor* next = c.IfWanted(next_mean_)) c.Apply(Blend(), {{&c[moving_mean_]}, {&first}, {&momentum}}, {next});
    if (Tensor* next = c.IfWanted(next_variance_)) {
      c.Apply(Blend(), {{&c[moving_variance_]}, {&second}, {&momentum}}, {next});
    }
  }

  void Gradient(Backward& b) const override {
    if (!frozen_) return Normalizing::Gradient(b);
    const int axis = ChannelAxis(b.shapes());
    const Ref dy = b.Grad(out_);
    const Ref inverse = b.Formula(1 / Sqrt(Term::Input(0) + epsilon_), {b[moving_variance_]});
    const Term product = Term::Input(0) * Term::Input(1);
    if (bias_ && b.Wants(bias_)) b.Set(bias_, b.SumTo(dy, b[bias_], axis));
    if (b.Wants(x_))
      b.Set(x_, b.Formula(product, {scale_ ? b.Formula(product, {inverse, b[scale_]}) : inverse, dy}, {axis, 0}));
    if (!scale_ || !b.Wants(scale_)) return;
    const Ref terms =
        b.Formula((Term::Input(1) - Term::Input(0)) * Term::Input(2), {b[moving_mean_], b[x_], dy}, {axis, 0, 0});
    b.Set(scale_, b.Formula(product, {inverse, b.SumTo(terms, b[scale_], axis)}));
  }

  Form ImageForm() const override {
    return frozen_ && !channels_last_ && scale_ && bias_ ? Form{.kind = Form::kFormula, .formula = &whole_} : Form();
  }

 private:
  int ChannelAxis(const Context& c) const { return channels_last_ ? c[x_].dims().size() - 1 : 1; }

  Layout LayoutOf(const Context& c) const override {
    c.CheckRankAtLeast(x_, 2);
    const DDim& dims = c[x_].dims();
    const int axis = ChannelAxis(c);
    const int64_t outer = Extent(dims, 0, axis);
    const int64_t inner = Extent(dims, axis + 1);
    if (inner == 1) return {{1, dims[axis], 1, outer, dims[axis]}, {dims[axis]}, false, 1};
    return {{outer, dims[axis], 1, inner, dims[axis]}, {dims[axis]}};
  }

  void PassThrough(const Context& c) const {
    const auto pass = [&](Input from, Output to) {
      if (c.IfWanted(to) != nullptr) c.Apply(copy_, {{&c[from]}}, {&c[to]});
    };
    if (upstream_gradient_) {
      Clear(c, {Wanted(c, out_), Wanted(c, scale_gradient_), Wanted(c, upstream_gradient_)});
      return along_x_ ? pass(along_x_, upstream_gradient_) : void();
    }
    pass(upstream_ ? upstream_ : x_, out_);
    if (upstream_) return Clear(c, {c.IfWanted(scale_gradient_), c.IfWanted(bias_gradient_)});
    pass(moving_mean_, next_mean_);
    pass(moving_variance_, next_variance_);
    Clear(c, {c.IfWanted(mean_), c.IfWanted(variance_)});
  }

  static Term Blended(const Term& momentum) { return Term::Input(0) * momentum + Term::Input(1) * (1 - momentum); }
  const Expression& Blend() const { return momentum_tensor_ ? blend_by_tensor_ : blend_; }

  // Of scale, bias, mean and variance: the factor and the offset.
  Expression Fold() const {
    const Term factor = (scale_ ? Term::Input(0) : 1) / Sqrt(Term::Input(3) + epsilon_);
    return Expression(std::vector{factor, (bias_ ? Term::Input(1) : 0) - Term::Input(2) * factor});
  }

  bool channels_last_ = ChannelsLast(*this, "data_layout", "NCHW");
  bool frozen_ = false;  // It uses the moving statistics, and leaves them alone.
  Input moving_mean_, moving_variance_, momentum_tensor_;
  Output next_mean_, next_variance_;
  Expression blend_ = Blended(RealAttr(*this, "momentum", 0.9F));
  Expression blend_by_tensor_ = Blended(Term::Input(2));
  Expression fold_ = Fold();
  Expression whole_ =
      (Term::Input(0) - Term::Input(3)) * (Term::Input(1) / Sqrt(Term::Input(4) + epsilon_)) + Term::Input(2);
  Expression affine_ = Term::Input(0) * Term::Input(1) + Term::Input(2);
  Expression copy_ = Term::Input(0);
};

template <typename T>
void Define(const std::string& type, const char* summary) {
  Register<T>(type.c_str(), summary, 0);
  Register<T>((type + "_grad").c_str(), "The gradients of a normalisation's input, scale and bias.", 1);
  Register<T>((type + "_grad_curvature").c_str(), "The gradients of a normalisation's gradient.", 2);
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Define<BatchNorm>("batch_norm", "Normalises each channel over the batch, and keeps moving statistics for testing.");
  Define<BatchNorm>("sync_batch_norm", "batch_norm across processes, of which there is one.");
  Define<LayerNorm>("layer_norm", "Normalises over the axes from begin_norm_axis on.");
  Define<GroupNorm>("group_norm", "Normalises each group of channels of each sample.");
  Define<InstanceNorm>("instance_norm", "Normalises each channel of each sample.");
}

}  // namespace oarlock
