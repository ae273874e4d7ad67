// Reading and writing at positions that a tensor gives.
#include <unordered_set>

#include "paddle/device/along_axis.h"
#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/common/selection.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

// The number of indices in a vector or a column.
int64_t CountOfIndices(const Tensor& indices) {
  const DDim& dims = indices.dims();
  OARLOCK_CHECK(dims.size() == 1 || (dims.size() == 2 && Agree(dims[1], 1)),
                "the indices must have the shape [n] or [n, 1], not ", dims);
  return dims[0];
}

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
    if (CheckedAxis(axis_, out.dims().size()) != 0) out.ShareLoDWith(c[x_]);
  }

  void Compute(Context& c) const override {
    if (ByRows(c[x_])) return c.device().Run(Gather{&c[x_], &c[index_], &c[out_]});
    c.device().Run(GatherAlong{&c[x_], LinesOf(c[x_]), PositionsOf(c, c[out_]), &c[out_]});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("add_along", {{"X", b.Grad(out_)}, {"Index", b[index_]}, {"Like", b[x_]}}, Options()));
  }
};

// Paddle 2 adds the axis, and an index without axes, which takes the axis away.
class GatherSlices final : public Op {
 public:
  explicit GatherSlices(Binder& binder) : Op(binder) { Attr("overwrite", true); }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const DDim& x = c[x_].dims();
    const bool single = c[index_].dims().size() == 0;
    const bool known = !axis_tensor_ || !c.building();
    const int along = known ? Axis(c) : 0;
    DDim dims;
    for (int axis = 0; axis < x.size(); ++axis) {
      if (axis != along || !single)
        dims.push_back(!known ? kUnknown : axis == along ? CountOfIndices(c[index_]) : x[axis]);
    }
    c.Shape(out_, c[x_].type(), dims);
  }

  void Compute(Context& c) const override {
    if (Axis(c) == 0) return c.device().Run(Gather{&c[x_], &c[index_], &c[out_]});
    const Positions positions{&c[index_], c[index_].numel(), true};
    c.device().Run(GatherAlong{&c[x_], Lines::Along(c[x_].dims(), Axis(c)), positions, &c[out_]});
  }

  void Gradient(Backward& b) const override {
    if (axis_tensor_) return b.Delegate();
    Ref gradient = b.Grad(out_);
    Ref index = b[index_];
    if (b.shapes()[index_].dims().size() == 0) {
      gradient = b.Call("unsqueeze2", {{"X", gradient}}, {{"axes", std::vector{Axis(b.shapes())}}});
      index = b.Call("unsqueeze2", {{"X", index}}, {{"axes", std::vector{0}}});
    }
    b.Set(x_, b.Call("add_along", {{"X", gradient}, {"Index", index}, {"Like", b[x_]}},
                     {{"dim", axis_}, {"shared", true}}));
  }

 private:
  int Axis(const Context& c) const {
    return CheckedAxis(axis_tensor_ ? c.Integer(axis_tensor_) : axis_, c[x_].dims().size());
  }

  Input x_ = In("X");
  Input index_ = In("Index", kIndices);
  Input axis_tensor_ = In("Axis", kIndices, kOptional);
  Output out_ = Out("Out");
  int axis_ = Optional<int>("axis");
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

void Copy(const Context& c, const Tensor& from, Tensor& to) {
  Copier copier(c.device());
  copier.Add({from.raw(), to.raw(), static_cast<int64_t>(Bytes(to))});
  copier.Flush();
}

void CheckIndex(int64_t index, int64_t position, int64_t size) {
  if (index >= 0 && index < size) return;
  Fail({"index ", index, " at position ", position, " is outside the range [0, ", size, ")"}, ErrorCode::kOutOfRange);
}

// The last axis of Index holds coordinates on the first axes of X.
class ByCoordinates : public Op {
 public:
  using Op::Op;

 protected:
  DDim GatheredDims(const Context& c) const {
    c.CheckRankAtLeast(index_, 1);
    const DDim& table = c[x_].dims();
    DDim dims = c[index_].dims();
    const int64_t depth = dims.back();
    OARLOCK_CHECK(depth >= 0 && depth <= table.size(), "the last axis of Index must have a size from 0 to ",
                  table.size(), ", not ", depth);
    dims.pop_back();
    for (auto axis = static_cast<int>(depth); axis < table.size(); ++axis) dims.push_back(table[axis]);
    return dims;
  }

  // With one row for each set of coordinates.
  Tensor AsTable(const Context& c, const Tensor& x) const {
    const auto depth = static_cast<int>(c[index_].dims().back());
    return Reshaped(x, {Extent(x.dims(), 0, depth), Extent(x.dims(), depth)});
  }

