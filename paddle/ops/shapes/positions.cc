// Paddle 2's reading and writing at positions, of which the negative ones count from the end.
#include <numeric>
#include <unordered_set>

#include "paddle/device/along_axis.h"
#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/common/selection.h"
#include "paddle/ops/elementwise/broadcasting.h"

namespace oarlock {
namespace {

using Rows = std::vector<int64_t>;

int64_t FromFront(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    Fail({"index ", index, " is outside an axis of size ", size}, ErrorCode::kOutOfRange);
  }
  return index < 0 ? index + size : index;
}

// With -1 for each that comes again later.
Rows OnlyLast(Rows rows) {
  std::unordered_set<int64_t> seen(rows.size());
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    if (!seen.insert(*row).second) *row = -1;
  }
  return rows;
}

// Sees a tensor as a table, and moves the rows that its other inputs name.
class ByRows : public Op {
 public:
  using Op::Op;

 protected:
  void Take(const Context& c, const Tensor& table, const Rows& rows, Tensor& out) const {
    if (out.numel() == 0) return;
    const Temporary listed(c, rows);
    c.device().Run(Gather{&table, &listed, &out, -1});
  }

  // The last of the values for one row stays, unless they are added.
  void Put(const Context& c, const Tensor& values, const Rows& rows, bool add, Tensor& table) const {
    if (values.numel() == 0) return;
    if (add) {
      const Temporary listed(c, rows);
      return c.device().Run(ScatterAdd{&values, &listed, &table});
    }
    const int64_t bytes = RowBytes(table);
    const Rows last = OnlyLast(rows);
    Copier copier(c.device());
    for (int64_t i = 0; i < std::ssize(last); ++i) {
      if (last[i] >= 0) copier.Add({BytesOf(values) + i * bytes, BytesOf(table) + last[i] * bytes, bytes});
    }
    copier.Flush();
  }

  static void CopyUnlessSame(const Context& c, const Tensor& x, Tensor& out) {
    if (out.raw() != x.raw()) Read(c, x, Walk::Over({x.numel()}), out);
  }
};

// As NumPy's x[i, j, mask]: the indices broadcast, and a mask stands for the coordinates where it holds.
class ByIndices : public ByRows {
 public:
  ByIndices(Binder& binder, const char* x, const char* indices, Arity arity = kMany)
      : ByRows(binder), x_(In(x)), indices_(In(indices, kIndices | kBools, arity)) {}

 protected:
  struct Found {
    DDim dims;  // Of what they name.
    int depth = 0;
    Rows rows;
  };

  Found Find(const Context& c) const {
    const DDim& whole = c[x_].dims();
    Found found;
    std::vector<std::pair<DDim, Rows>> terms;
    std::vector<int64_t> sizes;
    for (int i = 0; i < indices_.count; ++i) {
      const Tensor& index = c[indices_[i]];
      const bool mask = index.type() == DType::BOOL;
      const int end = found.depth + (mask ? index.dims().size() : 1);
      OARLOCK_CHECK(end <= whole.size(), "there are too many indices for the shape ", whole);
      if (mask) c.CheckShape(indices_[i], slice_ddim(whole, found.depth, end));
      sizes.push_back(Extent(whole, std::exchange(found.depth, end), end));
      auto& [dims, positions] = terms.emplace_back(index.dims(), c.building() ? Rows() : c.Integers(indices_[i]));
      if (mask) {
        positions = WhereTrue(positions);
        dims = {c.building() ? kUnknown : std::ssize(positions)};
      }
      found.dims = Broadcasted(found.dims, dims);
    }
    if (!c.building()) found.rows.resize(Extent(found.dims));
    for (size_t i = 0; i < terms.size() && !found.rows.empty(); ++i) {
      AddRepeated(terms[i].first, terms[i].second, sizes[i], found);
    }
    for (int axis = found.depth; axis < whole.size(); ++axis) found.dims.push_back(whole[axis]);
    return found;
  }

  static Tensor AsTable(const Tensor& x, int depth) {
    return Reshaped(x, {Extent(x.dims(), 0, depth), Extent(x.dims(), depth)});
  }

  Ref PutBack(Backward& b, Ref into, Ref value, bool add) const {
    return b.Call("index_put", {{"x", into}, {"indices", b.All(indices_)}, {"value", value}}, {{"accumulate", add}},
                  "out");
  }

  Input x_, indices_;

 private:
  static Rows WhereTrue(const Rows& truths) {
    Rows positions;
    for (int64_t i = 0; i < std::ssize(truths); ++i) {
      if (truths[i] != 0) positions.push_back(i);
    }
    return positions;
  }

