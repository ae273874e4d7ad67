// Convolutions. A transposed one is the input gradient of a plain one, and each gradient is one of the same three
// products, so derivatives of any order follow.
#include "paddle/device/convolution.h"

#include "paddle/ops/common/windows.h"
#include "paddle/program/image_op.h"

namespace oarlock {
namespace {

using Part = Convolution::Part;

// Relates an input, a filter and an output, which are named as in a plain convolution.
class Convolving : public Op {
 public:
  Convolving(Binder& binder, int axes, bool transposed, const char* format)
      : Op(binder),
        axes_(axes),
        transposed_(transposed),
        sliding_(*this, axes),
        dilations_(Steps(*this, "dilations", axes)),
        channels_last_(ChannelsLast(*this, "data_format", format)) {
    OARLOCK_CHECK(groups_ > 0, "groups must be positive, not ", groups_);
    if (transposed) sizes_ = Attr<std::vector<int>>("output_size", {});
    if (transposed) extra_ = Optional<std::vector<int>>("output_padding");
    OARLOCK_CHECK(extra_.empty() || std::ssize(extra_) == axes, "output_padding must have ", axes, " elements");
    OARLOCK_CHECK(sizes_.empty() || std::ssize(sizes_) == axes, "output_size must have ", axes, " elements");
  }

 protected:
  int ChannelAxis() const { return channels_last_ ? axes_ + 1 : 1; }
  int SpatialAxis(int axis) const { return axis + (channels_last_ ? 1 : 2); }

  // `size` is that of the op's own Input.
  Window WindowOn(int axis, int64_t size, int64_t taps) const {
    if (!transposed_) return sliding_.Over(axis, size, taps, dilations_[axis]);
    const int64_t asked = sizes_.empty() ? kUnknown : sizes_[axis];
    Window window{asked, size, taps, sliding_.stride(axis), sliding_.same() ? 1 : dilations_[axis]};
    if (size < 0 || taps < 0) return window;
    const auto [before, after] = sliding_.PaddingOf(axis, size, taps);
    window.padding = before;
    int64_t least = 0;
    OARLOCK_CHECK(!__builtin_mul_overflow(size, window.stride, &least) && least < int64_t{1} << 46,
                  "the output is too large");
    least = window.At(size - 1, taps - 1) + 1 - after;
    OARLOCK_CHECK(size > 0 && taps > 0 && least > 0, "the output would be empty on spatial axis ", axis);
    const int64_t extra = extra_.empty() ? 0 : extra_[axis];
    OARLOCK_CHECK(extra >= 0 && extra < std::max(window.stride, window.dilation),
                  "output_padding must be from 0 to less than the stride or the dilation, not ", extra);
    window.size = sizes_.empty() ? least + extra : asked;
    OARLOCK_CHECK(sizes_.empty() || (asked >= least && asked < least + window.stride), "output_size must be from ",
                  least, " to ", least + window.stride - 1, " on spatial axis ", axis, ", not ", asked);
    return window;
  }

  // The shape of the op's Output.
  DDim OutputDims(const Context& c, Input input, Input filter) const {
    c.CheckRank(input, axes_ + 2);
    c.CheckRank(filter, axes_ + 2);
    DDim dims = c[input].dims();
    const DDim& weights = c[filter].dims();
    const int64_t grouped = weights[1] < 0 ? kUnknown : weights[1] * groups_;
    const int64_t wanted = transposed_ ? weights[0] : grouped;
    OARLOCK_CHECK(Agree(dims[ChannelAxis()], wanted), "Input has ", dims[ChannelAxis()], " channels on axis ",
                  ChannelAxis(), " but Filter is for ", wanted);
    OARLOCK_CHECK(weights[0] < 0 || weights[0] % groups_ == 0, "the ", weights[0],
                  " rows of Filter do not divide into ", groups_, " groups");
    dims[ChannelAxis()] = transposed_ ? grouped : weights[0];
    for (int axis = 0; axis < axes_; ++axis) {
      const Window window = WindowOn(axis, dims[SpatialAxis(axis)], weights[axis + 2]);
      dims[SpatialAxis(axis)] = transposed_ ? window.size : window.places;
    }
    return dims;
  }

  // The operands, and the one that is written, are named as the op names them.
  void Convolve(const Context& c, Part writes, const Tensor& input, const Tensor& filter, const Tensor& output) const {
    const DDim& weights = filter.dims();
    Convolution convolution{writes,     &input,  &filter, &output,       input.dims()[0], weights[1] * groups_,
                            weights[0], groups_, {},      channels_last_};
    for (int axis = 0; axis < axes_; ++axis) {
      convolution.axes[3 - axes_ + axis] = WindowOn(axis, input.dims()[SpatialAxis(axis)], weights[axis + 2]);
    }
    if (transposed_) {
      std::swap(convolution.input, convolution.output);
      if (writes != Part::kFilter) convolution.writes = writes == Part::kInput ? Part::kOutput : Part::kInput;
    }
    c.device().Run(convolution);
  }

  ImageOp::Form FormOverImages() const {
    if (axes_ != 2 || channels_last_) return {};
    return {transposed_ ? ImageOp::Form::kTransposed : ImageOp::Form::kConvolution, groups_};
  }

  std::string ForwardType() const { return Join({"conv", axes_, transposed_ ? "d_transpose" : "d"}); }

  // The gradient of Input or Filter, given that of Output. Only the shape of that operand itself counts.
  Ref GradientOf(Backward& b, Part part, Ref input, Ref filter, Ref upstream) const {
    return b.Call(ForwardType() + (part == Part::kInput ? "_input_grad" : "_filter_grad"),
                  {{"Input", input}, {"Filter", filter}, {"Output@GRAD", upstream}}, b.attrs());
  }

