// Ops that reduce each sequence of a batch, repeat it, or give the batch other sequences.
#include "paddle/core/lod.h"
#include "paddle/device/sequence_rows.h"
#include "paddle/ops/common/ragged.h"
#include "paddle/program/rearrangements.h"
#include "paddle/program/summation.h"

namespace oarlock {
namespace {

// Copies row i of `rows` to every row of segment i.
void RepeatRows(const Context& c, const Tensor& rows, const Segments& segments, Tensor& out) {
  const int64_t bytes = RowBytes(out);
  Copier copier(c.device());
  for (int64_t i = 0; i < segments.count; ++i) {
    copier.Add(
        {BytesOf(rows) + i * bytes, BytesOf(out) + segments.Begin(i) * bytes, bytes, segments.Length(i), 0, bytes});
  }
  copier.Flush();
}

// The sum of each sequence's rows.
Ref SumSequences(Backward& b, Ref rows, Ref like) {
  return b.Call("sequence_pool", {{"X", b.ReshapeLike(rows, like)}}, {{"pooltype", std::string("SUM")}});
}

class Pooling : public Op {
 public:
  using Op::Op;

 protected:
  enum Pool { kAverage, kSum, kSqrt, kMax, kFirst, kLast };

  static DDim PooledDims(const Context& c, Input x) {
    c.CheckRankAtLeast(x, 1);
    return WithRows(c[x].dims(), CountSequences(c, x));
  }

  // Copies the first or last row of each sequence to its pooled row, or back.
  void CopyEnds(const Context& c, const Segments& sequences, const Tensor& from, Tensor& to, bool back) const {
    const int64_t bytes = RowBytes(to);
    Copier copier(c.device());
    for (int64_t i = 0; i < sequences.count; ++i) {
      if (sequences.Length(i) == 0) continue;
      const int64_t row = pool_ == kFirst ? sequences.Begin(i) : sequences.Begin(i + 1) - 1;
      copier.Add({BytesOf(from) + (back ? i : row) * bytes, BytesOf(to) + (back ? row : i) * bytes, bytes});
    }
    copier.Flush();
  }

  int pool_ = Choice("pooltype", "AVERAGE", {"AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"});
};

class SequencePool final : public Pooling, public Summation {
 public:
  explicit SequencePool(Binder& binder) : Pooling(binder) { IgnoreOutputs({"MaxIndex"}); }

  void Infer(Context& c) const override { KeepOuterLevels(c[x_], c.Shape(out_, c[x_].type(), PooledDims(c, x_))); }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    const Segments sequences = Segments::Of(c.Sequences(x_));
    if (pool_ < kFirst) {
      constexpr std::array kKinds{Reduction::kMean, Reduction::kSum, Reduction::kSumOverRoot, Reduction::kMax};
      return c.device().Run(Reduction{kKinds[pool_], &x, sequences, Extent(x.dims(), 1), &c[out_], pad_});
    }
    c.device().Fill(c[out_], pad_);
    CopyEnds(c, sequences, x, c[out_], false);
  }

  bool Sums() const override { return pool_ == kSum && pad_ == 0; }
  std::optional<Segments> SummedRows(const Context& c) const override { return Segments::Of(c.Sequences(x_)); }

  void Gradient(Backward& b) const override {
    Backward::Arguments arguments{{"X", b[x_]}, {"Out@GRAD", b.Grad(out_)}};
    if (pool_ == kMax) arguments.emplace_back("Out", b[out_]);
    b.Set(x_, b.Call(pool_ == kMax ? "sequence_max_grad" : "sequence_pool_grad", arguments, b.attrs(), "X@GRAD"));
  }