  std::vector<int64_t> Rows(const Context& c) const {
    const DDim& dims = c[index_].dims();
    const DDim sizes = c[x_].dims();
    const int64_t depth = dims.back();
    const bool wraps = generation_.IsSecond();
    const std::vector<int64_t> coordinates = c.Integers(index_);
    std::vector<int64_t> rows(Extent(dims, 0, dims.size() - 1));
    for (int64_t next = 0; int64_t & found : rows) {
      int64_t row = 0;
      for (int axis = 0; axis < depth; ++axis, ++next) {
        const int64_t coordinate = coordinates[next] + (wraps && coordinates[next] < 0 ? sizes[axis] : 0);
        CheckIndex(coordinate, next, sizes[axis]);
        row = row * sizes[axis] + coordinate;
      }
      found = row;
    }
    return rows;
  }

  Input x_ = In("X");
  Input index_ = In("Index", kIndices);
  Output out_ = Out("Out");
  Generation generation_{*this};  // In Paddle 2, a negative coordinate counts from the end.
};

class GatherNd final : public ByCoordinates {
 public:
  using ByCoordinates::ByCoordinates;

  void Infer(Context& c) const override { KeepLoDIfSameRows(c.Shape(out_, c[x_].type(), GatheredDims(c)), c[x_]); }

  void Compute(Context& c) const override {
    if (c[out_].numel() == 0) return;
    const Tensor table = AsTable(c, c[x_]);
    const Temporary rows(c, Rows(c));
    c.device().Run(Gather{&table, &rows, &c[out_]});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("scatter_nd_add", {{"X", b.Zeros(b[x_])}, {"Index", b[index_]}, {"Updates", b.Grad(out_)}},
                     b.attrs()));
  }
};

class ScatterNdAdd final : public ByCoordinates {
 public:
  using ByCoordinates::ByCoordinates;

  void Infer(Context& c) const override {
    c.CheckSameType(x_, updates_);
    c.CheckShape(updates_, GatheredDims(c));
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    Copy(c, c[x_], c[out_]);
    if (c[updates_].numel() == 0) return;
    Tensor table = AsTable(c, c[out_]);
    const Temporary rows(c, Rows(c));
    c.device().Run(ScatterAdd{&c[updates_], &rows, &table});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Grad(out_));
    b.Set(updates_, b.Call("gather_nd", {{"X", b.Grad(out_)}, {"Index", b[index_]}}, b.attrs()));
  }

 private:
  Input updates_ = In("Updates", kNumbers);
};

// The ids, with -1 for each that comes again later.
std::vector<int64_t> LastOfEach(std::vector<int64_t> ids, int64_t rows) {
  std::unordered_set<int64_t> seen(ids.size());
  for (int64_t i = std::ssize(ids) - 1; i >= 0; --i) {
    CheckIndex(ids[i], i, rows);
    if (!seen.insert(ids[i]).second) ids[i] = -1;
  }
  return ids;
}

class Scatter final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    c.CheckSameType(x_, updates_);
    c.CheckShape(updates_, WithRows(c[x_].dims(), CountOfIndices(c[ids_])));
    c.Shape(out_, c[x_].type(), c[x_].dims());
  }

  void Compute(Context& c) const override {
    const std::vector<int64_t> ids = LastOfEach(c.Integers(ids_), c[x_].dims()[0]);
    Copy(c, c[x_], c[out_]);
    if (ids.empty()) return;
    Temporary zeros(c, c[x_].type(), WithRows(c[x_].dims(), overwrite_ ? 0 : 1));
    c.device().Fill(zeros, 0);
    const int64_t bytes = RowBytes(c[x_]);
    Copier copier(c.device());
    for (int64_t i = 0; i < std::ssize(ids); ++i) {
      if (ids[i] < 0) continue;
      copier.Add(
          {overwrite_ ? BytesOf(c[updates_]) + i * bytes : zeros.raw(), BytesOf(c[out_]) + ids[i] * bytes, bytes});
    }
    copier.Flush();
    if (!overwrite_) c.device().Run(ScatterAdd{&c[updates_], &c[ids_], &c[out_]});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("scatter", {{"X", b.Grad(out_)}, {"Ids", b[ids_]}, {"Updates", b.Zeros(b[updates_])}}));
    b.Set(updates_, b.Call(overwrite_ ? "gather_last" : "gather", {{"X", b.Grad(out_)}, {"Index", b[ids_]}}));
  }

 private:
  Input x_ = In("X");
  Input ids_ = In("Ids", kIndices);
  Input updates_ = In("Updates");
  Output out_ = Out("Out");
  bool overwrite_ = Attr("overwrite", true);
};

