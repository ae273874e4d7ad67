// Running sums, products and extremes along an axis. Each line is serial.
#include "paddle/device/along_axis.h"
#include "paddle/ops/common/host_elements.h"

namespace oarlock {
namespace {

class CumulativeSum final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    if (flatten_) return void(c.Shape(out_, c[x_].type(), {Extent(c[x_].dims())}));
    CheckedAxis(axis_, c.ShapeLike(out_, c[x_]).dims().size());
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[out_].dims();
    const Lines lines = Lines::Along(dims, flatten_ ? 0 : CheckedAxis(axis_, dims.size()));
    c.device().Run(RunningSum{&c[x_], lines, exclusive_, backwards_, &c[out_]});
  }

  void Gradient(Backward& b) const override {
    Backward::Attrs attrs = b.attrs();
    attrs["reverse"] = !backwards_;
    b.Set(x_, b.ReshapeLike(b.Call("cumsum", {{"X", b.Grad(out_)}}, attrs), b[x_]));
  }

 private:
  Input x_ = In("X", kReals | kIndices);
  Output out_ = Out("Out");
  int axis_ = Attr("axis", -1);
  bool exclusive_ = Attr("exclusive", false);
  bool backwards_ = Attr("reverse", false);
  bool flatten_ = Optional<bool>("flatten");
};

// Calls visit(at, previous) along each line, where `previous` is -1 at its start.
template <typename Visit>
void AlongLines(const Lines& lines, bool backwards, const Visit& visit) {
  for (int64_t outer = 0; outer < lines.outer; ++outer) {
    for (int64_t step = 0; step < lines.length; ++step) {
      const int64_t first = (outer * lines.length + (backwards ? lines.length - 1 - step : step)) * lines.inner;
      for (int64_t at = first; at < first + lines.inner; ++at) {
        visit(at, step == 0 ? -1 : backwards ? at + lines.inner : at - lines.inner);
      }
    }
  }
}

class Scan : public Op {
 public:
  Scan(Binder& binder, bool product)
      : Op(binder),
        x_(In("X", product ? kNumbers : kFloats)),
        product_(product),
        axis_(Attr(product ? "dim" : "axis", -1)),
        flatten_(!product && Attr("flatten", false)),
        backwards_(!product && Attr("reverse", false)) {
    OARLOCK_CHECK(product || !Attr("exclusive", false), "exclusive must be false");
  }

 protected:
  DDim Dims(const Context& c) const { return flatten_ ? DDim{Extent(c[x_].dims())} : c[x_].dims(); }
  Lines LinesOf(const DDim& dims) const { return Lines::Along(dims, flatten_ ? 0 : CheckedAxis(axis_, dims.size())); }

  Input x_;
  bool product_;
  int axis_;
  bool flatten_, backwards_;
};

class Running final : public Scan {
 public:
  using Scan::Scan;

  void Infer(Context& c) const override { LinesOf(c.Shape(out_, c[x_].type(), Dims(c)).dims()); }

  void Compute(Context& c) const override {
    InWidestType(c[x_].type(), [&]<typename T>(T) {
      std::vector<T> y = HostElements<T>(c, c[x_]);
      AlongLines(LinesOf(Dims(c)), backwards_, [&](int64_t at, int64_t previous) {
        if (previous < 0) return;
        y[at] = product_ ? Evaluate<T>(Code::kMultiply, y[at], y[previous]) : LogAdd<T>(y[at], y[previous]);
      });
      UploadElements(c, y, c[out_]);
    });
  }

 private:
  template <typename T>
  static T LogAdd(T a, T b) {
    const T high = Evaluate<T>(Code::kMax, a, b);
    return std::isinf(high) ? high : high + static_cast<T>(std::log1p(std::exp(-std::abs(a - b))));
  }

  Output out_ = Out("Out");
};

class RunningGradient final : public Scan {
 public:
  using Scan::Scan;

  void Infer(Context& c) const override {
    for (const Input input : {y_, upstream_}) c.CheckShape(input, Dims(c));
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    const auto x = HostElements<double>(c, c[x_]);
    const auto y = HostElements<double>(c, c[y_]);
    auto slopes = HostElements<double>(c, c[upstream_]);
    // First the whole gradient of each running result, and then each element's part in that.
    AlongLines(LinesOf(Dims(c)), !backwards_, [&](int64_t at, int64_t next) {
      if (next >= 0) slopes[at] += slopes[next] * (product_ ? x[next] : std::exp(y[at] - y[next]));
    });
    AlongLines(LinesOf(Dims(c)), backwards_, [&](int64_t at, int64_t previous) {
      if (previous >= 0) slopes[at] *= product_ ? y[previous] : std::exp(x[at] - y[at]);
    });
    UploadElements(c, slopes, c[out_]);
  }

 private:
  Input y_ = In("Out", kFloats);
  Input upstream_ = In("Out@GRAD", kFloats);
  Output out_ = Out("X@GRAD");
};

class RunningExtreme final : public Op {
 public:
  RunningExtreme(Binder& binder, bool greatest) : Op(binder), greatest_(greatest) {}

  void Infer(Context& c) const override {
    OARLOCK_CHECK(Contains(kIndices, type_), "dtype must be int32 or int64, not ", type_);
    CheckedAxis(axis_, c.ShapeLike(out_, c[x_]).dims().size());
    c.ShapeLike(positions_, c[x_]).set_type(type_);
  }

  void Compute(Context& c) const override {
    const Lines lines = Lines::Along(c[x_].dims(), CheckedAxis(axis_, c[x_].dims().size()));
    std::vector<int64_t> positions(c[x_].numel());
    InWidestType(c[x_].type(), [&]<typename T>(T) {
      std::vector<T> y = HostElements<T>(c, c[x_]);
      AlongLines(lines, false, [&](int64_t at, int64_t previous) {
        const bool leads =
            previous < 0 || std::isnan(y[at]) || (greatest_ ? y[at] >= y[previous] : y[at] <= y[previous]);
        positions[at] = leads ? at / lines.inner % lines.length : positions[previous];
        if (!leads) y[at] = y[previous];
      });
      UploadElements(c, y, c[out_]);
    });
    UploadElements(c, positions, c[positions_]);
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("add_along", {{"X", b.Grad(out_)}, {"Index", b[positions_]}, {"Like", b[x_]}}, {{"dim", axis_}}));
  }

 private:
  Input x_ = In("x", kNumbers);
  Output out_ = Out("out");
  Output positions_ = Out("indices");
  int axis_ = Attr("axis", -1);
  DType type_ = TypeAttr("dtype", DType::INT64);
  bool greatest_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<CumulativeSum>("cumsum", "The running sums along an axis.");
  Register<Running>("cumprod", "The running products along an axis.", true);
  Register<Running>("logcumsumexp", "The logarithms of the running sums of exponentials along an axis.", false);
  Register<RunningGradient>("cumprod_grad", "The gradient, also where elements are 0.", true);
  Register<RunningGradient>("logcumsumexp_grad", "The gradient.", false);
  Register<RunningExtreme>("cummax", "The greatest element so far along an axis, and its last position.", true);
  Register<RunningExtreme>("cummin", "The least element so far along an axis, and its last position.", false);
}

}  // namespace oarlock
