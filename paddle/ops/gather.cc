// Reading and writing at positions that a tensor gives.
#include "paddle/device/along_axis.h"
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

// The number of indices in a vector or a column.
int64_t CountOfIndices(const Tensor& indices) {
  const DDim& dims = indices.dims();
  OARLOCK_CHECK(dims.size() == 1 || (dims.size() == 2 && Agree(dims[1], 1)),
                "the indices must have the shape [n] or [n, 1], not ", dims);
  return dims[0];
}

class GatherRows final : public Op {
 public:
  // The gradients of repeated rows add up whatever it says.
  explicit GatherRows(Binder& binder) : Op(binder) { Attr("overwrite", true); }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    c.Shape(out_, c[x_].type(), WithRows(c[x_].dims(), CountOfIndices(c[index_])));
  }

  void Compute(Context& c) const override { c.device().Run(Gather{&c[x_], &c[index_], &c[out_]}); }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("add_along", {{"X", b.Grad(out_)}, {"Index", b[index_]}, {"Like", b[x_]}}, {{"shared", true}}));
  }

 private:
  Input x_ = In("X");
  Input index_ = In("Index", kIndices);
  Output out_ = Out("Out");
};

// Index has a position on the axis for each element of the result, or a vector of them that all lines share.
class AlongAxis : public Op {
 public:
  AlongAxis(Binder& binder, int axis, bool shared) : Op(binder), axis_(axis), shared_(shared) {}
  explicit AlongAxis(Binder& binder) : Op(binder), axis_(Attr("dim", 0)), shared_(Optional<bool>("shared")) {}

 protected:
  DDim GatheredDims(const Context& c, DDim dims) const {
    const int axis = CheckedAxis(axis_, dims.size());
    dims[axis] = shared_ ? CountOfIndices(c[index_]) : kUnknown;
    if (shared_) return dims;
    c.CheckShape(index_, dims);
    return c[index_].dims();
  }

  Lines LinesOf(const Tensor& table) const {
    return Lines::Along(table.dims(), CheckedAxis(axis_, table.dims().size()));
  }

  Positions PositionsOf(const Context& c, const Tensor& gathered) const {
    return {&c[index_], LinesOf(gathered).length, shared_};
  }

  // Whole rows move faster.
  bool ByRows(const Tensor& table) const { return shared_ && CheckedAxis(axis_, table.dims().size()) == 0; }

  Backward::Attrs Options() const { return {{"dim", axis_}, {"shared", shared_}}; }

  Input x_ = In("X");
  Input index_ = In("Index", kIndices);
  Output out_ = Out("Out");
  int axis_;
  bool shared_;
};

class GatherAlongAxis final : public AlongAxis {
 public:
  using AlongAxis::AlongAxis;
  GatherAlongAxis(Binder& binder, bool shared) : AlongAxis(binder) { shared_ = shared; }

  void Infer(Context& c) const override {
    Tensor& out = c.Shape(out_, c[x_].type(), GatheredDims(c, c[x_].dims()));
    if (shared_ && !ByRows(out)) out.ShareLoDWith(c[x_]);
  }

  void Compute(Context& c) const override {
    if (ByRows(c[x_])) return c.device().Run(Gather{&c[x_], &c[index_], &c[out_]});
    c.device().Run(GatherAlong{&c[x_], LinesOf(c[x_]), PositionsOf(c, c[out_]), &c[out_]});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("add_along", {{"X", b.Grad(out_)}, {"Index", b[index_]}, {"Like", b[x_]}}, Options()));
  }
};

class AddAlongAxis final : public AlongAxis {
 public:
  using AlongAxis::AlongAxis;

  void Infer(Context& c) const override {
    c.CheckShape(x_, GatheredDims(c, c[like_].dims()));
    c.ShapeLike(out_, c[like_]).set_type(c[x_].type());
  }

  void Compute(Context& c) const override {
    c.device().Fill(c[out_], 0);
    if (ByRows(c[x_])) return c.device().Run(ScatterAdd{&c[x_], &c[index_], &c[out_]});
    c.device().Run(AddAlong{&c[x_], LinesOf(c[out_]), PositionsOf(c, c[x_]), &c[out_]});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("gather_along", {{"X", b.Grad(out_)}, {"Index", b[index_]}}, Options()));
  }

 private:
  Input like_ = ShapeIn("Like");
};

class OneHot final : public Op {
 public:
  // The first version's ids end in an axis of 1, which the new axis replaces.
  OneHot(Binder& binder, bool replaces_last_axis) : Op(binder), replaces_last_axis_(replaces_last_axis) {}

  void Infer(Context& c) const override {
    const int64_t depth = depth_tensor_ ? c.Integer(depth_tensor_) : depth_;
    OARLOCK_CHECK(depth > 0 || (depth_tensor_ && c.building()), "depth must be positive, not ", depth);
    Tensor& out = c.ShapeLike(out_, c[x_]);
    out.set_type(type_);
    DDim& dims = out.mutable_dims();
    if (replaces_last_axis_) {
      OARLOCK_CHECK(dims.size() > 1 && Agree(dims.back(), 1),
                    "X must have several axes, of which the last is 1; fluid.one_hot takes any");
      dims.pop_back();
    }
    dims.push_back(depth);
  }

  void Compute(Context& c) const override {
    const int64_t depth = c[out_].dims().back();
    const std::vector<int64_t> ids = c.Integers(x_);
    Temporary one(c, type_, {1});
    c.device().Fill(one, 1);
    c.device().Fill(c[out_], 0);
    const auto bytes = static_cast<int64_t>(SizeOfType(type_));
    Copier copier(c.device());
    for (int64_t i = 0; i < std::ssize(ids); ++i) {
      if (ids[i] >= 0 && ids[i] < depth) {
        copier.Add({one.raw(), BytesOf(c[out_]) + (i * depth + ids[i]) * bytes, bytes});
      } else if (!lenient_) {
        Fail({"id ", ids[i], " at position ", i, " is outside the range [0, ", depth, ")"}, ErrorCode::kOutOfRange);
      }
    }
    copier.Flush();
  }

 private:
  Input x_ = In("X", kIndices);
  Input depth_tensor_ = In("depth_tensor", kIndices, kOptional);
  Output out_ = Out("Out");
  int depth_ = Attr("depth", -1);
  DType type_ = TypeAttr("dtype");
  bool lenient_ = Attr("allow_out_of_range", false);
  bool replaces_last_axis_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<GatherRows>("gather", "The rows of X that Index names.");
  Register<GatherAlongAxis>("gather_along", "The elements at the positions on an axis that Index gives.");
  Register<GatherAlongAxis>("index_select", "The slices at the positions on an axis that Index lists.", true);
  Register<GatherAlongAxis>("index_sample", "From each row of X, the columns that the row of Index lists.", 1, false);
  Register<AddAlongAxis>("add_along", "Adds X to zeros in the shape of Like, where gather_along would read.");
  Register<OneHot>("one_hot", "For each id, a row that is 1 there and 0 elsewhere; the last axis of X is 1.", true);
  Register<OneHot>("one_hot_v2", "For each id, a row that is 1 there and 0 elsewhere, on a new last axis.", false);
}

}  // namespace oarlock
