// Reductions over axes.
#include "paddle/ops/reductions/reduce.h"
#include "paddle/ops/common/other_form.h"
#include "paddle/ops/reductions/over_axes.h"
#include "paddle/program/counting.h"
#include "paddle/program/summation.h"

namespace oarlock {

void ReduceAxes(const Context& c, Reduction::Kind kind, const Tensor& input, AxisSet axes, Tensor& output) {
  const DDim& dims = input.dims();
  const auto reduced = [&](int axis) { return (axes >> axis & 1) != 0 && dims[axis] != 1; };
  // One pass takes a run of neighbouring axes: the longest, which leaves the least for the next.
  int begin = dims.size(), end = begin, runs = 0;
  for (int first = 0, last = 0; first < dims.size(); first = std::max(first + 1, last)) {
    if (!reduced(first)) continue;
    for (last = first; last < dims.size() && (reduced(last) || dims[last] == 1);) ++last;
    if (runs++ == 0 || Extent(dims, first, last) > Extent(dims, begin, end))
      std::tie(begin, end) = std::pair(first, last);
  }
  DDim rest = dims;
  for (int axis = begin; axis < end; ++axis) rest[axis] = 1;

  const bool truth = input.type() == DType::BOOL;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  double empty = kind == Reduction::kProduct ? 1 : 0;
  if (kind == Reduction::kMax) empty = truth ? 0 : -kInfinity;
  if (kind == Reduction::kMin) empty = truth ? 1 : kInfinity;
  if (kind == Reduction::kMean) empty = std::nan("");
  const auto run = [&](Tensor& result) {
    const auto segments = Segments::Even(Extent(dims, 0, begin), Extent(dims, begin, end));
    c.device().Run(Reduction{kind, &input, segments, Extent(dims, end), &result, empty});
  };
  if (runs < 2) return run(output);
  Temporary partial(c, output.type(), rest);
  run(partial);
  ReduceAxes(c, kind, partial, axes, output);
}

namespace {

class Reduce final : public OverAxes, public Summation, public Counting {
 public:
  Reduce(Binder& binder, Reduction::Kind kind, TypeSet types, bool ties_share = false)
      : OverAxes(binder), x_(In("X", types)), kind_(kind), ties_share_(ties_share) {}

  void Infer(Context& c) const override {
    const Tensor& x = c[x_];
    const bool counts =
        kind_ == Reduction::kSum &&
        (x.type() == DType::BOOL || (x.type() == DType::INT32 && generation_.Since(Generation::kWithoutAxes)));
    Tensor& out = c.Shape(out_,
                          type_ != DType::RAW ? type_
                          : counts            ? DType::INT64
                                              : x.type(),
                          Reduced(x.dims(), keep_));
    if ((Axes(x.dims()) & 1) == 0) out.ShareLoDWith(x);
  }

  void Compute(Context& c) const override {
    // Integers are added up in int64 anyway.
    const bool counts = kind_ == Reduction::kSum && c[out_].type() == DType::INT64 && !Contains(kFloats, c[x_].type());
    if (counts || c[out_].type() == c[x_].type()) return ReduceAxes(c, kind_, c[x_], Axes(c[x_].dims()), c[out_]);
    Temporary converted(c, c[out_].type(), c[x_].dims());
    c.Apply(copy_, {{&c[x_]}}, {&converted});
    ReduceAxes(c, kind_, converted, Axes(c[x_].dims()), c[out_]);
  }

  bool Sums() const override { return kind_ == Reduction::kSum && type_ == DType::RAW; }
  std::optional<Segments> SummedRows(const Context& c) const override {
    const DDim& dims = c[x_].dims();
    const int axis = std::countr_zero(Axes(dims));
    if (!std::has_single_bit(Axes(dims)) || axis >= dims.size()) return {};
    return Segments::Even(Extent(dims, 0, axis), dims[axis]);
  }

  std::unique_ptr<Op> CountingForm(const OpDesc& desc) const override {
    return Sums() ? MakeOpWith(desc, "out_dtype", int{DType::INT64}) : nullptr;
  }

  void Gradient(Backward& b) const override {
    Ref gradient = Spread(b, b.Grad(out_), b[x_], kind_ == Reduction::kMean);
    const Term x = Term::Input(0);
    const Term y = Term::Input(1);
    if (kind_ == Reduction::kMax || kind_ == Reduction::kMin) {
      gradient = b.Formula(Select(Equal(x, y), Term::Input(2), 0), {b[x_], Spread(b, b[out_], b[x_]), gradient});
      if (ties_share_) {
        const Ref ties = b.Formula(Equal(x, y), {b[x_], Spread(b, b[out_], b[x_])});
        gradient = b.Formula(y / x, {Spread(b, b.Call("reduce_sum", {{"X", ties}}, b.attrs()), b[x_]), gradient});
      }
    } else if (kind_ == Reduction::kProduct) {
      // The product of the others: that of the nonzero elements, unless another element is zero.
      const auto spread = [&](const char* type, const Term& term) {
        return Spread(b, b.Call(type, {{"X", b.Formula(term, {b[x_]})}}, b.attrs()), b[x_]);
      };
      const Term others = Select(Term::Input(2) > Not(x), 0, y / Select(x, x, 1));
      gradient = b.Formula(others * Term::Input(3),
                           {b[x_], spread("reduce_prod", Select(x, x, 1)), spread("reduce_sum", Not(x)), gradient});
    }
    b.Set(x_, b.Cast(gradient, gradient_type_ == DType::RAW ? b.shapes()[x_].type() : gradient_type_));
  }

