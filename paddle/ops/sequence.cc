// Ops that work within each sequence of a batch, or give it other sequences.
#include "paddle/core/lod.h"
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

class SequencePool final : public Op {
 public:
  explicit SequencePool(Binder& binder) : Op(binder) { IgnoreOutputs({"MaxIndex"}); }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const Tensor& x = c[x_];
    Tensor& out =
        c.Shape(out_, x.type(), WithRows(x.dims(), c.building() ? kUnknown : std::ssize(c.Sequences(x_)) - 1));
    if (x.NumLevels() > 1) out.set_lod({x.lod().begin(), x.lod().end() - 1});
  }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    const Segments sequences = Segments::Of(c.Sequences(x_));
    if (pool_ < kFirst) {
      constexpr std::array kKinds{Reduction::kMean, Reduction::kSum, Reduction::kSumOverRoot, Reduction::kMax};
      return c.device().Run(Reduction{kKinds[pool_], &x, sequences, Extent(x.dims(), 1), &c[out_], pad_});
    }
    c.device().Fill(c[out_], pad_);
    const int64_t bytes = RowBytes(x);
    Copier copier(c.device());
    for (int64_t i = 0; i < sequences.count; ++i) {
      const int64_t row = pool_ == kFirst ? sequences.Begin(i) : sequences.Begin(i + 1) - 1;
      if (sequences.Length(i) > 0) copier.Add({BytesOf(x) + row * bytes, BytesOf(c[out_]) + i * bytes, bytes});
    }
    copier.Flush();
  }

 private:
  enum Pool { kAverage, kSum, kSqrt, kMax, kFirst, kLast };

  Input x_ = In("X", kNumbers);
  Output out_ = Out("Out");
  int pool_ = Choice("pooltype", "AVERAGE", {"AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"});
  double pad_ = RealAttr(*this, "pad_value", 0);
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

 private:
  Input x_ = In("X", kReals);
  Output out_ = Out("Out");
};

class SequenceExpand final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const Tensor& x = c[x_];
    OARLOCK_CHECK(x.NumLevels() <= 1, "X can have one level of LoD at most");
    Tensor& out = c.ShapeLike(out_, x).Resize(WithRows(x.dims(), kUnknown));
    if (c.building()) return;
    const Segments repeats = Repeats(c);
    const Segments entries = Entries(x);
    OARLOCK_CHECK(entries.count == repeats.count, "X has ", entries.count, x.NumLevels() > 0 ? " sequences" : " rows",
                  " but that level of Y has ", repeats.count, " sequences");
    out.mutable_dims()[0] = repeats.Rows();
    if (x.NumLevels() == 0) return;
    LoD lod = EmptyBatchLoD(1);
    lod[0].reserve(repeats.Rows() + 1);
    for (int64_t i = 0; i < repeats.count; ++i) {
      for (int64_t left = repeats.Length(i); left > 0; --left) lod[0].push_back(lod[0].back() + entries.Length(i));
    }
    out.mutable_dims()[0] = static_cast<int64_t>(lod[0].back());
    out.set_lod(std::move(lod));
  }

  void Compute(Context& c) const override {
    const Segments repeats = Repeats(c);
    const Segments entries = Entries(c[x_]);
    const int64_t row_bytes = RowBytes(c[x_]);
    char* to = BytesOf(c[out_]);
    Copier copier(c.device());
    for (int64_t i = 0; i < repeats.count; ++i) {
      const int64_t bytes = entries.Length(i) * row_bytes;
      copier.Add({BytesOf(c[x_]) + entries.Begin(i) * row_bytes, to, bytes, repeats.Length(i), 0, bytes});
      to += bytes * repeats.Length(i);
    }
    copier.Flush();
  }

 private:
  static Segments Entries(const Tensor& x) {
    return x.NumLevels() > 0 ? Segments::Of(x.lod()[0]) : Segments::Even(x.dims()[0], 1);
  }

  Segments Repeats(const Context& c) const {
    if (level_ == -1) return Segments::Of(c.Sequences(y_));
    const LoD& lod = c[y_].lod();
    OARLOCK_CHECK(level_ >= 0 && level_ < std::ssize(lod), "ref_level is ", level_, " but Y has ", lod.size(),
                  " LoD levels");
    return Segments::Of(lod[level_]);
  }

  Input x_ = In("X");
  Input y_ = ShapeIn("Y");
  Output out_ = Out("Out");
  int level_ = Attr("ref_level", -1);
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
  Register<SequenceSoftmax>("sequence_softmax", "Softmax within each sequence.");
  Register<SequenceExpand>("sequence_expand", "Repeats each entry of X as often as its sequence in Y is long.");
  Register<LoDReset>("lod_reset", "X with another LoD, or with one more level.");
}

}  // namespace oarlock