  static void AddRepeated(const DDim& dims, const Rows& positions, int64_t size, Found& found) {
    const Walk own = Walk::Over(dims);
    const bool repeats = positions.size() != found.rows.size();
    for (int64_t row = 0; row < std::ssize(found.rows); ++row) {
      int64_t at = repeats ? 0 : row;
      int64_t rest = row;
      for (int back = 1; repeats && back <= dims.size(); ++back) {
        const int64_t length = found.dims[found.dims.size() - back];
        if (dims[dims.size() - back] != 1) at += rest % length * own.axes[dims.size() - back].stride;
        rest /= length;
      }
      found.rows[row] = found.rows[row] * size + FromFront(positions[at], size);
    }
  }
};

class IndexGet final : public ByIndices {
 public:
  IndexGet(Binder& binder, bool masked)
      : ByIndices(binder, "X", masked ? "Mask" : "Indices", masked ? kOne : kMany),
        out_(Out(masked ? "Y" : "Out")),
        only_last_(!masked && Attr("only_last", false)) {}

  void Infer(Context& c) const override {
    const Found found = Find(c);
    Tensor& out = Produce(c, out_, c[x_].type(), found.dims);
    if (!c.building()) Take(c, AsTable(c[x_], found.depth), only_last_ ? OnlyLast(found.rows) : found.rows, out);
  }

  void Gradient(Backward& b) const override { b.Set(x_, PutBack(b, b.Zeros(b[x_]), b.Grad(out_), !only_last_)); }

 private:
  Output out_;
  bool only_last_;
};

class IndexPut final : public ByIndices {
 public:
  explicit IndexPut(Binder& binder) : ByIndices(binder, "x", "indices") {}

  void Infer(Context& c) const override {
    c.CheckSameType(x_, value_);
    if (c.building()) CheckFits(c, Find(c));
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    const Found found = Find(c);
    CheckFits(c, found);
    Temporary values(c, c[x_].type(), found.dims);
    c.Apply(copy_, {{&c[value_], found.dims.size() - c[value_].dims().size()}}, {&values});
    CopyUnlessSame(c, c[x_], c[out_]);
    Tensor table = AsTable(c[out_], found.depth);
    Put(c, values, found.rows, add_, table);
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, add_ ? b.Grad(out_) : PutBack(b, b.Grad(out_), b.Zeros(b[value_]), false));
    const Ref taken = b.Call("index_get", {{"X", b.Grad(out_)}, {"Indices", b.All(indices_)}}, {{"only_last", !add_}});
    b.Set(value_, b.SumTo(taken, b[value_]));
  }

 private:
  void CheckFits(const Context& c, const Found& found) const {
    const DDim& value = c[value_].dims();
    for (int axis = 0, place = found.dims.size() - value.size(); axis < value.size(); ++axis, ++place) {
      OARLOCK_CHECK(value[axis] == 1 || (place >= 0 && Agree(value[axis], found.dims[place])), "a value of the shape ",
                    value, " does not fit a part of the shape ", found.dims);
    }
  }

  Input value_ = In("value");
  Output out_ = InPlace("out", x_);
  bool add_ = Attr("accumulate", false);
  Expression copy_ = Term::Input(0);
};

// Each element of Index is a position on one axis of Input; its own coordinates count on the others.
class AlongAxis : public ByRows {
 public:
  using ByRows::ByRows;

 protected:
  void CheckIndex(const Context& c) const {
    const DDim& dims = c[x_].dims();
    c.CheckRank(index_, dims.size());
    for (int axis = 0; axis < dims.size(); ++axis) {
      OARLOCK_CHECK(axis == CheckedAxis(axis_, dims.size()) || dims[axis] < 0 || c[index_].dims()[axis] <= dims[axis],
                    "Index is larger than Input on axis ", axis);
    }
  }

  Rows Offsets(const Context& c) const {
    const Walk whole = Walk::Over(c[x_].dims());
    const DDim& dims = c[index_].dims();
    const int along = dims.size() > 0 ? CheckedAxis(axis_, dims.size()) : 0;
    Rows offsets = c.Integers(index_);
    int64_t coordinates[DDim::kMaxRank] = {};
    int64_t base = 0;
    for (int64_t& offset : offsets) {
      offset = base + FromFront(offset, dims.size() > 0 ? whole.axes[along].size : 1) * whole.axes[along].stride;
      for (int axis = dims.size() - 1; axis >= 0; --axis) {
        const int64_t stride = axis == along ? 0 : whole.axes[axis].stride;
        base += stride;
        if (++coordinates[axis] < dims[axis]) break;
        base -= stride * std::exchange(coordinates[axis], 0);
      }
    }
    return offsets;
  }