 private:
  Input x_ = In("X", kNumbers);
  Output out_ = Out("Out");
  double pad_ = RealAttr(*this, "pad_value", 0);
};

class SequencePoolGradient final : public Pooling {
 public:
  explicit SequencePoolGradient(Binder& binder) : Pooling(binder) {
    OARLOCK_CHECK(pool_ != kMax, "the gradient of a maximum is sequence_max_grad");
  }

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, PooledDims(c, x_));
    c.ShapeLike(out_, c[x_]).set_type(c[upstream_].type());
  }

  void Compute(Context& c) const override {
    const Tensor& upstream = c[upstream_];
    const Segments sequences = Segments::Of(c.Sequences(x_));
    if (pool_ == kSum) return RepeatRows(c, upstream, sequences, c[out_]);
    if (pool_ >= kFirst) {
      c.device().Fill(c[out_], 0);
      return CopyEnds(c, sequences, upstream, c[out_], true);
    }
    const Temporary lengths(c, Lengths(Spans(c, x_)));
    Temporary shares(c, upstream.type(), upstream.dims());
    c.Apply(share_, {{&upstream}, {&lengths}}, {&shares});
    RepeatRows(c, shares, sequences, c[out_]);
  }

  void Gradient(Backward& b) const override {
    Backward::Attrs attrs = b.attrs();
    attrs["pad_value"] = 0.F;
    b.Set(upstream_, b.Call("sequence_pool", {{"X", b.ReshapeLike(b.Grad(out_), b[x_])}}, attrs));
  }

 private:
  Input x_ = ShapeIn("X");
  Input upstream_ = In("Out@GRAD", kFloats);
  Output out_ = Out("X@GRAD");
  Expression share_ = Term::Input(0) / (pool_ == kSqrt ? Sqrt(Term::Input(1)) : Term::Input(1));
};

class SequenceMaxGradient final : public Pooling {
 public:
  using Pooling::Pooling;

  void Infer(Context& c) const override {
    for (const Input pooled : {maxima_, upstream_}) {
      c.CheckSameType(x_, pooled);
      c.CheckShape(pooled, PooledDims(c, x_));
    }
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    c.device().Run(RouteToMaxima{&c[x_], Segments::Of(c.Sequences(x_)), &c[maxima_], &c[upstream_], &c[out_]});
  }

 private:
  Input x_ = In("X", kReals);
  Input maxima_ = In("Out", kReals);
  Input upstream_ = In("Out@GRAD", kReals);
  Output out_ = Out("X@GRAD");
};

class SequenceSoftmax final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(Agree(Extent(c[x_].dims(), 1), 1), "X must have one element in each row");
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    c.device().Run(Softmax{&c[x_], Segments::Of(c.Sequences(x_)), 1, &c[out_]});
  }

  void Gradient(Backward& b) const override {
    const Term y = Term::Input(1);
    const Term dy = Term::Input(2);
    const Ref sums = SumSequences(b, b.Formula(y * dy, {{}, b[out_], b.Grad(out_)}), b[out_]);
    const Ref total = b.Call("sequence_expand_as", {{"X", sums}, {"Y", b[out_]}});
    b.Set(x_, b.Formula((dy - Term::Input(0)) * y, {total, b[out_], b.Grad(out_)}));
  }

 private:
  Input x_ = In("X", kReals);
  Output out_ = Out("Out");
};

// The entries of X, which are its sequences or else its rows, and how often each repeats.
class Expansion : public Op {
 public:
  using Op::Op;

 protected:
  static Segments Entries(const Context& c, Input x) {
    return c[x].NumLevels() > 0 ? Segments::Of(c.Sequences(x)) : Segments::Even(c[x].dims()[0], 1);
  }

  Segments Repeats(const Context& c) const {
    const LoD& lod = c[y_].lod();
    if (level_ == -1) return Segments::Of(lod.empty() ? c.Sequences(y_) : lod.back());
    OARLOCK_CHECK(level_ >= 0 && level_ < std::ssize(lod), "ref_level is ", level_, " but Y has ", lod.size(),
                  " LoD levels");
    return Segments::Of(lod[level_]);
  }

  DDim ExpandedDims(const Context& c, Input x) const {
    c.CheckRankAtLeast(x, 1);
    OARLOCK_CHECK(c[x].NumLevels() <= 1, "X can have one level of LoD at most");
    if (c.building()) return WithRows(c[x].dims(), kUnknown);
    const Segments repeats = Repeats(c);
    const Segments entries = Entries(c, x);
    OARLOCK_CHECK(entries.count == repeats.count, "X has ", entries.count,
                  c[x].NumLevels() > 0 ? " sequences" : " rows", " but that level of Y has ", repeats.count,
                  " sequences");
    int64_t rows = 0;
    for (int64_t i = 0; i < repeats.count; ++i) rows += repeats.Length(i) * entries.Length(i);
    return WithRows(c[x].dims(), rows);
  }

 private:
  Input y_ = ShapeIn("Y");
  int level_ = Attr("ref_level", -1);
};

class SequenceExpand final : public Expansion, public Repetition {
 public:
  using Expansion::Expansion;

