// Ops that move the rows of sequences without changing them, and the mask of a padded batch.
#include <numeric>

#include "paddle/ops/common/ragged.h"

namespace oarlock {
namespace {

// Copies runs of rows out of a tensor, or back into it, which is the gradient of that.
class RowMover {
 public:
  // `packed` has the runs one after another.
  RowMover(const Context& c, const Tensor& packed, bool back)
      : copier_(c.device()), place_(BytesOf(packed)), row_bytes_(RowBytes(packed)), back_(back) {}

  void Move(const Tensor& spread, const Span& run) {
    char* other = BytesOf(spread) + run.first * row_bytes_;
    copier_.Add({back_ ? place_ : other, back_ ? other : place_, run.length * row_bytes_});
    place_ += run.length * row_bytes_;
  }

  void MoveAll(const Tensor& spread, const std::vector<Span>& runs) {
    for (const Span& run : runs) Move(spread, run);
    Finish();
  }

  void Finish() { copier_.Flush(); }

 private:
  Copier copier_;
  char* place_;
  int64_t row_bytes_;
  bool back_;
};

// An op that takes one run of rows from each sequence. A Rule gives the runs, and the output's shape and outer levels.
template <typename Rule>
class TakeRuns final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    Tensor& out = c[out_] = rule_.Model(c, x_);
    SetSequences(c, c.building() ? std::vector<int64_t>() : Lengths(rule_.Runs(c, x_)), out);
  }
  void Compute(Context& c) const override { RowMover(c, c[out_], false).MoveAll(c[x_], rule_.Runs(c, x_)); }

 private:
  Input x_ = In("X");
  Rule rule_{*this};
  Output out_ = Out("Out");
};

template <typename Rule>
class TakeRunsGradient final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    Tensor taken = rule_.Model(c, x_);
    SetSequences(c, c.building() ? std::vector<int64_t>() : Lengths(rule_.Runs(c, x_)), taken);
    c.CheckShape(upstream_, taken.dims());
    c.ShapeLike(out_, c[x_]).set_type(c[upstream_].type());
  }

  void Compute(Context& c) const override {
    c.device().Fill(c[out_], 0);
    RowMover(c, c[upstream_], true).MoveAll(c[out_], rule_.Runs(c, x_));
  }

 private:
  Input x_ = ShapeIn("X");
  Rule rule_{*this};
  Input upstream_ = In("Out@GRAD");
  Output out_ = Out("X@GRAD");
};

class Unpadding {
 public:
  explicit Unpadding(Op& op) : length_(op.In("Length", kIndices)) {}

  Tensor Model(const Context& c, Input x) const {
    CountSequences(c, x, length_);
    const DDim& padded = c[x].dims();
    DDim dims{kUnknown};
    for (int axis = 2; axis < padded.size(); ++axis) dims.push_back(padded[axis]);
    if (padded.size() == 2) dims.push_back(1);
    Tensor model;
    model.Resize(dims).set_type(c[x].type());
    return model;
  }

  std::vector<Span> Runs(const Context& c, Input x) const { return Spans(c, x, length_); }

 private:
  Input length_;
};

class Slicing {
 public:
  explicit Slicing(Op& op) : offset_(op.In("Offset", kIndices)), length_(op.In("Length", kIndices)) {}

  Tensor Model(const Context& c, Input x) const {
    c.CheckRankAtLeast(x, 1);
    const int64_t count = CountSequences(c, x);
    OARLOCK_CHECK(Agree(Extent(c[offset_].dims()), count) && Agree(Extent(c[length_].dims()), count),
                  "there must be one offset and one length for each of the ", count, " sequences");
    Tensor model = c[x];
    model.Release();
    return model;
  }

  std::vector<Span> Runs(const Context& c, Input x) const {
    std::vector<Span> runs = Spans(c, x);
    const std::vector<int64_t> offsets = c.Integers(offset_);
    const std::vector<int64_t> lengths = c.Integers(length_);
    for (size_t i = 0; i < runs.size(); ++i) {
      OARLOCK_CHECK(offsets[i] >= 0 && lengths[i] >= 0 && lengths[i] <= runs[i].length - offsets[i], "sequence ", i,
                    " has ", runs[i].length, " rows, so it has no ", lengths[i], " from the offset ", offsets[i]);
      runs[i] = {runs[i].first + offsets[i], lengths[i]};
    }
    return runs;
  }

 private:
  Input offset_;
  Input length_;
};

