// What click-through models do to their features.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <numeric>
#include <unordered_set>

#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/common/selection.h"

namespace oarlock {
namespace {

class Hash final : public Op {
 public:
  explicit Hash(Binder& binder) : Op(binder) {
    OARLOCK_CHECK(count_ > 0 && buckets_ > 0, "num_hash and mod_by must be positive");
  }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 2);
    c.ShapeLike(out_, c[x_]).Resize({c[x_].dims()[0], count_, 1});
  }

  void Compute(Context& c) const override {
    const Tensor& ids = c.device().OnHost(c[x_]);
    const int64_t bytes = RowBytes(ids);
    std::vector<int64_t> hashes(c[out_].numel());
    for (int64_t i = 0; i < std::ssize(hashes); ++i) {
      hashes[i] = static_cast<int64_t>(XXH64(BytesOf(ids) + i / count_ * bytes, bytes, i % count_) % buckets_);
    }
    UploadElements(c, hashes, c[out_]);
  }

 private:
  Input x_ = In("X", kIndices);
  Output out_ = Out("Out");
  int count_ = Attr("num_hash", 1);
  int64_t buckets_ = Attr("mod_by", int64_t{100000});
};

// The first two columns of X count shows and clicks.
class WithCounts : public Op {
 public:
  using Op::Op;

 protected:
  DDim ResultDims(const DDim& dims) const {
    OARLOCK_CHECK(dims.size() == 2 && (dims[1] < 0 || dims[1] >= 2), "X must be a matrix of at least 2 columns");
    return {dims[0], keep_ || dims[1] < 0 ? dims[1] : dims[1] - 2};
  }

  static Walk Columns(const Tensor& matrix, int64_t first, int64_t count) {
    return Narrowed(Walk::Over(matrix.dims()), 1, first, count);
  }

  static void CopyLastColumns(const Context& c, const Tensor& from, Tensor& to, int64_t count) {
    const Walk source = Columns(from, from.dims()[1] - count, count);
    const Walk target = Columns(to, to.dims()[1] - count, count);
    c.device().Run(StridedCopy{&from, &source, &to, &target});
  }

  bool keep_ = Attr("use_cvm", true);
};

class ContinuousValues final : public WithCounts {
 public:
  using WithCounts::WithCounts;
  void Infer(Context& c) const override { c.ShapeLike(out_, c[x_]).Resize(ResultDims(c[x_].dims())); }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    CopyLastColumns(c, x, c[out_], x.dims()[1] - 2);
    if (!keep_) return;
    Temporary shows(c, x.type(), {x.dims()[0]});
    Temporary clicks(c, x.type(), {x.dims()[0]});
    Read(c, x, Columns(x, 0, 1), shows);
    Read(c, x, Columns(x, 1, 1), clicks);
    c.Apply(logarithms_, {{&shows}, {&clicks}}, {&shows, &clicks});
    Write(c, shows, Columns(x, 0, 1), c[out_]);
    Write(c, clicks, Columns(x, 1, 1), c[out_]);
  }

 private:
  Input x_ = In("X", kReals);
  Input counts_ = In("CVM", kReals);
  Output out_ = Out("Y");
  Expression logarithms_{{Log1p(Term::Input(0)), Log1p(Term::Input(1)) - Log1p(Term::Input(0))}};
};

// No derivative: the counts' columns get this batch's counts, for a parameter server to add up.
class ContinuousValuesGradient final : public WithCounts {
 public:
  using WithCounts::WithCounts;

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, ResultDims(c[x_].dims()));
    c.CheckSameType(counts_, upstream_);
    const bool by_sequence = c[x_].NumLevels() > 0;
    c.CheckShape(counts_, {c.building()  ? kUnknown
                           : by_sequence ? std::ssize(c.Sequences(x_)) - 1
                                         : c[x_].dims()[0],
                           2});
    c.ShapeLike(out_, c[x_]).set_type(c[upstream_].type());
  }

  void Compute(Context& c) const override {
    Tensor& out = c[out_];
    CopyLastColumns(c, c[upstream_], out, out.dims()[1] - 2);
    const Segments groups = out.NumLevels() > 0 ? Segments::Of(c.Sequences(x_)) : Segments::Even(out.dims()[0], 1);
    const int64_t bytes = RowBytes(c[counts_]);
    Copier copier(c.device());
    for (int64_t i = 0; i < groups.count; ++i) {
      copier.Add({BytesOf(c[counts_]) + i * bytes, BytesOf(out) + groups.Begin(i) * RowBytes(out), bytes,
                  groups.Length(i), 0, RowBytes(out)});
    }
    copier.Flush();
  }

 private:
  Input x_ = ShapeIn("X");
  Input counts_ = In("CVM", kReals);
  Input upstream_ = In("Y@GRAD", kReals);
  Output out_ = Out("X@GRAD");
};