  void Infer(Context& c) const override {
    Tensor& out = c.ShapeLike(out_, c[x_]).Resize(ExpandedDims(c, x_));
    if (c.building() || out.NumLevels() == 0) return;
    const Segments repeats = Repeats(c);
    const Segments entries = Entries(c, x_);
    LoD lod = EmptyBatchLoD(1);
    lod[0].reserve(repeats.Rows() + 1);
    for (int64_t i = 0; i < repeats.count; ++i) {
      for (int64_t left = repeats.Length(i); left > 0; --left) lod[0].push_back(lod[0].back() + entries.Length(i));
    }
    out.set_lod(std::move(lod));
  }

  void Compute(Context& c) const override { Repeat(c, c[x_], c[out_]); }

  Input Source() const override { return x_; }
  void Repeat(const Context& c, const Tensor& rows, Tensor& out) const override {
    const Segments repeats = Repeats(c);
    const Segments entries = Entries(c, x_);
    const int64_t row_bytes = RowBytes(rows);
    char* to = BytesOf(out);
    Copier copier(c.device());
    for (int64_t i = 0; i < repeats.count; ++i) {
      const int64_t bytes = entries.Length(i) * row_bytes;
      copier.Add({BytesOf(rows) + entries.Begin(i) * row_bytes, to, bytes, repeats.Length(i), 0, bytes});
      to += bytes * repeats.Length(i);
    }
    copier.Flush();
  }

 private:
  Input x_ = In("X");
  Output out_ = Out("Out");
};

class SequenceExpandGradient final : public Expansion {
 public:
  using Expansion::Expansion;

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, ExpandedDims(c, x_));
    c.ShapeLike(out_, c[x_]).set_type(c[upstream_].type());
  }

  void Compute(Context& c) const override {
    const Segments repeats = Repeats(c);
    if (c[x_].NumLevels() == 0) {
      return c.device().Run(Reduction{Reduction::kSum, &c[upstream_], repeats, Extent(c[x_].dims(), 1), &c[out_]});
    }
    const Segments entries = Entries(c, x_);
    std::vector<int64_t> sources;
    sources.reserve(c[upstream_].dims()[0]);
    for (int64_t i = 0; i < repeats.count; ++i) {
      for (int64_t left = repeats.Length(i); left > 0; --left) {
        for (int64_t row = entries.Begin(i); row < entries.Begin(i + 1); ++row) sources.push_back(row);
      }
    }
    const Temporary indices(c, sources);
    c.device().Fill(c[out_], 0);
    c.device().Run(ScatterAdd{&c[upstream_], &indices, &c[out_]});
  }

 private:
  Input x_ = ShapeIn("X");
  Input upstream_ = In("Out@GRAD", kFloats);
  Output out_ = Out("X@GRAD");
};

class SequenceExpandAs final : public Op, public Repetition {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const int64_t count = CountSequences(c, y_);
    OARLOCK_CHECK(Agree(c[x_].dims()[0], count), "X has ", c[x_].dims()[0], " rows but Y has ", count, " sequences");
    const int64_t rows = c.building() ? kUnknown : Segments::Of(c.Sequences(y_)).Rows();
    c.Shape(out_, c[x_].type(), WithRows(c[x_].dims(), rows)).ShareLoDWith(c[y_]);
  }

  void Compute(Context& c) const override { Repeat(c, c[x_], c[out_]); }

  Input Source() const override { return x_; }
  void Repeat(const Context& c, const Tensor& rows, Tensor& out) const override {
    RepeatRows(c, rows, Segments::Of(c.Sequences(y_)), out);
  }

  void Gradient(Backward& b) const override { b.Set(x_, b.ReshapeLike(SumSequences(b, b.Grad(out_), b[out_]), b[x_])); }

 private:
  Input x_ = In("X");
  Input y_ = ShapeIn("Y");
  Output out_ = Out("Out");
};

// Sequence i of Ids names columns in row i of a matrix.
class Scattering : public Op {
 public:
  using Op::Op;

 protected:
  void CheckFit(const Context& c, Input matrix, Input updates) const {
    c.CheckRank(matrix, 2);
    c.CheckSameType(matrix, updates);
    const int64_t count = CountSequences(c, ids_);
    OARLOCK_CHECK(Agree(c[matrix].dims()[0], count), "there are ", c[matrix].dims()[0], " rows but Ids has ", count,
                  " sequences");
    CheckOnePerRow(c, ids_);
    OARLOCK_CHECK(Agree(Extent(c[updates].dims()), Extent(c[ids_].dims())), "there must be one update for each id");
  }