// The length of each sequence of the parts once they are joined; nothing while building.
std::vector<int64_t> JoinedLengths(const Context& c, Input parts) {
  c.CheckRankAtLeast(parts, 1);
  const int64_t count = CountSequences(c, parts);
  std::vector<int64_t> lengths(std::max<int64_t>(count, 0));
  for (int part = 0; part < parts.count; ++part) {
    c.CheckSameType(parts, parts[part]);
    c.CheckShape(parts[part], WithRows(c[parts].dims(), kUnknown));
    if (c.building()) continue;
    const Segments own = Segments::Of(c.Sequences(parts[part]));
    OARLOCK_CHECK(own.count == count, "the parts have ", count, " and ", own.count, " sequences");
    for (int64_t i = 0; i < count; ++i) lengths[i] += own.Length(i);
  }
  return lengths;
}

// Copies the sequences of `parts`, which have the LoDs of `x`, to their places in `whole`, or back.
template <typename Side>
void Interleave(const Context& c, Input x, Side parts, const Tensor& whole) {
  RowMover mover(c, whole, std::is_same_v<Side, Output>);
  for (int64_t i = 0, count = CountSequences(c, x); i < count; ++i) {
    for (int part = 0; part < x.count; ++part) {
      const Segments own = Segments::Of(c[x[part]].lod().back());
      mover.Move(c[parts[part]], {own.Begin(i), own.Length(i)});
    }
  }
  mover.Finish();
}

class SequenceConcat final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override { SetSequences(c, JoinedLengths(c, x_), c.ShapeLike(out_, c[x_])); }
  void Compute(Context& c) const override { Interleave(c, x_, x_, c[out_]); }

 private:
  Input x_ = In("X", kTensors, kMany);
  Output out_ = Out("Out");
};

class SequenceConcatGradient final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(parts_.count == x_.count, "there must be one gradient for each part");
    Tensor whole = c[x_];
    SetSequences(c, JoinedLengths(c, x_), whole);
    c.CheckShape(upstream_, whole.dims());
    for (int i = 0; i < x_.count; ++i) c.ShapeLike(parts_[i], c[x_[i]]).set_type(c[upstream_].type());
  }
  void Compute(Context& c) const override { Interleave(c, x_, parts_, c[upstream_]); }

 private:
  Input x_ = ShapeIn("X", kMany);
  Input upstream_ = In("Out@GRAD");
  Output parts_ = Out("X@GRAD", kMany);
};

class SequencePad final : public Op {
 public:
  explicit SequencePad(Binder& binder) : Op(binder) {
    OARLOCK_CHECK(steps_ >= -1, "padded_length must be a length or -1, not ", steps_);
  }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const Tensor& x = c[x_];
    DDim dims{CountSequences(c, x_), c.building() ? steps_ : Steps(c)};
    DDim row;
    for (int axis = 1; axis < x.dims().size(); ++axis) row.push_back(x.dims()[axis]);
    for (const int64_t size : row) dims.push_back(size);
    OARLOCK_CHECK(Agree(Extent(c[value_].dims()), 1) || Agree(c[value_].dims(), row),
                  "PadValue must be one element or have the shape ", row);
    KeepOuterLevels(x, c.Shape(out_, x.type(), dims));
    c.Shape(length_, DType::INT64, {dims[0]});
  }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    Tensor& out = c[out_];
    std::vector<Span> runs = Spans(c, x_);
    if (Tensor* length = c.IfWanted(length_)) UploadElements(c, Lengths(runs), *length);
    if (out.numel() == 0) return;

    Temporary row(c, x.type(), {Extent(x.dims(), 1)});
    const Tensor value = Reshaped(c[value_], {c[value_].numel()});
    c.Apply(copy_, {{&value}}, {&row});
    const int64_t steps = out.dims()[1];
    const int64_t bytes = RowBytes(x);
    Copier copier(c.device());
    for (int64_t i = 0; i < std::ssize(runs); ++i) {
      runs[i].first = i * steps;
      char* end = BytesOf(out) + (runs[i].first + runs[i].length) * bytes;
      copier.Add({row.raw(), end, bytes, steps - runs[i].length, 0, bytes});
    }
    copier.Flush();
    RowMover(c, x, true).MoveAll(out, runs);
  }

  void Gradient(Backward& b) const override {
    const Ref rows = b.ReshapeLike(b.Call("sequence_unpad", {{"X", b.Grad(out_)}, {"Length", b[length_]}}), b[x_]);
    b.Set(x_, rows);
    if (!b.Wants(value_)) return;
    const Ref inside = b.Call("sequence_pad", {{"X", rows}, {"PadValue", b.Zeros(b[value_])}}, b.attrs());
    b.Set(value_, b.SumTo(b.Formula(Term::Input(1) - Term::Input(0), {inside, b.Grad(out_)}), b[value_]));
  }

 private:
  int64_t Steps(const Context& c) const {
    const Segments sequences = Segments::Of(c.Sequences(x_));
    int64_t longest = 0;
    for (int64_t i = 0; i < sequences.count; ++i) longest = std::max(longest, sequences.Length(i));
    OARLOCK_CHECK(steps_ == -1 || longest <= steps_, "a sequence of ", longest, " rows cannot be padded to ", steps_);
    return steps_ == -1 ? longest : steps_;
  }

  Input x_ = In("X");
  Input value_ = In("PadValue");
  Output out_ = Out("Out");
  Output length_ = Out("Length", kOptional);
  int steps_ = Attr("padded_length", -1);
  Expression copy_ = Term::Input(0);
};

