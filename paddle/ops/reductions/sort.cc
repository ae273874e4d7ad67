// Sorting along an axis.
#include "paddle/device/along_axis.h"
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

class Sorting : public Op {
 public:
  using Op::Op;

  void Compute(Context& c) const final {
    const int axis = CheckedAxis(axis_, c[x_].dims().size());
    const Lines lines = Lines::Along(c[x_].dims(), axis);
    c.device().Run(Sort{&c[x_], lines, c[out_].dims()[axis], descending_, &c[out_], &c[positions_]});
  }

  void Gradient(Backward& b) const final {
    b.Set(x_, b.Call("add_along", {{"X", b.Grad(out_)}, {"Index", b[positions_]}, {"Like", b[x_]}}, {{"dim", axis_}}));
  }

 protected:
  void ShapeResults(Context& c, int axis, int64_t count) const {
    Tensor& out = c.ShapeLike(out_, c[x_]);
    if (axis == 0 && count != out.dims()[0]) out.DropLoD();
    out.mutable_dims()[axis] = count;
    c.ShapeLike(positions_, out).set_type(DType::INT64);
  }

  Input x_ = In("X", kReals | kIndices);
  Output out_ = Out("Out");
  Output positions_ = Out("Indices");
  int axis_ = -1;
  bool descending_ = true;
};

class TopK final : public Sorting {
 public:
  TopK(Binder& binder, bool any_axis) : Sorting(binder) {
    if (!any_axis) return;
    axis_ = Attr("axis", -1);
    descending_ = Attr("largest", true);
    Attr("sorted", true);  // The results are always in order.
  }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const int axis = CheckedAxis(axis_, c[x_].dims().size());
    const int64_t size = c[x_].dims()[axis];
    const int64_t k = k_tensor_ ? c.Integer(k_tensor_) : k_;
    OARLOCK_CHECK(k >= 0 || (k_tensor_ && c.building()), "k cannot be ", k);
    OARLOCK_CHECK(size < 0 || k <= size, "k is ", k, " but the ", axis_ == -1 ? "last " : "", "axis has the size ",
                  size);
    ShapeResults(c, axis, k);
  }

 private:
  Input k_tensor_ = In("K", kIndices, kOptional);
  int k_ = Attr("k", 1);
};

class ArgSort final : public Sorting {
 public:
  explicit ArgSort(Binder& binder) : Sorting(binder) {
    axis_ = Attr("axis", -1);
    descending_ = Attr("descending", false);
  }

  void Infer(Context& c) const override {
    const int axis = CheckedAxis(axis_, c[x_].dims().size());
    ShapeResults(c, axis, c[x_].dims()[axis]);
  }
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<TopK>("top_k", "The k greatest elements on the last axis, greatest first, and their positions.", false);
  Register<TopK>("top_k_v2", "The k greatest or least elements on an axis, in order, and their positions.", true);
  Register<ArgSort>("argsort", "The elements sorted along an axis, and where they were.");
}

}  // namespace oarlock
