// Maxima and means over windows.
#include "paddle/device/pooling.h"

#include "paddle/ops/common/windows.h"
#include "paddle/program/generation.h"
#include "paddle/program/image_op.h"

namespace oarlock {
namespace {

// An op that one Pooling does, or its gradient.
class Pooled : public Op {
 public:
  Pooled(Binder& binder, bool gradient)
      : Op(binder), upstream_(gradient ? In("Out@GRAD", kReals) : Input()), out_(Out(gradient ? "X@GRAD" : "Out")) {
    // The gradient's gradient is the op itself again, on other values than those that choose the maxima.
    if (!gradient) values_ = In("Values", kReals, kOptional);
  }

  void Infer(Context& c) const final {
    DDim dims = c[x_].dims();
    int64_t plane = 1;
    for (const Window& axis : Describe(c, dims).axes) plane *= std::max<int64_t>(axis.size, 1);
    OARLOCK_CHECK(plane < int64_t{1} << 31, "a plane of ", plane, " elements is too large; the limit is 2^31");
    for (const Input other : {upstream_, values_}) c.CheckSameType(x_, other);
    c.CheckShape(upstream_, dims);
    c.CheckShape(values_, c[x_].dims());
    c.ShapeLike(out_, c[x_]).Resize(upstream_ ? c[x_].dims() : dims);
    if (mask_) c.Shape(mask_, DType::INT32, dims);
  }

  void Compute(Context& c) const final {
    DDim dims = c[x_].dims();
    Pooling pooling = Describe(c, dims);
    pooling.input = &c[x_];
    pooling.values = c.IfGiven(values_);
    pooling.output = upstream_ ? &c[upstream_] : &c[out_];
    pooling.positions = mask_ ? c.IfWanted(mask_) : nullptr;
    pooling.input_gradient = upstream_ ? &c[out_] : nullptr;
    const std::vector<Rescaling> rescalings = Rescalings(c);
    std::optional<Temporary> scaled;
    const auto rescale = [&](const Tensor& from, Tensor& to) {
      for (const Rescaling& each : rescalings) {
        const Temporary factors(c, DType::FP64, {std::ssize(each.factors)});
        c.device().Upload(each.factors.data(), factors.raw(), Bytes(factors));
        c.Apply(product_, {{&each == rescalings.data() ? &from : &to}, {&factors, each.axis}}, {&to});
      }
    };
    if (upstream_ && !rescalings.empty()) {
      pooling.output = &scaled.emplace(c, c[x_].type(), dims);
      rescale(c[upstream_], *scaled);
    }
    c.device().Run(pooling);
    if (!upstream_) rescale(c[out_], c[out_]);
  }

  void Gradient(Backward& b) const final {
    if (upstream_) {
      const std::string forward = type().substr(0, type().rfind("_grad"));
      return b.Set(upstream_, b.Call(forward, {{"X", b[x_]}, {"Values", b.Grad(out_)}}, b.attrs()));
    }
    b.Set(values_ ? values_ : x_,
          b.Call(type() + "_grad", {{"X", b[x_]}, {"Out@GRAD", b.Grad(out_)}}, b.attrs(), "X@GRAD"));
  }

 protected:
  // Checks X, and turns its shape into the result's.
  virtual Pooling Describe(const Context& c, DDim& dims) const = 0;

  // A factor for each place of the result on one axis.
  struct Rescaling {
    int axis;
    std::vector<double> factors;
  };
  virtual std::vector<Rescaling> Rescalings(const Context& /*c*/) const { return {}; }

  Input x_ = In("X", kReals);
  Input upstream_, values_;
  Output out_, mask_;
  Expression product_ = Term::Input(0) * Term::Input(1);
};

class Pool final : public Pooled, public ImageOp {
 public:
  Pool(Binder& binder, bool gradient, int axes, bool indexed) : Pooled(binder, gradient), sliding_(*this, axes) {
    sizes_ = Attr("ksize", std::vector<int>(axes, -1));
    OARLOCK_CHECK(std::ssize(sizes_) == axes, "ksize must have ", axes, " elements, not ", sizes_.size());
    if (indexed) {
      if (!gradient) mask_ = Out("Mask", kOptional);
      return;
    }
    const bool exclusive = Attr("exclusive", true);
    if (Choice("pooling_type", "max", {"max", "avg"}) == 1) {
      kind_ = exclusive ? Pooling::kMeanInside : Pooling::kMeanOfTaps;
    }
    ceil_ = Attr("ceil_mode", false);
    counts_to_padding_ =
        Generation(*this).IsSecond() && ceil_ && kind_ == Pooling::kMeanOfTaps && !global_ && !adaptive_;
    channels_last_ = ChannelsLast(*this, "data_format", axes == 2 ? "NCHW" : "NCDHW");
  }