class GatherLast final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    c.Shape(out_, c[x_].type(), WithRows(c[x_].dims(), CountOfIndices(c[index_])));
  }

  void Compute(Context& c) const override {
    const Temporary rows(c, LastOfEach(c.Integers(index_), c[x_].dims()[0]));
    c.device().Run(Gather{&c[x_], &rows, &c[out_], -1});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("scatter", {{"X", b.Zeros(b[x_])}, {"Ids", b[index_]}, {"Updates", b.Grad(out_)}}));
  }

 private:
  Input x_ = In("X");
  Input index_ = In("Index", kIndices);
  Output out_ = Out("Out");
};

class Multiplex final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, c[ids_].dims().size());
    const int64_t rows = CountOfIndices(c[ids_]);
    for (int i = 0; i < x_.count; ++i) {
      c.CheckSameType(x_, x_[i]);
      c.CheckShape(x_[i], WithRows(c[x_].dims(), rows));
    }
    c.Shape(out_, c[x_].type(), c[x_].dims());
  }

  void Compute(Context& c) const override {
    const std::vector<int64_t> ids = c.Integers(ids_);
    const int64_t bytes = RowBytes(c[out_]);
    Copier copier(c.device());
    for (int64_t i = 0; i < std::ssize(ids); ++i) {
      CheckIndex(ids[i], i, x_.count);
      copier.Add({BytesOf(c[x_[static_cast<int>(ids[i])]]) + i * bytes, BytesOf(c[out_]) + i * bytes, bytes});
    }
    copier.Flush();
  }

  void Gradient(Backward& b) const override {
    for (int i = 0; i < x_.count; ++i) {
      b.Set(x_[i], b.Formula(Select(Equal(Term::Input(0), i), Term::Input(1), 0), {b[ids_], b.Grad(out_)}));
    }
  }

 private:
  Input ids_ = In("Ids", kIndices);
  Input x_ = In("X", kTensors, kMany);
  Output out_ = Out("Out");
};

class ShardIndex final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(count_ > 0, "index_num must be positive, not ", count_);
    OARLOCK_CHECK(shard_ >= 0 && shard_ < shards_, "there is no shard ", shard_, " among ", shards_);
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    const int64_t size = (int64_t{count_} + shards_ - 1) / shards_;
    std::vector<int64_t> ids = c.Integers(x_);
    for (int64_t i = 0; i < std::ssize(ids); ++i) {
      CheckIndex(ids[i], i, count_);
      ids[i] = ids[i] / size == shard_ ? ids[i] % size : elsewhere_;
    }
    UploadElements(c, ids, c[out_]);
  }

 private:
  Input x_ = In("X", kIndices);
  Output out_ = Out("Out");
  int count_ = Required<int>("index_num");
  int shards_ = Required<int>("nshards");
  int shard_ = Required<int>("shard_id");
  int elsewhere_ = Attr("ignore_value", -1);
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
      if (!lenient_) CheckIndex(ids[i], i, depth);
      if (ids[i] >= 0 && ids[i] < depth)
        copier.Add({one.raw(), BytesOf(c[out_]) + (i * depth + ids[i]) * bytes, bytes});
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
  Register<GatherSlices>("gather", "The rows of X that Index names, or the slices along another axis.");
  Register<GatherAlongAxis>("gather_along", "The elements at the positions on an axis that Index gives.");
  Register<GatherAlongAxis>("index_select", "The slices at the positions on an axis that Index lists.", true);
  Register<GatherAlongAxis>("index_sample", "From each row of X, the columns that the row of Index lists.", 1, false);
  Register<AddAlongAxis>("add_along", "Adds X to zeros in the shape of Like, where gather_along would read.");
  Register<GatherNd>("gather_nd", "The elements or slices of X at the coordinates that Index lists.");
  Register<ScatterNdAdd>("scatter_nd_add", "X with Updates added at the coordinates that Index lists.");
  Register<Scatter>("scatter", "X with some rows replaced by the last of their Updates, or by the sum of them.");
  Register<GatherLast>("gather_last", "As gather, but zeros for an index that comes again later.");
  Register<Multiplex>("multiplex", "Row i comes from the tensor that Ids[i] names.");
  Register<ShardIndex>("shard_index", "Each id's position in one shard of the ids, or ignore_value.");
  Register<OneHot>("one_hot", "For each id, a row that is 1 there and 0 elsewhere; the last axis of X is 1.", true);
  Register<OneHot>("one_hot_v2", "For each id, a row that is 1 there and 0 elsewhere, on a new last axis.", false);
}

}  // namespace oarlock
