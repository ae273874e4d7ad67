#include "paddle/ops/common/other_form.h"
#include "paddle/ops/ops.h"
#include "paddle/program/row_gradients.h"

namespace oarlock {
namespace {

std::optional<int64_t> PaddingIndex(Op& op) {
  const int64_t index = op.Attr("padding_idx", int64_t{-1});
  return index == -1 ? std::optional<int64_t>() : index;
}

class Lookup final : public Op {
 public:
  // The first version's ids end in an axis of 1, which the rows replace.
  Lookup(Binder& binder, bool replaces_last_axis) : Op(binder), replaces_last_axis_(replaces_last_axis) {
    Attr("is_sparse", false);
  }

  void Infer(Context& c) const override {
    c.CheckRank(table_, 2);
    Tensor& out = c.ShapeLike(out_, c[ids_]);
    out.set_type(c[table_].type());
    DDim& dims = out.mutable_dims();
    if (replaces_last_axis_) {
      OARLOCK_CHECK(dims.size() > 0 && Agree(dims.back(), 1),
                    "the last axis of Ids must be 1; fluid.embedding takes any");
      dims.pop_back();
    }
    dims.push_back(c[table_].dims()[1]);
    if (replaces_last_axis_ && dims.size() == 1) out.DropLoD();
  }

  void Compute(Context& c) const override { c.device().Run(Gather{&c[table_], &c[ids_], &c[out_], padding_}); }

 private:
  Input table_ = In("W", kNumbers);
  Input ids_ = In("Ids", kIndices);
  Output out_ = Out("Out");
  std::optional<int64_t> padding_ = PaddingIndex(*this);
  bool replaces_last_axis_;
};

class LookupGradient final : public Op, public FillsRows {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRank(table_, 2);
    const DDim& table = c[table_].dims();
    const int64_t count = Extent(c[ids_].dims());
    OARLOCK_CHECK(c.building() || c[upstream_].numel() == count * table[1], "there must be one row for each id");
    if (!sparse_) return void(c.Shape(out_, c[upstream_].type(), table));
    SelectedRows& rows = *c.Var(out_).GetMutable<SelectedRows>();
    rows.set_height(table[0]);
    rows.mutable_value()->ShareDataWith(c[upstream_]).Resize({count, table[1]});
  }

  void Compute(Context& c) const override {
    if (!sparse_) {
      c.device().Fill(c[out_], 0);
      return c.device().Run(ScatterAdd{&c[upstream_], &c[ids_], &c[out_], padding_});
    }
    SelectedRows& rows = *c.Var(out_).GetMutable<SelectedRows>();
    std::vector<int64_t>& ids = *rows.mutable_rows() = c.Integers(ids_);
    std::vector<int64_t> kept;
    for (int64_t i = 0; padding_ && i < std::ssize(ids); ++i) {
      if (ids[i] != *padding_) kept.push_back(i);
    }
    if (!padding_ || std::erase(ids, *padding_) == 0) return;
    const Tensor all = rows.value();
    c.Allocate(rows.mutable_value()->Resize(WithRows(all.dims(), std::ssize(kept))));
    const Temporary positions(c, kept);
    c.device().Run(Gather{&all, &positions, rows.mutable_value()});
  }

  void Gradient(Backward& b) const override {
    const Ref rows = b.Call("lookup_table_v2", {{"W", b.Grad(out_)}, {"Ids", b[ids_]}}, b.attrs());
    b.Set(upstream_, b.ReshapeLike(rows, b[upstream_]));
  }

  std::unique_ptr<Op> RowForm(const OpDesc& desc) const override { return MakeOpWith(desc, "is_sparse", true); }

 private:
  Input table_ = ShapeIn("W");
  Input ids_ = In("Ids", kIndices);
  Input upstream_ = In("Out@GRAD", kReals);
  Output out_ = Out("W@GRAD");
  std::optional<int64_t> padding_ = PaddingIndex(*this);
  bool sparse_ = Attr("is_sparse", false);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Lookup>("lookup_table", "The rows of W that Ids name; the last axis of Ids is 1.", true);
  Register<Lookup>("lookup_table_v2", "The rows of W that Ids name, on a new last axis.", false);
  Register<LookupGradient>("lookup_table_grad", "The table's gradient, dense or as selected rows.");
  Register<LookupGradient>("lookup_table_v2_grad", "The table's gradient, dense or as selected rows.");
}

}  // namespace oarlock