class SequenceReverse final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override { c.ShapeLike(out_, c[x_]); }

  void Compute(Context& c) const override {
    const std::vector<size_t>& offsets = c.Sequences(x_);
    std::vector<int64_t> rows(c[x_].dims()[0]);
    std::iota(rows.begin(), rows.end(), 0);
    for (size_t i = 1; i < offsets.size(); ++i) std::reverse(rows.data() + offsets[i - 1], rows.data() + offsets[i]);
    const Temporary sources(c, rows);
    c.device().Run(Gather{&c[x_], &sources, &c[out_]});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("sequence_reverse", {{"X", b.ReshapeLike(b.Grad(out_), b[x_])}}, {}, "Y"));
  }

 private:
  Input x_ = In("X");
  Output out_ = Out("Y");
};

class SequenceReshape final : public Op {
 public:
  explicit SequenceReshape(Binder& binder) : Op(binder) { Add(kView); }

  void Infer(Context& c) const override {
    OARLOCK_CHECK(width_ > 0, "new_dim must be positive, not ", width_);
    c.CheckRank(x_, 2);
    std::vector<int64_t> lengths = c.building() ? std::vector<int64_t>() : Lengths(Spans(c, x_));
    for (int64_t& length : lengths) {
      const int64_t elements = length * c[x_].dims()[1];
      OARLOCK_CHECK(elements % width_ == 0, "a sequence of ", elements, " elements makes no whole rows of ", width_);
      length = elements / width_;
    }
    SetSequences(c, lengths, (c[out_] = c[x_]).Resize({kUnknown, width_}));
  }

  void Gradient(Backward& b) const override { b.Set(x_, b.ReshapeLike(b.Grad(out_), b[x_])); }

 private:
  Input x_ = In("X");
  Output out_ = Out("Out");
  int width_ = Required<int>("new_dim");
};

class SequenceMask final : public Op {
 public:
  explicit SequenceMask(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    DDim dims = c[lengths_].dims();
    dims.push_back(Steps(c));
    c.Shape(out_, type_, dims);
  }

  void Compute(Context& c) const override {
    Tensor& out = c[out_];
    if (out.numel() == 0) return;
    std::vector<int64_t> steps(out.dims().back());
    std::iota(steps.begin(), steps.end(), 0);
    const Temporary step(c, steps);
    c.Apply(within_, {{&c[lengths_]}, {&step, out.dims().size() - 1}}, {&out});
  }

 private:
  int64_t Steps(const Context& c) const {
    const int64_t given = steps_tensor_ ? c.Integer(steps_tensor_) : steps_;
    if (given >= 0) return given;
    if (c.building()) return kUnknown;
    OARLOCK_CHECK(!steps_tensor_, "MaxLenTensor must not be negative: it is ", given);
    int64_t longest = 0;
    for (const int64_t length : c.Integers(lengths_)) longest = std::max(longest, length);
    return longest;
  }

  Input lengths_ = In("X", kNumbers);
  Input steps_tensor_ = In("MaxLenTensor", kIndices, kOptional);
  Output out_ = Out("Y");
  int steps_ = Attr("maxlen", -1);
  DType type_ = TypeAttr("out_dtype", DType::INT64);
  Expression within_ = Term::Input(1) < Term::Input(0);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<TakeRuns<Unpadding>>("sequence_unpad", "The first Length steps of each sequence of a padded batch.");
  Register<TakeRunsGradient<Unpadding>>("sequence_unpad_grad", "Pads a gradient with zeros to the shape of X.");
  Register<TakeRuns<Slicing>>("sequence_slice", "Length rows of each sequence, from Offset.");
  Register<TakeRunsGradient<Slicing>>("sequence_slice_grad", "Puts the slices' gradients in their places among zeros.");
  Register<SequenceConcat>("sequence_concat", "Joins sequence i of all the parts, for each i.");
  Register<SequenceConcatGradient>("sequence_concat_grad", "Deals a gradient's rows back to the parts.");
  Register<SequencePad>("sequence_pad", "Sequences as a padded [sequences, steps, ...] batch, and their lengths.");
  Register<SequenceReverse>("sequence_reverse", "Each sequence backwards.");
  Register<SequenceReshape>("sequence_reshape", "The same sequences of elements, in rows of new_dim.");
  Register<SequenceMask>("sequence_mask", "On a new last axis, whether each step comes before the length.");
}

}  // namespace oarlock