  Form ImageForm() const override {
    const bool uneven = adaptive_ && !global_ && sizes_ != std::vector{1, 1};
    if (sizes_.size() != 2 || channels_last_ || uneven || counts_to_padding_ || inputs().size() > 1) return {};
    return {kind_ == Pooling::kMax          ? Form::kMax
            : kind_ == Pooling::kMeanInside ? Form::kMeanInside
                                            : Form::kMeanOfTaps};
  }

  Window ImageWindow(const Context& c, int axis) const override {
    DDim dims = c[x_].dims();
    return Describe(c, dims).axes[axis + 2];
  }

 private:
  Pooling Describe(const Context& c, DDim& dims) const override {
    const int axes = static_cast<int>(sizes_.size());
    c.CheckRank(x_, axes + 2);
    // Channels that come last are one more axis, with windows of one element.
    const int first = channels_last_ ? 1 : 2;
    Pooling pooling{kind_, Extent(dims, 0, first)};
    Window* windows = &pooling.axes[pooling.axes.size() + first - dims.size()];
    if (channels_last_) windows[axes] = {dims.back(), dims.back()};
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t size = dims[first + axis];
      // Global pooling makes ksize the whole axis, which adaptive pooling takes as the size of the result.
      const int64_t asked = !global_ ? sizes_[axis] : adaptive_ ? size : 1;
      OARLOCK_CHECK(global_ || asked > 0, "ksize must be positive, not ", asked);
      OARLOCK_CHECK(size != 0, "spatial axis ", axis, " is empty");
      if (global_ || adaptive_) {
        windows[axis] = {size, asked, size / asked, size / asked};
        pooling.adaptive |= size % asked != 0;
      } else {
        windows[axis] = sliding_.Over(axis, size, asked, 1, ceil_);
      }
      dims[first + axis] = windows[axis].places;
    }
    return pooling;
  }

  std::vector<Rescaling> Rescalings(const Context& c) const override {
    std::vector<Rescaling> rescalings;
    for (int i = 0; counts_to_padding_ && i < std::ssize(sizes_); ++i) {
      const int axis = i + (channels_last_ ? 1 : 2);
      const Window window = sliding_.Over(i, c[x_].dims()[axis], sizes_[i], 1, true);
      const auto [before, after] = sliding_.PaddingOf(i, window.size, window.taps);
      const int64_t counted = window.size + after - window.At(window.places - 1, 0);
      if (counted <= 0 || counted >= window.taps) continue;
      rescalings.push_back({axis, std::vector<double>(window.places, 1)});
      rescalings.back().factors.back() = static_cast<double>(window.taps) / static_cast<double>(counted);
    }
    return rescalings;
  }

  Sliding sliding_;
  std::vector<int> sizes_;
  Pooling::Kind kind_ = Pooling::kMax;
  bool global_ = Attr("global_pooling", false);
  bool adaptive_ = Attr("adaptive", false);
  bool ceil_ = false;
  bool counts_to_padding_ = false;  // In Paddle 2, a mean's count leaves out what a last window has past the padding.
  bool channels_last_ = false;
};

class Maxout final : public Pooled {
 public:
  using Pooled::Pooled;

 private:
  Pooling Describe(const Context& /*c*/, DDim& dims) const override {
    const int axis = CheckedAxis(axis_, dims.size());
    const int64_t channels = dims[axis];
    OARLOCK_CHECK(groups_ > 0 && (channels < 0 || channels % groups_ == 0), "the ", channels,
                  " channels do not divide into runs of ", groups_);
    dims[axis] = channels < 0 ? kUnknown : channels / groups_;
    const int64_t inner = Extent(dims, axis + 1);
    return {Pooling::kMax, Extent(dims, 0, axis + 1), {{{}, {}, {groups_, 1, groups_}, {inner, inner}}}};
  }

  int groups_ = Attr("groups", 1);
  int axis_ = Attr("axis", 1);
};

template <typename T, typename... Arguments>
void Define(const std::string& type, const char* summary, Arguments... arguments) {
  Register<T>(type.c_str(), summary, false, arguments...);
  Register<T>((type + "_grad").c_str(), "Hands each window's gradient to its maximum, or shares it out.", true,
              arguments...);
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Define<Pool>("pool2d", "The maximum or mean of each window of an image.", 2, false);
  Define<Pool>("pool3d", "The maximum or mean of each window of a volume.", 3, false);
  Define<Pool>("max_pool2d_with_index", "The maximum of each window of an image, and its place.", 2, true);
  Define<Pool>("max_pool3d_with_index", "The maximum of each window of a volume, and its place.", 3, true);
  Define<Maxout>("maxout", "The maximum of each run of `groups` channels.");
}

}  // namespace oarlock