  Ref PutBack(Backward& b, Ref into, Ref value, const char* reduce, bool include_self = true) const {
    return b.Call("put_along_axis", {{"Input", into}, {"Index", b[index_]}, {"Value", value}},
                  {{"Axis", axis_}, {"Reduce", reduce}, {"Include_self", include_self}}, "Result");
  }

  Input x_ = In("Input");
  Input index_ = In("Index", kIndices);
  int axis_ = Attr("Axis", 0);
};

class TakeAlong final : public AlongAxis {
 public:
  using AlongAxis::AlongAxis;

  void Infer(Context& c) const override {
    CheckIndex(c);
    c.Shape(out_, c[x_].type(), c[index_].dims());
  }

  void Compute(Context& c) const override {
    Take(c, Reshaped(c[x_], {c[x_].numel()}), only_last_ ? OnlyLast(Offsets(c)) : Offsets(c), c[out_]);
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, PutBack(b, b.Zeros(b[x_]), b.Grad(out_), only_last_ ? "assign" : "add"));
  }

 private:
  Output out_ = Out("Result");
  bool only_last_ = Optional<bool>("only_last");
};

class PutAlong final : public AlongAxis {
 public:
  using AlongAxis::AlongAxis;

  void Infer(Context& c) const override {
    CheckIndex(c);
    c.CheckSameType(x_, value_);
    c.CheckShape(value_, c[index_].dims());
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    const Rows offsets = Offsets(c);
    if (rule_ != kAssign && !(rule_ == kAdd && with_self_)) {
      return InWidestType(c[x_].type(), [&]<typename T>(T) { Combine<T>(c, offsets); });
    }
    CopyUnlessSame(c, c[x_], c[out_]);
    Tensor table = Reshaped(c[out_], {c[out_].numel()});
    Put(c, c[value_], offsets, rule_ == kAdd, table);
  }

  void Gradient(Backward& b) const override {
    const Term first = Term::Input(0);
    const Term second = Term::Input(1);
    const auto take = [&](Ref from) {
      return b.Call("take_along_axis", {{"Input", from}, {"Index", b[index_]}},
                    {{"Axis", axis_}, {"only_last", rule_ == kAssign}}, "Result");
    };
    const auto ones = [&](Input like) { return b.Call("fill_any_like", {{"X", b[like]}}, {{"value", 1.0F}}); };
    const auto times = [&](Ref a, Ref c) { return b.Formula(first * second, {a, c}); };
    Ref own = b.Grad(out_);
    Ref taken = take(own);
    if (rule_ == kMul || rule_ == kMultiply) {
      taken = b.Formula(first / second, {take(times(own, b[out_])), b[value_]});
      own = PutBack(b, own, b[value_], "mul");
    } else if (rule_ != kAssign && rule_ != kAdd) {
      // Those that count towards a result share its gradient.
      const Ref own_counts = rule_ == kMean ? ones(x_) : b.Formula(Equal(first, second), {b[x_], b[out_]});
      const Ref counts = rule_ == kMean ? ones(value_) : b.Formula(Equal(first, second), {b[value_], take(b[out_])});
      const Ref share = b.Formula(first / second, {own, PutBack(b, own_counts, counts, "add", with_self_)});
      own = times(own_counts, share);
      taken = times(counts, take(share));
    }
    b.Set(x_, rule_ == kAssign || !with_self_ ? PutBack(b, own, b.Zeros(b[value_]), "assign") : own);
    b.Set(value_, taken);
  }

 private:
  enum Rule : uint8_t { kAssign, kAdd, kMul, kMultiply, kMean, kMax, kMin };

  template <typename T>
  void Combine(const Context& c, const Rows& offsets) const {
    std::vector<T> results = HostElements<T>(c, c[x_]);
    const std::vector<T> values = HostElements<T>(c, c[value_]);
    Rows counts(results.size(), with_self_ ? 1 : 0);
    const Code code =
        std::array{Code::kAdd, Code::kAdd, Code::kMultiply, Code::kMultiply, Code::kAdd, Code::kMax, Code::kMin}[rule_];
    for (size_t i = 0; i < values.size(); ++i) {
      T& result = results[offsets[i]];
      result = counts[offsets[i]]++ == 0 ? values[i] : Evaluate<T>(code, result, values[i]);
    }
    for (size_t i = 0; rule_ == kMean && i < results.size(); ++i) results[i] /= std::max<int64_t>(counts[i], 1);
    UploadElements(c, results, c[out_]);
  }

