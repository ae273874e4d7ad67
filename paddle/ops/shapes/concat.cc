// Joining tensors along an axis.
#include "paddle/core/lod.h"
#include "paddle/ops/ops.h"
#include "paddle/program/image_op.h"
#include "paddle/program/rearrangements.h"

namespace oarlock {
namespace {

// Some parts and the whole that they make along an axis.
class Joining : public Op {
 public:
  using Op::Op;

 protected:
  // -1 while it is not known.
  int Axis(const Context& c, int rank) const {
    if (axis_tensor_ && c.building()) return -1;
    return CheckedAxis(axis_tensor_ ? c.Integer(axis_tensor_) : axis_, rank);
  }

  DDim WholeDims(const Context& c, Input parts) const {
    DDim dims = c[parts].dims();
    const int axis = Axis(c, dims.size());
    for (int i = 1; i < parts.count; ++i) {
      c.CheckSameType(parts, parts[i]);
      const DDim& own = c[parts[i]].dims();
      OARLOCK_CHECK(own.size() == dims.size(), "the parts have ", dims.size(), " and ", own.size(), " axes");
      for (int j = 0; j < dims.size(); ++j) {
        if (j == axis || axis < 0) {
          dims[j] = axis < 0 || dims[j] < 0 || own[j] < 0 ? kUnknown : dims[j] + own[j];
        } else {
          OARLOCK_CHECK(Agree(dims[j], own[j]), "the parts differ on axis ", j, ": ", dims[j], " and ", own[j]);
          dims[j] = std::max(dims[j], own[j]);
        }
      }
    }
    return dims;
  }

  // Copies each part to its place in the whole, or back.
  template <typename Side>
  void Copy(const Context& c, Side parts, const Tensor& whole) const {
    const int axis = Axis(c, whole.dims().size());
    const auto size = static_cast<int64_t>(SizeOfType(whole.type()));
    const int64_t rows = Extent(whole.dims(), 0, axis);
    const int64_t pitch = Extent(whole.dims(), axis) * size;
    char* place = BytesOf(whole);
    Copier copier(c.device());
    for (int i = 0; i < parts.count; ++i) {
      const Tensor& part = c[parts[i]];
      const int64_t bytes = Extent(part.dims(), axis) * size;
      copier.Add(std::is_same_v<Side, Input> ? RowCopy{part.raw(), place, bytes, rows, bytes, pitch}
                                             : RowCopy{place, part.raw(), bytes, rows, pitch, bytes});
      place += bytes;
    }
    copier.Flush();
  }

  Input axis_tensor_ = In("AxisTensor", kIndices, kOptional);
  int axis_ = Attr("axis", 0);
};

class Concat final : public Joining, public ImageOp, public Junction {
 public:
  using Joining::Joining;

  void Infer(Context& c) const override {
    Tensor& out = c.ShapeLike(out_, c[x_]).Resize(WholeDims(c, x_));
    if (out.NumLevels() == 0 || c.building() || Axis(c, out.dims().size()) != 0) return;
    // Batches of sequences make one longer batch.
    LoD lod = EmptyBatchLoD(out.NumLevels());
    for (int i = 0; i < x_.count; ++i) {
      const Tensor& part = c[x_[i]];
      if (part.NumLevels() != lod.size()) return out.DropLoD();
      TakeSequences(part.lod(), 0, 0, BatchSize(part), lod);
    }
    out.set_lod(std::move(lod));
  }

  void Compute(Context& c) const override { Copy(c, x_, c[out_]); }

  Form ImageForm() const override { return {!axis_tensor_ && (axis_ == 1 || axis_ == -3) ? Form::kJoin : Form::kNone}; }
  Input Parts() const override { return x_; }
  int JoinAxis(const Context& c) const override { return Axis(c, c[x_].dims().size()); }

 private:
  Input x_ = In("X", kTensors, kMany);
  Output out_ = Out("Out");
};

class ConcatGradient final : public Joining, public Cut {
 public:
  using Joining::Joining;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(parts_.count == x_.count, "there must be one gradient for each part");
    c.CheckShape(whole_, WholeDims(c, x_));
    for (int i = 0; i < x_.count; ++i) c.ShapeLike(parts_[i], c[x_[i]]).set_type(c[whole_].type());
  }

  void Compute(Context& c) const override { Copy(c, parts_, c[whole_]); }

  Input Whole() const override { return whole_; }
  int CutAxis(const Context& c) const override { return Axis(c, c[whole_].dims().size()); }

  void Gradient(Backward& b) const override {
    Refs parts;
    for (int i = 0; i < parts_.count; ++i) parts.push_back(b.Grad(parts_[i]));
    b.Set(whole_, b.Call("concat", {{"X", parts}, {"AxisTensor", b.All(axis_tensor_)}}, b.attrs()));
  }

 private:
  Input x_ = ShapeIn("X", kMany);
  Input whole_ = In("Out@GRAD");
  Output parts_ = Out("X@GRAD", kMany);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Concat>("concat", "Joins tensors along an axis.");
  Register<ConcatGradient>("concat_grad", "Cuts a gradient into the shapes of the parts.");
}

}  // namespace oarlock
