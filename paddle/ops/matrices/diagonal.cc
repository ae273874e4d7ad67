// The diagonals and triangles of matrices.
#include "paddle/ops/common/selection.h"
#include "paddle/ops/reductions/reduce.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

// The diagonals that two axes span, as the last axis. A positive offset moves them along the second.
class Diagonals {
 public:
  static constexpr const char* kSlot = "Input";
  static constexpr const char* kGradientSlot = "Input@GRAD";

  Diagonals() = default;
  explicit Diagonals(Op& op) : Diagonals(op, "axis1", 0, "axis2", 1) {}
  Diagonals(Op& op, const char* first, int first_fallback, const char* second, int second_fallback)
      : offset_(op.Attr("offset", 0)),
        first_(op.Attr(first, first_fallback)),
        second_(op.Attr(second, second_fallback)) {}

  Selection Select(const Context& /*c*/, const DDim& dims) const {
    const auto [first, second] = Axes(dims.size());
    const Walk all = Walk::Over(dims);
    Selection selection;
    for (int axis = 0; axis < dims.size(); ++axis) {
      if (axis != first && axis != second) selection.walk.Add(all.axes[axis]);
    }
    const int64_t down = std::max<int64_t>(-int64_t{offset_}, 0);
    const int64_t right = std::max(offset_, 0);
    const int64_t length = std::max<int64_t>(std::min(dims[first] - down, dims[second] - right), 0);
    const bool known = dims[first] >= 0 && dims[second] >= 0;
    selection.walk.Add({known ? length : kUnknown, all.axes[first].stride + all.axes[second].stride});
    if (length > 0) selection.walk.offset = down * all.axes[first].stride + right * all.axes[second].stride;
    for (int i = 0; i < selection.walk.rank; ++i) selection.dims.push_back(selection.walk.axes[i].size);
    return selection;
  }

  // The shape of the square matrices that have these diagonals.
  DDim Around(const DDim& diagonals) const {
    const auto [first, second] = Axes(diagonals.size() + 1);
    const int64_t side = diagonals.back() < 0 ? kUnknown : diagonals.back() + std::abs(int64_t{offset_});
    DDim dims;
    for (int axis = 0, next = 0; axis <= diagonals.size(); ++axis) {
      dims.push_back(axis == first || axis == second ? side : diagonals[next++]);
    }
    return dims;
  }

  Backward::Attrs attrs() const { return {{"offset", offset_}, {"axis1", first_}, {"axis2", second_}}; }

 private:
  std::pair<int, int> Axes(int rank) const {
    const std::pair axes(CheckedAxis(first_, rank), CheckedAxis(second_, rank));
    OARLOCK_CHECK(axes.first != axes.second, "a diagonal needs two different axes");
    return axes;
  }

  int offset_ = 0;
  int first_ = 0;
  int second_ = 1;
};

class Embed final : public Op {
 public:
  Embed(Binder& binder, bool batched)
      : Op(binder),
        x_(In(batched ? "Input" : "Diagonal")),
        diagonals_(batched ? Diagonals(*this, "dim1", -2, "dim2", -1) : Diagonals()),
        batched_(batched) {}

  void Infer(Context& c) const override {
    if (!batched_) c.CheckRank(x_, 1);
    c.Shape(out_, c[x_].type(), diagonals_.Around(c[x_].dims()));
  }

  void Compute(Context& c) const override {
    c.device().Fill(c[out_], 0);
    Write(c, c[x_], diagonals_.Select(c, c[out_].dims()).walk, c[out_]);
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("diagonal", {{"Input", b.Grad(out_)}}, diagonals_.attrs()));
  }

 private:
  Input x_;
  Output out_ = Out("Out");
  Diagonals diagonals_;
  bool batched_;
};

class Trace final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    DDim dims = diagonals_.Select(c, c[x_].dims()).dims;
    dims.pop_back();
    c.Shape(out_, c[x_].type(), generation_.Result(dims));
  }

  void Compute(Context& c) const override {
    const Selection selection = diagonals_.Select(c, c[x_].dims());
    Temporary terms(c, c[x_].type(), selection.dims);
    Read(c, c[x_], selection.walk, terms);
    ReduceAxes(c, Reduction::kSum, terms, 1U << (selection.dims.size() - 1), c[out_]);
  }

  void Gradient(Backward& b) const override {
    const Ref like = b.Call("diagonal", {{"Input", b[x_]}}, diagonals_.attrs());
    const Ref spread = b.Call("reduce_spread", {{"X", b.Grad(out_)}, {"Like", like}}, {{"dim", std::vector{-1}}});
    b.Set(x_, b.Call("diagonal_grad", {{"Input", b[x_]}, {"Out@GRAD", spread}}, diagonals_.attrs(), "Input@GRAD"));
  }

 private:
  Input x_ = In("Input", kNumbers);
  Output out_ = Out("Out");
  Generation generation_{*this};
  Diagonals diagonals_ = generation_.IsSecond() ? Diagonals(*this) : Diagonals(*this, "dim1", -2, "dim2", -1);
};

class Eye final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    CheckedBytes(c.Shape(out_, type_, {rows_, columns_ == -1 ? rows_ : columns_}).dims(), type_);
  }

  void Compute(Context& c) const override {
    c.device().Fill(c[out_], 0);
    FillPart(c, c[out_], Diagonals().Select(c, c[out_].dims()).walk, 1);
  }

 private:
  Output out_ = Out("Out");
  DType type_ = TypeAttr("dtype");
  int64_t rows_ = Required<int64_t>("num_rows");
  int64_t columns_ = Attr("num_columns", int64_t{-1});
};

class Triangle final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 2);
    c.ShapeLike(out_, c[x_]);
  }

  // One copy takes a row of all the matrices.
  void Compute(Context& c) const override {
    if (c[out_].numel() == 0) return;
    const DDim& dims = c[x_].dims();
    const int64_t rows = dims[dims.size() - 2];
    const auto size = static_cast<int64_t>(SizeOfType(c[x_].type()));
    const int64_t pitch = rows * dims.back() * size;
    c.device().Fill(c[out_], 0);
    Copier copier(c.device());
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t edge = std::clamp<int64_t>(row + offset_ + (lower_ ? 1 : 0), 0, dims.back());
      const int64_t first = (row * dims.back() + (lower_ ? 0 : edge)) * size;
      copier.Add({BytesOf(c[x_]) + first, BytesOf(c[out_]) + first, (lower_ ? edge : dims.back() - edge) * size,
                  Extent(dims, 0, dims.size() - 2), pitch, pitch});
    }
    copier.Flush();
  }

  void Gradient(Backward& b) const override { b.Set(x_, b.Call(type(), {{"X", b.Grad(out_)}}, b.attrs())); }

 private:
  Input x_ = In("X");
  Output out_ = Out("Out");
  int offset_ = Attr("diagonal", 0);
  bool lower_ = Required<bool>("lower");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  RegisterSelection<Diagonals>("diagonal", "The diagonals that two axes span, as the last axis.");
  Register<Embed>("diag", "The square matrix that has a vector as its diagonal.", false);
  Register<Embed>("diag_embed", "Square matrices whose diagonals are the last axis of Input.", true);
  Register<Trace>("trace", "The sums of the diagonals that two axes span.");
  Register<Eye>("eye", "A matrix with ones on its diagonal.");
  Register<Triangle>("tril_triu", "The lower or upper triangles of matrices, with zeros elsewhere.");
}

}  // namespace oarlock
