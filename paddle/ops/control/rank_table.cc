// Turning a batch of sequences into steps and back. Step t holds entry t of each sequence that long, longest first.
#include "paddle/ops/control/assembly.h"

namespace oarlock {
namespace {

class MakeRankTable final : public Op {
 public:
  explicit MakeRankTable(Binder& binder) : Op(binder) { Add(kView); }

  void Infer(Context& c) const override {
    RankTable& table = *c.Var(out_).GetMutable<RankTable>();
    if (c.building()) return;
    c.Sequences(x_);
    table.Reset(c[x_].lod(), level_);
  }

 private:
  Input x_ = ShapeIn("X");
  Output out_ = Out("Out");
  int level_ = Attr("level", 0);
};

class LongestLength final : public Op {
 public:
  using Op::Op;
  void Infer(Context& c) const override { c.Shape(out_, DType::INT64, {1}); }
  void Compute(Context& c) const override {
    c.device().Fill(c[out_], static_cast<int64_t>(c.Table(table_).MaxLength()));
  }

 private:
  Input table_ = In("RankTable", kRankTables);
  Output out_ = Out("Out");
};

// These make their own outputs, since the sizes are known only once the pieces are.
class Rearrangement : public Op {
 public:
  Rearrangement(Binder& binder, TypeSet types) : Op(binder), x_(In("X", types)) { Add(kView); }

 protected:
  Input x_;
  Input table_ = In("RankTable", kRankTables);
  Output out_ = Out("Out");
};

class ToSteps final : public Rearrangement {
 public:
  explicit ToSteps(Binder& binder) : Rearrangement(binder, kTensors) {}

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const Tensor& x = c[x_];
    TensorArray& steps = c.Array(out_);
    if (c.building()) {
      Tensor& step = steps.emplace_back(Reshaped(x, WithRows(x.dims(), kUnknown)));
      return step.set_lod(LoD(std::max<size_t>(x.NumLevels(), 1) - 1));
    }
    const RankTable& table = c.Table(table_);
    const size_t level = table.level();
    c.Sequences(x_);
    OARLOCK_CHECK(level < x.NumLevels() && x.NumElements(level) == table.items().size(), "X must have the ",
                  table.items().size(), " sequences of the rank table at LoD level ", level);
    const std::vector<size_t>& offsets = x.lod()[level];
    for (const auto& [index, length] : table.items()) {
      OARLOCK_CHECK(offsets[index + 1] - offsets[index] == length, "sequence ", index, " of X has ",
                    offsets[index + 1] - offsets[index], " steps, but the rank table says ", length);
    }
    steps.resize(table.MaxLength());
    Assembly step(x.NumLevels() - level - 1);
    for (size_t t = 0; t < steps.size(); ++t, step.Clear()) {
      for (const auto& [index, length] : table.items()) {
        if (length <= t) break;
        step.Add(x, level + 1, offsets[index] + t, offsets[index] + t + 1);
      }
      step.Finish(c, x, steps[t]);
    }
  }

  void Gradient(Backward& b) const override {
    const Ref like = b[x_];
    b.Set(x_, b.Call("array_to_lod_tensor", {{"X", b.Grad(out_)}, {"RankTable", b[table_]}, {"Like", like}}));
  }
};

class FromSteps final : public Rearrangement {
 public:
  explicit FromSteps(Binder& binder) : Rearrangement(binder, kArrays | kNothing) {}

  void Infer(Context& c) const override {
    if (like_) return InferGradient(c);
    const TensorArray& steps = c.Array(x_);
    const Tensor model = steps.empty() ? EmptyStep() : steps[0];
    OARLOCK_CHECK(model.dims().size() > 0, "the steps must have rows");
    if (c.building())
      return c.Shape(out_, model.type(), WithRows(model.dims(), kUnknown)).set_lod(LoD(model.NumLevels() + 1));

    const RankTable& table = c.Table(table_);
    OARLOCK_CHECK(steps.size() >= table.MaxLength(), "the array has ", steps.size(), " steps, not ", table.MaxLength());
    for (size_t t = 0; t < table.MaxLength(); ++t) {
      const Tensor& step = steps[t];
      OARLOCK_CHECK(
          step.IsInitialized() && step.type() == model.type() && step.NumLevels() == model.NumLevels() &&
              WithRows(step.dims(), 0) == WithRows(model.dims(), 0) && BatchSize(step) >= table.CountLongerThan(t),
          "step ", t, " is ", step, ", which does not hold ", table.CountLongerThan(t), " entries like ", model);
    }
    Assembly whole(model.NumLevels());
    std::vector<size_t> offsets{0};
    for (const size_t rank : Ranks(table)) {
      const size_t length = table.items()[rank].length;
      for (size_t t = 0; t < length; ++t) whole.Add(steps[t], 0, rank, rank + 1);
      offsets.push_back(offsets.back() + length);
    }
    whole.lod().insert(whole.lod().begin(), std::move(offsets));
    whole.lod().insert(whole.lod().begin(), table.coarse_lod().begin(), table.coarse_lod().end());
    whole.Finish(c, model, c[out_]);
  }

  void Gradient(Backward& b) const override {
    const Ref whole = b.ReshapeLike(b.Grad(out_), b[out_]);
    b.Set(x_, b.Call("lod_tensor_to_array", {{"X", whole}, {"RankTable", b[table_]}}));
  }

 private:
  // The place of each sequence in the table.
  static std::vector<size_t> Ranks(const RankTable& table) {
    std::vector<size_t> ranks(table.items().size());
    for (size_t rank = 0; rank < ranks.size(); ++rank) ranks[table.items()[rank].index] = rank;
    return ranks;
  }