 private:
  int axes_;
  bool transposed_;
  Sliding sliding_;
  std::vector<int> dilations_;
  std::vector<int> sizes_, extra_;
  int groups_ = Attr("groups", 1);
  bool channels_last_;
};

class Conv final : public Convolving, public ImageOp {
 public:
  Conv(Binder& binder, int axes, bool transposed)
      : Convolving(binder, axes, transposed, axes == 3 && !transposed ? "NCDHW" : "NCHW") {
    for (const char* name :
         {"fuse_relu", "fuse_brelu", "fuse_relu_before_depthwise_conv", "fuse_residual_connection"}) {
      OARLOCK_CHECK(!Optional<bool>(name), name, " belongs to Paddle's optimised graphs; export the plain model");
    }
    OARLOCK_CHECK(Optional<std::string>("fuse_activation").empty(),
                  "fuse_activation belongs to Paddle's optimised graphs; export the plain model");
    IgnoreInputs({"ResidualData"});
  }

  void Infer(Context& c) const override {
    c.CheckSameType(input_, filter_);
    c.CheckSameType(input_, bias_);
    const DDim dims = OutputDims(c, input_, filter_);
    c.CheckShape(bias_, {dims[ChannelAxis()]});
    c.ShapeLike(output_, c[input_]).Resize(dims);
  }

  void Compute(Context& c) const override {
    Convolve(c, Part::kOutput, c[input_], c[filter_], c[output_]);
    if (bias_) c.Apply(add_, {{&c[output_]}, {&c[bias_], ChannelAxis()}}, {&c[output_]});
  }

  void Gradient(Backward& b) const override {
    if (b.Wants(filter_)) b.Set(filter_, GradientOf(b, Part::kFilter, b[input_], b[filter_], b.Grad(output_)));
    if (b.Wants(input_)) b.Set(input_, GradientOf(b, Part::kInput, b[input_], b[filter_], b.Grad(output_)));
    if (bias_ && b.Wants(bias_)) b.Set(bias_, b.SumTo(b.Grad(output_), b[bias_], ChannelAxis()));
  }

  Form ImageForm() const override { return FormOverImages(); }
  Window ImageWindow(const Context& c, int axis) const override {
    return WindowOn(axis, c[input_].dims()[axis + 2], c[filter_].dims()[axis + 2]);
  }

 private:
  Input input_ = In("Input", kReals);
  Input filter_ = In("Filter", kReals);
  Input bias_ = In("Bias", kReals, kOptional);
  Output output_ = Out("Output");
  Expression add_ = Term::Input(0) + Term::Input(1);
};

class ConvGradient final : public Convolving {
 public:
  ConvGradient(Binder& binder, int axes, bool transposed, Part part)
      : Convolving(binder, axes, transposed, "NCHW"),
        part_(part),
        input_(part == Part::kInput ? ShapeIn("Input") : In("Input", kReals)),
        filter_(part == Part::kFilter ? ShapeIn("Filter") : In("Filter", kReals)) {}

  void Infer(Context& c) const override {
    c.CheckSameType(input_, upstream_);
    c.CheckSameType(filter_, upstream_);
    c.CheckShape(upstream_, OutputDims(c, input_, filter_));
    c.ShapeLike(out_, c[part_ == Part::kInput ? input_ : filter_]);
  }

  void Compute(Context& c) const override {
    const bool of_input = part_ == Part::kInput;
    Convolve(c, part_, of_input ? c[out_] : c[input_], of_input ? c[filter_] : c[out_], c[upstream_]);
  }

  void Gradient(Backward& b) const override {
    const bool of_input = part_ == Part::kInput;
    const Ref input = of_input ? b.Grad(out_) : b[input_];
    const Ref filter = of_input ? b[filter_] : b.Grad(out_);
    if (const Input other = of_input ? filter_ : input_; b.Wants(other)) {
      b.Set(other, GradientOf(b, of_input ? Part::kFilter : Part::kInput, input, filter, b[upstream_]));
    }
    if (b.Wants(upstream_)) {
      b.Set(upstream_, b.Call(ForwardType(), {{"Input", input}, {"Filter", filter}}, b.attrs(), "Output"));
    }
  }

 private:
  Part part_;
  Input input_, filter_;
  Input upstream_ = In("Output@GRAD", kReals);
  Output out_ = Out("Out");
};

void Define(const std::string& type, const char* summary, int axes, bool transposed) {
  Register<Conv>(type.c_str(), summary, axes, transposed);
  Register<ConvGradient>((type + "_input_grad").c_str(), "The gradient of a convolution's input.", axes, transposed,
                         Part::kInput);
  Register<ConvGradient>((type + "_filter_grad").c_str(), "The gradient of a convolution's filter.", axes, transposed,
                         Part::kFilter);
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Define("conv2d", "Slides filters over images.", 2, false);
  Define("conv3d", "Slides filters over volumes.", 3, false);
  Define("conv2d_transpose", "Spreads each pixel through filters: the input gradient of conv2d.", 2, true);
  Define("conv3d_transpose", "Spreads each voxel through filters: the input gradient of conv3d.", 3, true);
  Register<Conv>("depthwise_conv2d", "conv2d, under its name for one group a channel.", 2, false);
  Register<Conv>("depthwise_conv2d_transpose", "conv2d_transpose, under its name for one group a channel.", 2, true);
}

}  // namespace oarlock