 private:
  Input x_;
  Output out_ = Out("Out");
  bool keep_ = Attr("keep_dim", false);
  DType type_ = TypeAttr("out_dtype", -1);
  DType gradient_type_ = TypeAttr("in_dtype", -1);
  Reduction::Kind kind_;
  bool ties_share_;
  Expression copy_ = Term::Input(0);
};

class ReduceSpread final : public OverAxes {
 public:
  using OverAxes::OverAxes;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(Agree(Extent(c[x_].dims()), Extent(Reduced(c[like_].dims(), true))), "X is no reduction of Like");
    c.ShapeLike(out_, c[like_]).set_type(c[x_].type());
  }

  void Compute(Context& c) const override {
    if (c[out_].numel() == 0) return;
    const Tensor kept = Reshaped(c[x_], Reduced(c[like_].dims(), true));
    if (!share_) return c.Apply(copy_, {{&kept}}, {&c[out_]});
    Temporary count(c, kept.type(), {1});
    c.device().Fill(count, c[out_].numel() / kept.numel());
    c.Apply(divide_, {{&kept}, {&count}}, {&c[out_]});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.ReshapeLike(b.Call(share_ ? "reduce_mean" : "reduce_sum", {{"X", b.Grad(out_)}}, b.attrs()), b[x_]));
  }

 private:
  Input x_ = In("X", kNumbers);
  Input like_ = ShapeIn("Like");
  Output out_ = Out("Out");
  bool share_ = Attr("share", false);
  Expression copy_ = Term::Input(0);
  Expression divide_ = Term::Input(0) / Term::Input(1);
};

class Mean final : public Op {
 public:
  using Op::Op;
  void Infer(Context& c) const override { c.Shape(out_, c[x_].type(), generation_.Result()); }
  void Compute(Context& c) const override {
    ReduceAxes(c, Reduction::kMean, c[x_], AllAxes(c[x_].dims().size()), c[out_]);
  }
  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("reduce_spread", {{"X", b.Grad(out_)}, {"Like", b[x_]}}, {{"reduce_all", true}, {"share", true}}));
  }

 private:
  Input x_ = In("X", kFloats);
  Output out_ = Out("Out");
  Generation generation_{*this};
};

class PositionOfExtreme final : public Op {
 public:
  PositionOfExtreme(Binder& binder, Reduction::Kind kind) : Op(binder), kind_(kind) {
    OARLOCK_CHECK(type_ == DType::RAW || Contains(kIndices, type_), "dtype must be int32 or int64");
  }

  void Infer(Context& c) const override {
    const DDim& dims = c[x_].dims();
    const auto [begin, end] = Range(dims);
    OARLOCK_CHECK(Extent(dims, begin, end) != 0 || Extent(dims, 0, begin) == 0 || Extent(dims, end) == 0,
                  "the axis has no elements");
    DDim result;
    for (int axis = 0; axis < dims.size(); ++axis) {
      const bool goes = axis >= begin && axis < end;
      if (keep_ || !goes) result.push_back(goes ? 1 : dims[axis]);
    }
    c.Shape(out_, type_ == DType::RAW ? DType::INT64 : type_,
            generation_.IsSecond() ? generation_.Result(result) : result);
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[x_].dims();
    const auto [begin, end] = Range(dims);
    const auto segments = Segments::Even(Extent(dims, 0, begin), Extent(dims, begin, end));
    c.device().Run(Reduction{kind_, &c[x_], segments, Extent(dims, end), &c[out_]});
  }

 private:
  std::pair<int, int> Range(const DDim& dims) const {
    if (flatten_) return {0, dims.size()};
    const int axis = CheckedAxis(axis_, dims.size());
    return {axis, axis + 1};
  }

  Input x_ = In("X", kNumbers);
  Output out_ = Out("Out");
  int64_t axis_ = Attr("axis", int64_t{0});
  bool keep_ = Attr("keepdims", false);
  bool flatten_ = Attr("flatten", false);
  DType type_ = TypeAttr("dtype", -1);
  Generation generation_{*this};
  Reduction::Kind kind_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Reduce>("reduce_sum", "The sum over some axes.", Reduction::kSum, kTensors);
  Register<Reduce>("reduce_mean", "The mean over some axes.", Reduction::kMean, kNumbers);
  Register<Reduce>("reduce_prod", "The product over some axes.", Reduction::kProduct, kNumbers);
  Register<Reduce>("reduce_max", "The greatest element over some axes.", Reduction::kMax, kNumbers);
  Register<Reduce>("reduce_min", "The least element over some axes.", Reduction::kMin, kNumbers);
  Register<Reduce>("reduce_amax", "As reduce_max, but equal elements share the gradient.", Reduction::kMax, kNumbers,
                   true);
  Register<Reduce>("reduce_amin", "As reduce_min, but equal elements share the gradient.", Reduction::kMin, kNumbers,
                   true);
  Register<Reduce>("reduce_all", "Whether all are true, over some axes.", Reduction::kMin, kBools);
  Register<Reduce>("reduce_any", "Whether any is true, over some axes.", Reduction::kMax, kBools);
  Register<ReduceSpread>("reduce_spread", "Repeats or shares out a reduction's result over the axes that it took.");
  Register<Mean>("mean", "The mean of all elements.");
  Register<PositionOfExtreme>("arg_max", "The position of the first greatest element on an axis.", Reduction::kArgMax);
  Register<PositionOfExtreme>("arg_min", "The position of the first least element on an axis.", Reduction::kArgMin);
}

}  // namespace oarlock