  // Without any step, only the declaration tells what a row is like.
  Tensor EmptyStep() const {
    Tensor step = declared_.IsType<Tensor>() ? declared_.Get<Tensor>() : Tensor();
    for (int axis = 0; axis < step.dims().size(); ++axis)
      step.mutable_dims()[axis] = std::max<int64_t>(step.dims()[axis], 0);
    step.set_lod(EmptyBatchLoD(std::max<size_t>(step.NumLevels(), 1) - 1));
    return step.dims().size() > 0 ? step : step.Resize({0});
  }

  // Steps that are missing count as zeros, and Like tells which rows belong to each.
  void InferGradient(Context& c) const {
    const Tensor& like = c[like_];
    Tensor& out = c.ShapeLike(out_, like);
    if (c.building()) return;
    const RankTable& table = c.Table(table_);
    const size_t level = table.level();
    OARLOCK_CHECK(level < like.NumLevels() && like.NumElements(level) == table.items().size(),
                  "Like does not fit the table");
    c.Allocate(out);
    c.device().Fill(out, 0);
    const TensorArray& steps = c.Array(x_);
    const std::vector<size_t>& offsets = like.lod()[level];
    const int64_t row_bytes = RowBytes(out);
    Copier copier(c.device());
    for (size_t t = 0; t < steps.size(); ++t) {
      size_t done = 0;
      LoD unused = EmptyBatchLoD(like.NumLevels());
      for (const RankTable::TableItem& item : table.items()) {
        const size_t entry = offsets[item.index] + t;
        if (!steps[t].IsInitialized() || entry >= offsets[item.index + 1]) break;
        const RowRange rows = TakeSequences(like.lod(), level + 1, entry, entry + 1, unused);
        const size_t bytes = rows.size() * row_bytes;
        OARLOCK_CHECK(done + bytes <= Bytes(steps[t]), "step ", t, " has too few rows");
        copier.Add({BytesOf(steps[t]) + done, BytesOf(out) + rows.begin * row_bytes, static_cast<int64_t>(bytes)});
        done += bytes;
      }
    }
    copier.Flush();
  }

  Input like_ = ShapeIn("Like", kOptional);
  Variable declared_ = Declared(out_);
};

class ReorderByRank final : public Rearrangement {
 public:
  explicit ReorderByRank(Binder& binder) : Rearrangement(binder, kTensors) {}

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const Tensor& x = c[x_];
    if (c.building()) return void(c.ShapeLike(out_, x));
    const auto& items = c.Table(table_).items();
    OARLOCK_CHECK(BatchSize(x) == items.size(), "X has ", BatchSize(x), " entries but the rank table has ",
                  items.size());
    std::vector<size_t> order(items.size());
    for (size_t rank = 0; rank < items.size(); ++rank) {
      inverse_ ? order[items[rank].index] = rank : order[rank] = items[rank].index;
    }
    Assembly out(x.NumLevels());
    for (const size_t entry : order) out.Add(x, 0, entry, entry + 1);
    out.Finish(c, x, c[out_]);
  }

  void Gradient(Backward& b) const override {
    const Ref ranked = b.ReshapeLike(b.Grad(out_), b[out_]);
    b.Set(x_, b.Call(type(), {{"X", ranked}, {"RankTable", b[table_]}}, {{"inverse", !inverse_}}));
  }

 private:
  bool inverse_ = Optional<bool>("inverse");
};

class ShrinkMemory final : public Rearrangement {
 public:
  explicit ShrinkMemory(Binder& binder) : Rearrangement(binder, kTensors) {}

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const Tensor& x = c[x_];
    Tensor& out = c[out_] = x;
    if (c.building()) return void(out.mutable_dims()[0] = kUnknown);
    const size_t count = c.Table(table_).CountLongerThan(c.Integer(step_));
    OARLOCK_CHECK(count <= BatchSize(x), "X has ", BatchSize(x), " entries but ", count,
                  " sequences are still running");
    if (count == BatchSize(x)) return;
    LoD lod = EmptyBatchLoD(x.NumLevels());
    out.mutable_dims()[0] = static_cast<int64_t>(TakeSequences(x.lod(), 0, 0, count, lod).size());
    out.set_lod(std::move(lod));
  }

 private:
  Input step_ = In("I", kIndices);
};

class ShrinkMemoryGradient final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckSameType(x_, upstream_);
    OARLOCK_CHECK(c.building() || c[upstream_].numel() <= c[x_].numel(), "the gradient is larger than X");
    if (c[upstream_].dims() == c[x_].dims()) c.Alias(out_, c[upstream_]);
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    c.device().Fill(c[out_], 0);
    Copier copier(c.device());
    copier.Add({c[upstream_].raw(), c[out_].raw(), static_cast<int64_t>(Bytes(c[upstream_]))});
    copier.Flush();
  }

 private:
  Input x_ = ShapeIn("X");
  Input upstream_ = In("Out@GRAD", kFloats);
  Output out_ = Out("X@GRAD");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<MakeRankTable>("lod_rank_table", "The sequences of one LoD level, longest first.");
  Register<LongestLength>("max_sequence_len", "The length of a rank table's longest sequence.");
  Register<ToSteps>("lod_tensor_to_array", "A batch of sequences as an array of steps.");
  Register<FromSteps>("array_to_lod_tensor", "An array of steps as a batch of sequences.");
  Register<ReorderByRank>("reorder_lod_tensor_by_rank", "The entries of X in the order of a rank table.");
  Register<ShrinkMemory>("shrink_rnn_memory", "The entries of X whose sequences reach step I.");
  Register<ShrinkMemoryGradient>("shrink_rnn_memory_grad",
                                 "The gradient, with zeros for the sequences that had ended.");
}

}  // namespace oarlock