  Input value_ = In("Value");
  Output out_ = InPlace("Result", x_);
  int rule_ = Choice("Reduce", "assign", {"assign", "add", "mul", "multiply", "mean", "amax", "amin"});
  bool with_self_ = Attr("Include_self", true);
};

// Each slice along an axis as often as a number or a vector says.
class Repeating : public Op {
 public:
  Repeating(Binder& binder, bool reads) : Op(binder), x_(reads ? In("X") : ShapeIn("X")) {}

 protected:
  Lines LinesOfX(const Context& c) const { return Lines::Along(c[x_].dims(), CheckedAxis(axis_, c[x_].dims().size())); }

  // One number for each slice, or one for all.
  Rows Repeats(const Context& c) const {
    const int64_t length = LinesOfX(c).length;
    Rows times = times_ ? c.Integers(times_) : Rows{count_};
    OARLOCK_CHECK(times.size() == 1 || std::ssize(times) == length, "there are ", times.size(), " repeats for ", length,
                  " slices");
    for (const int64_t each : times) {
      OARLOCK_CHECK(each >= 0 && std::in_range<int32_t>(each), "a slice cannot repeat ", each, " times");
    }
    return times;
  }

  // As long as the result's axis, so it is made only for a result that exists and has elements.
  Rows Sources(const Context& c) const {
    const Rows times = Repeats(c);
    Rows sources;
    for (int64_t i = 0, length = c[x_].numel() > 0 ? LinesOfX(c).length : 0; i < length; ++i) {
      sources.insert(sources.end(), times[times.size() == 1 ? 0 : i], i);
    }
    return sources;
  }

  DDim RepeatedDims(const Context& c) const {
    DDim dims = c[x_].dims();
    int64_t& size = dims[CheckedAxis(axis_, dims.size())];
    if (c.building()) {
      size = times_ ? kUnknown : Times(size, count_);
    } else {
      const Rows times = Repeats(c);
      size = times.size() == 1 ? Times(size, times[0]) : std::reduce(times.begin(), times.end());
    }
    return dims;
  }

  Input x_;
  Input times_ = In("RepeatsTensor", kIndices, kOptional);
  int count_ = Attr("Repeats", 0);
  int axis_ = Attr("dim", 0);
};

class RepeatEach final : public Repeating {
 public:
  explicit RepeatEach(Binder& binder) : Repeating(binder, true) {}
  void Infer(Context& c) const override { c.Shape(out_, c[x_].type(), RepeatedDims(c)); }

  void Compute(Context& c) const override {
    const Temporary sources(c, Sources(c));
    c.device().Run(GatherAlong{&c[x_], LinesOfX(c), {&sources, sources.numel(), true}, &c[out_]});
  }

 private:
  Output out_ = Out("Out");
};

class RepeatEachGradient final : public Repeating {
 public:
  explicit RepeatEachGradient(Binder& binder) : Repeating(binder, false) {}

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, RepeatedDims(c));
    c.ShapeLike(out_, c[x_]).set_type(c[upstream_].type());
  }

  void Compute(Context& c) const override {
    const Temporary sources(c, Sources(c));
    c.device().Fill(c[out_], 0);
    c.device().Run(AddAlong{&c[upstream_], LinesOfX(c), {&sources, sources.numel(), true}, &c[out_]});
  }

  void Gradient(Backward& b) const override { b.Set(upstream_, CallForward(b, b.Grad(out_), b.attrs())); }

 private:
  Input upstream_ = In("Out@GRAD", kFloats);
  Output out_ = Out("X@GRAD");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<IndexGet>("masked_select", "The elements of X where Mask holds.", true);
  Register<IndexGet>("index_get", "What index_put would write to; zeros for what it would overwrite, if asked.", false);
  Register<IndexPut>("index_put", "x with a value put, or added, where indices and masks say.");
  Register<TakeAlong>("take_along_axis", "For each element of Index, that of Input at this position on an axis.");
  Register<PutAlong>("put_along_axis", "Input with values put, or combined, where take_along_axis would read.");
  Register<RepeatEach>("repeat_interleave", "Repeats each slice along an axis in its place.");
  Register<RepeatEachGradient>("repeat_interleave_grad", "Adds up the gradients of each slice's repeats.");
}

}  // namespace oarlock