  // The elements that the ids name; -1 for an id that is in no sequence.
  std::vector<int64_t> Positions(const Context& c, int64_t columns) const {
    const std::vector<int64_t> ids = c.Integers(ids_);
    const Segments sequences = Segments::Of(c.Sequences(ids_));
    std::vector<int64_t> positions(ids.size(), -1);
    for (int64_t i = 0; i < sequences.count; ++i) {
      for (int64_t at = sequences.Begin(i); at < sequences.Begin(i + 1); ++at) {
        CheckId("id", ids[at], columns);
        positions[at] = i * columns + ids[at];
      }
    }
    return positions;
  }

  Input ids_ = In("Ids", kIndices);
};

class SequenceScatter final : public Scattering {
 public:
  using Scattering::Scattering;

  void Infer(Context& c) const override {
    CheckFit(c, x_, updates_);
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    const Temporary positions(c, Positions(c, c[x_].dims()[1]));
    Tensor elements = Reshaped(c[out_], {c[out_].numel()});
    c.Apply(copy_, {{&c[x_]}}, {&c[out_]});
    c.device().Run(ScatterAdd{&c[updates_], &positions, &elements, -1});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Grad(out_));
    if (b.Wants(updates_)) b.Delegate();
  }

 private:
  Input x_ = In("X", kReals | kIndices);
  Input updates_ = In("Updates", kReals | kIndices);
  Output out_ = Out("Out");
  Expression copy_ = Term::Input(0);
};

class SequenceScatterGradient final : public Scattering {
 public:
  using Scattering::Scattering;

  void Infer(Context& c) const override {
    CheckFit(c, upstream_, updates_);
    c.ShapeLike(out_, c[updates_]);
  }

  void Compute(Context& c) const override {
    const Temporary positions(c, Positions(c, c[upstream_].dims()[1]));
    const Tensor elements = Reshaped(c[upstream_], {c[upstream_].numel()});
    c.device().Run(Gather{&elements, &positions, &c[out_], -1});
  }

 private:
  Input updates_ = ShapeIn("Updates");
  Input upstream_ = In("Out@GRAD", kReals);
  Output out_ = Out("Updates@GRAD");
};

class LoDReset final : public Op {
 public:
  explicit LoDReset(Binder& binder) : Op(binder) { Add(kView); }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    Tensor& out = c[out_] = c[x_];
    if (y_ && c[y_].NumLevels() > 0 && !append_) {
      out.ShareLoDWith(c[y_]);
    } else {
      LoD lod = append_ ? out.lod() : LoD();
      lod.push_back(c.building() ? std::vector<size_t>() : Offsets(c));
      out.set_lod(std::move(lod));
    }
    const std::string fault = c.building() ? "" : LoDFault(out.lod(), out.dims()[0]);
    OARLOCK_CHECK(fault.empty(), "the new LoD ", out.lod(), " does not fit X: ", fault);
  }

  void Gradient(Backward& b) const override { b.Set(x_, b.ReshapeLike(b.Grad(out_), b[x_])); }

 private:
  std::vector<size_t> Offsets(const Context& c) const {
    if (!y_) return {target_.begin(), target_.end()};
    if (c[y_].NumLevels() > 0) return c[y_].lod().back();
    const std::vector<int64_t> offsets = c.Integers(y_);
    return {offsets.begin(), offsets.end()};
  }

  Input x_ = In("X");
  Input y_ = In("Y", kTensors, kOptional);
  Output out_ = Out("Out");
  std::vector<int> target_ = Attr<std::vector<int>>("target_lod", {});
  bool append_ = Attr("append", false);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<SequencePool>("sequence_pool", "Reduces each sequence to one row.");
  Register<SequencePoolGradient>("sequence_pool_grad", "Spreads each pooled row's gradient over its sequence.");
  Register<SequenceMaxGradient>("sequence_max_grad", "Gives each maximum's gradient to the first row that has it.");
  Register<SequenceSoftmax>("sequence_softmax", "Softmax within each sequence.");
  Register<SequenceExpand>("sequence_expand", "Repeats each entry of X as often as its sequence in Y is long.");
  Register<SequenceExpandGradient>("sequence_expand_grad", "Sums the gradients of each entry's copies.");
  Register<SequenceExpandAs>("sequence_expand_as", "Repeats each row of X to fill its sequence in Y.");
  Register<SequenceScatter>("sequence_scatter", "Adds sequence i of Updates to row i of X, at the columns Ids.");
  Register<SequenceScatterGradient>("sequence_scatter_grad", "The gradient at the elements that Ids name.");
  Register<LoDReset>("lod_reset", "X with another LoD, or with one more level.");
}

}  // namespace oarlock