// An instance is a sequence or a row of Ins, and has a sequence of tags.
class ByTags : public Op {
 public:
  using Op::Op;

 protected:
  struct Kept {
    std::vector<int64_t> rows;
    std::vector<int64_t> map;  // For each instance: its first row in the result, that in Ins, and its length.
    std::vector<size_t> offsets = {0};
  };

  Kept Filter(const Context& c, Input instances) const {
    const Segments groups =
        by_sequence_ ? Segments::Of(c.Sequences(instances)) : Segments::Even(c[instances].dims()[0], 1);
    const Segments lists = Segments::Of(c.Sequences(tags_));
    const std::vector<int64_t> tags = c.Integers(tags_);
    OARLOCK_CHECK(lists.count == groups.count && lists.Rows() == std::ssize(tags), "there are ", groups.count,
                  " instances, and each needs one sequence of single tags");
    const std::vector<int64_t> listed = c.Integers(wanted_);
    const std::unordered_set<int64_t> wanted(listed.begin(), listed.end());
    Kept kept;
    for (int64_t i = 0; i < groups.count; ++i) {
      const auto own = std::span(tags).subspan(lists.Begin(i), lists.Length(i));
      if (std::ranges::none_of(own, [&](int64_t tag) { return wanted.contains(tag); })) continue;
      kept.map.insert(kept.map.end(), {std::ssize(kept.rows), groups.Begin(i), groups.Length(i)});
      for (int64_t row = groups.Begin(i); row < groups.Begin(i + 1); ++row) kept.rows.push_back(row);
      kept.offsets.push_back(kept.rows.size());
    }
    return kept;
  }

  Input tags_ = In("Ins_tag", kIndices);
  Input wanted_ = In("Filter_tag", kIndices);
  bool by_sequence_ = Required<bool>("is_lod");
};

// If nothing is kept, the result is one row of a constant, whose weight is 0.
class FilterByTags final : public ByTags {
 public:
  using ByTags::ByTags;

  void Infer(Context& c) const override {
    c.CheckRank(x_, 2);
    std::vector<size_t> offsets;
    if (!c.building()) offsets = Filter(c, x_).offsets;
    if (offsets.size() == 1) offsets.push_back(1);
    std::vector<size_t> singles(offsets.size());
    std::iota(singles.begin(), singles.end(), 0);
    const int64_t count = std::ssize(offsets) - 1;
    const int64_t rows = c.building() ? kUnknown : static_cast<int64_t>(offsets.back());
    c.Shape(out_, c[x_].type(), {rows, c[x_].dims()[1]}).set_lod({offsets});
    c.Shape(weights_, DType::FP32, {count, 1}).set_lod({singles});
    c.Shape(map_, DType::INT64, {count, 3}).set_lod({singles});
  }

  void Compute(Context& c) const override {
    const Kept kept = Filter(c, x_);
    c.device().Fill(c[weights_], !kept.map.empty());
    UploadElements(c, kept.map.empty() ? std::vector<int64_t>{0, 1, 1} : kept.map, c[map_]);
    if (kept.map.empty()) return c.device().Fill(c[out_], filler_);
    const Temporary rows(c, kept.rows);
    c.device().Run(Gather{&c[x_], &rows, &c[out_]});
  }

 private:
  Input x_ = In("Ins");
  Output out_ = Out("Out");
  Output weights_ = Out("LossWeight");
  Output map_ = Out("IndexMap");
  int64_t filler_ = Attr("out_val_if_empty", int64_t{0});
};

class FilterByTagsGradient final : public ByTags {
 public:
  using ByTags::ByTags;

  void Infer(Context& c) const override {
    c.CheckRank(x_, 2);
    c.ShapeLike(out_, c[x_]).set_type(c[upstream_].type());
  }

  void Compute(Context& c) const override {
    c.device().Fill(c[out_], 0);
    const Temporary rows(c, Filter(c, x_).rows);
    if (rows.numel() == 0) return;
    c.CheckShape(upstream_, WithRows(c[x_].dims(), rows.numel()));
    c.device().Run(ScatterAdd{&c[upstream_], &rows, &c[out_]});
  }

 private:
  Input x_ = ShapeIn("Ins");
  Input upstream_ = In("Out@GRAD", kReals);
  Output out_ = Out("Ins@GRAD");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Hash>("hash", "For each row of ids, its XXH64 under the seeds 0 to num_hash - 1, modulo mod_by.");
  Register<ContinuousValues>("cvm", "Turns two columns of counts into logarithms, or removes them.");
  Register<ContinuousValuesGradient>("cvm_grad", "The gradient of the features, after the batch's counts.");
  Register<FilterByTags>("filter_by_instag", "The instances that have any of some tags.");
  Register<FilterByTagsGradient>("filter_by_instag_grad", "Puts the gradients of the kept instances in their rows.");
}

}  // namespace oarlock
