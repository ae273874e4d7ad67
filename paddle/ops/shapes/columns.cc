// Ops on the columns of matrices: ranges of them, and a circular convolution along them.
#include <climits>

#include "paddle/device/along_axis.h"
#include "paddle/ops/common/selection.h"
#include "paddle/ops/losses/losses.h"

namespace oarlock {
namespace {

// The same range of each input's columns, side by side or added up.
class PartialJoin final : public Op {
 public:
  PartialJoin(Binder& binder, bool adds) : Op(binder), adds_(adds) {}

  void Infer(Context& c) const override {
    c.CheckRank(x_[0], 2);
    for (int i = 1; i < x_.count; ++i) {
      c.CheckShape(x_[i], c[x_[0]].dims());
      c.CheckSameType(x_[0], x_[i]);
    }
    const int64_t count = Range(c).second;
    c.ShapeLike(out_, c[x_[0]]).mutable_dims()[1] = adds_ ? count : Times(count, x_.count);
  }

  void Compute(Context& c) const override {
    const auto [first, count] = Range(c);
    Tensor& out = c[out_];
    const Walk from = Narrowed(Walk::Over(c[x_[0]].dims()), 1, first, count);
    for (int i = 0; i < x_.count; ++i) {
      if (adds_ && i > 0) {
        Temporary part(c, out.type(), out.dims());
        Read(c, c[x_[i]], from, part);
        c.Apply(sum_, {{&out}, {&part}}, {&out});
      } else {
        const Walk to = Narrowed(Walk::Over(out.dims()), 1, i * count, count);
        c.device().Run(StridedCopy{&c[x_[i]], &from, &out, &to});
      }
    }
  }

  void Gradient(Backward& b) const override {
    const Refs parts =
        adds_ ? Refs(x_.count, b.Grad(out_))
              : b.Emit("split", {{"X", b.Grad(out_)}}, {{"num", x_.count}, {"axis", 1}}, {{"Out", x_.count}});
    const int64_t stop = int64_t{start_} + length_;
    const int end = length_ < 0 || (start_ < 0 && stop == 0) || stop > INT_MAX ? INT_MAX : static_cast<int>(stop);
    const Backward::Attrs range{{"axes", std::vector{1}}, {"starts", std::vector{start_}}, {"ends", std::vector{end}}};
    for (int i = 0; i < x_.count; ++i) {
      if (b.Wants(x_[i]))
        b.Set(x_[i], b.Call("slice_grad", {{"Input", b[x_[i]]}, {"Out@GRAD", parts[i]}}, range, "Input@GRAD"));
    }
  }

 private:
  // The first column, and how many.
  std::pair<int64_t, int64_t> Range(const Context& c) const {
    const int64_t width = c[x_[0]].dims()[1];
    if (width < 0) return {0, length_ < 0 ? kUnknown : length_};
    const int64_t first = start_ < 0 ? start_ + width : start_;
    OARLOCK_CHECK(first >= 0 && first < width && first + length_ <= width, "start_index ", start_, " and length ",
                  length_, " do not fit ", width, " columns");
    return {first, length_ < 0 ? width - first : length_};
  }

  bool adds_;
  Input x_ = In("X", kNumbers, kMany);
  Output out_ = Out("Out");
  int start_ = Attr("start_index", 0);
  int length_ = Attr("length", -1);
  Expression sum_ = Term::Input(0) + Term::Input(1);
};

// Out[b, i] = the sum over j of X[b, (i + j - taps / 2) mod width] Y[b, j].
class Circular : public Op {
 public:
  using Op::Op;

 protected:
  void CheckFit(const Context& c) const {
    c.CheckRank(x_, 2);
    c.CheckShape(y_, {c[x_].dims()[0], kUnknown});
    c.CheckSameType(x_, y_);
    const int64_t width = c[x_].dims()[1];
    const int64_t taps = c[y_].dims()[1];
    OARLOCK_CHECK(taps < 0 || (taps % 2 == 1 && (width < 0 || taps <= width)),
                  "Y must have an odd number of columns, and no more than X");
  }

  // Multiplies the [rows, width, taps] windows of X by `factor`, and sums over one of the last two axes.
  void SumWindows(const Context& c, const Tensor& factor, int axis, Tensor& out) const {
    const int64_t width = c[x_].dims()[1];
    const int64_t taps = c[y_].dims()[1];
    std::vector<int64_t> columns(width * taps);
    for (int64_t at = 0; at < width * taps; ++at) columns[at] = (at / taps + at % taps - taps / 2 + width) % width;
    const Temporary indices(c, columns);
    Temporary windows(c, out.type(), {c[x_].dims()[0], width, taps});
    c.device().Run(GatherAlong{&c[x_], Lines::Along(c[x_].dims(), 1), {&indices, width * taps, true}, &windows});
    c.Apply(product_, {{&windows}, {&factor}}, {&windows});
    ReduceAxes(c, Reduction::kSum, windows, 1U << axis, out);
  }

  Input x_ = In("X", kReals);
  Input y_ = In("Y", kReals);
  Expression product_ = Term::Input(0) * Term::Input(1);
};

class ConvShift final : public Circular {
 public:
  using Circular::Circular;

  void Infer(Context& c) const override {
    CheckFit(c);
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    SumWindows(c, Reshaped(c[y_], {c[y_].dims()[0], 1, c[y_].dims()[1]}), 2, c[out_]);
  }

  void Gradient(Backward& b) const override {
    if (b.Wants(x_)) {
      const Ref mirrored = b.Call("reverse", {{"X", b[y_]}}, {{"axis", std::vector{1}}});
      b.Set(x_, b.Call("conv_shift", {{"X", b.Grad(out_)}, {"Y", mirrored}}));
    }
    if (b.Wants(y_)) {
      b.Set(y_, b.Call("conv_shift_grad", {{"X", b[x_]}, {"Y", b[y_]}, {"Out@GRAD", b.Grad(out_)}}, {}, "Y@GRAD"));
    }
  }

 private:
  Output out_ = Out("Out");
};

class ConvShiftGradient final : public Circular {
 public:
  using Circular::Circular;

  void Infer(Context& c) const override {
    CheckFit(c);
    c.CheckShape(upstream_, c[x_].dims());
    c.ShapeLike(out_, c[y_]);
  }

  void Compute(Context& c) const override { SumWindows(c, c[upstream_], 1, c[out_]); }

 private:
  Input upstream_ = In("Out@GRAD", kReals);
  Output out_ = Out("Y@GRAD");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<PartialJoin>("partial_concat", "The same range of columns of each X, side by side.", false);
  Register<PartialJoin>("partial_sum", "The sum of the same range of columns of each X.", true);
  Register<ConvShift>("conv_shift", "The circular convolution of each row of X with that of Y.");
  Register<ConvShiftGradient>("conv_shift_grad", "The gradient of Y.");
}

}  // namespace oarlock
