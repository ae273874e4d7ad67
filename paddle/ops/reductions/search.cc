// Finding elements by their values.
#include <bit>
#include <charconv>
#include <unordered_map>

#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/common/selection.h"
#include "paddle/ops/elementwise/broadcasting.h"
#include "paddle/ops/reductions/distinct.h"
#include "paddle/ops/reductions/reduce.h"
#include "paddle/program/binder.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

class WhereIndex final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    const DDim& dims = c[x_].dims();
    if (c.building()) return void(Produce(c, out_, DType::INT64, {kUnknown, dims.size()}));
    Temporary truths(c, DType::BOOL, dims);
    if (c[x_].type() != DType::BOOL) c.Apply(copy_, {{&c[x_]}}, {&truths});
    const char* flags = BytesOf(c.device().OnHost(c[x_].type() == DType::BOOL ? c[x_] : truths));
    const int64_t total = truths.numel();
    const int64_t count = total - std::count(flags, flags + total, 0);
    std::vector<int64_t> coordinates((count + 1) * dims.size());
    const int last = dims.size() - 1;
    // Every place is written, and only a true one is kept, since a branch could not be foreseen.
    int64_t* next = coordinates.data();
    for (int64_t line = 0; count > 0 && last >= 0 && line < total / dims[last]; ++line) {
      int64_t* const first = next;
      for (int64_t i = 0, width = dims[last]; i < width; ++i, ++flags) {
        next[last] = i;
        next += *flags != 0 ? last + 1 : 0;
      }
      int64_t rest = line;
      for (int axis = last - 1; axis >= 0 && next != first; rest /= dims[axis--]) {
        for (int64_t *row = first, place = rest % dims[axis]; row != next; row += last + 1) row[axis] = place;
      }
    }
    coordinates.resize(count * dims.size());
    Publish(c, out_, DType::INT64, {count, dims.size()}, coordinates);
  }

 private:
  Input x_ = In("Condition");
  Output out_ = Out("Out");
  Expression copy_ = Term::Input(0);
};

class Unique final : public Op {
 public:
  Unique(Binder& binder, bool counts) : Op(binder), counts_(counts ? Out("Count") : Output()) {
    Add(kFlat);
    OARLOCK_CHECK(Contains(kIndices, type_), "dtype must be int32 or int64, not ", type_);
  }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 1);
    std::vector<int64_t> groups = c.building() ? std::vector<int64_t>() : Keys(c);
    std::vector<int64_t> firsts;
    std::vector<int64_t> counts;
    std::unordered_map<uint64_t, int64_t> seen;
    for (int64_t i = 0; i < std::ssize(groups); ++i) {
      const auto [entry, fresh] = seen.try_emplace(Scramble(groups[i]), std::ssize(firsts));
      if (fresh) {
        firsts.push_back(i);
        counts.push_back(0);
      }
      ++counts[groups[i] = entry->second];
    }
    const DDim distinct = {c.building() ? kUnknown : std::ssize(firsts)};
    Produce(c, out_, c[x_].type(), distinct);
    Produce(c, groups_, type_, c[x_].dims());
    if (counts_) Produce(c, counts_, type_, distinct);
    if (c.building()) return;
    const Temporary rows(c, firsts);
    c.device().Run(Gather{&c[x_], &rows, &c[out_]});
    UploadElements(c, groups, c[groups_]);
    if (counts_) UploadElements(c, counts, c[counts_]);
  }

 private:
  // Equal for equal elements. Each NaN gets one of its own, from among the bit patterns of NaN.
  std::vector<int64_t> Keys(const Context& c) const {
    if (!Contains(kFloats, c[x_].type())) return HostElements<int64_t>(c, c[x_]);
    std::vector<int64_t> keys;
    for (const double value : HostElements<double>(c, c[x_])) {
      keys.push_back(std::isnan(value) ? -1 - std::ssize(keys) : std::bit_cast<int64_t>(value + 0.0));
    }
    return keys;
  }

  Input x_ = In("X", kNumbers);
  Output out_ = Out("Out");
  Output groups_ = Out("Index");
  Output counts_;
  DType type_ = TypeAttr("dtype", DType::INT32);
};

// Whether all elements pass a test, or whether any does.
class Test final : public Op {
 public:
  Test(Binder& binder, const Term& test, bool all) : Op(binder), test_(test), all_(all) {}
  void Infer(Context& c) const override { c.Shape(out_, DType::BOOL, {1}); }

  void Compute(Context& c) const override {
    const Tensor& x = c.Var(x_).IsType<Tensor>() ? c[x_] : c.Var(x_).Get<SelectedRows>().value();
    if (x.numel() == 0) return c.device().Fill(c[out_], all_);
    Temporary passed(c, DType::FP32, x.dims());
    c.Apply(test_, {{&x}}, {&passed});
    ReduceAxes(c, all_ ? Reduction::kMin : Reduction::kMax, passed, AllAxes(x.dims().size()), c[out_]);
  }

 private:
  Input x_ = In("X", kNumbers | kSparse);
  Output out_ = Out("Out");
  Expression test_;
  bool all_;
};

class AllClose final : public Op {
 public:
  AllClose(Binder& binder, bool each) : Op(binder), each_(each) {
    const Term a = Term::Input(0);
    const Term b = Term::Input(1);
    const double relative = Tolerance("rtol", 1e-5F);
    const double absolute = Tolerance("atol", 1e-8F);
    const Term near = (Abs(a - b) <= absolute + relative * Abs(b)) * Equal(b * 0, 0);
    const Term both_nan = Attr("equal_nan", false) ? Not(Equal(a, a) + Equal(b, b)) : Term(0);
    close_ = Expression(near + Equal(a, b) + both_nan);
  }

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    c.CheckShape(y_, c[x_].dims());
    c.Shape(out_, DType::BOOL, each_ ? c[x_].dims() : generation_.Result());
  }

  void Compute(Context& c) const override {
    if (each_) return c.Apply(close_, {{&c[x_]}, {&c[y_]}}, {&c[out_]});
    Temporary close(c, DType::BOOL, c[x_].dims());
    c.Apply(close_, {{&c[x_]}, {&c[y_]}}, {&close});
    ReduceAxes(c, Reduction::kMin, close, AllAxes(close.dims().size()), c[out_]);
  }

 private:
  // Paddle 2 saves it as text.
  double Tolerance(const char* name, float fallback) {
    if (!each_ && !generation_.IsSecond()) return RealAttr(*this, name, fallback);
    const auto text = Attr<std::string>(name, Join({fallback}));
    double value = 0;
    const char* end = text.data() + text.size();
    OARLOCK_CHECK(std::from_chars(text.data(), end, value).ptr == end, name, " is '", text, "', which is no number");
    return value;
  }

  Input x_ = In("Input", kFloats);
  Input y_ = In("Other", kFloats);
  Output out_ = Out("Out");
  Generation generation_{*this};
  bool each_;
  Expression close_;
};

// Tensors of different shapes are not equal, unless the op broadcasts them as an elementwise one would.
class AllEqual final : public Op {
 public:
  AllEqual(Binder& binder, bool broadcasts)
      : Op(binder), broadcasts_(broadcasts), axis_(broadcasts ? Attr("axis", -1) : -1) {}

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    if (broadcasts_) Common(c);
    c.Shape(out_, DType::BOOL, generation_.Result());
  }

  void Compute(Context& c) const override {
    if (!broadcasts_ && c[x_].dims() != c[y_].dims()) return c.device().Fill(c[out_], false);
    Temporary equal(c, DType::BOOL, Common(c));
    const auto aligned = [&](Input input) { return Map::Input{&c[input], First(c, input)}; };
    c.Apply(equal_, {aligned(x_), aligned(y_)}, {&equal});
    ReduceAxes(c, Reduction::kMin, equal, AllAxes(equal.dims().size()), c[out_]);
  }

 private:
  int Rank(const Context& c) const { return std::max(c[x_].dims().size(), c[y_].dims().size()); }
  int First(const Context& c, Input input) const {
    const int own = c[input].dims().size();
    OARLOCK_CHECK(own == Rank(c) || axis_ <= Rank(c) - own, "the smaller shape does not fit from axis ", axis_);
    return own == Rank(c) ? 0 : Alignment(axis_, own, Rank(c));
  }

  DDim Common(const Context& c) const {
    const auto padded = [&](Input input) {
      DDim dims = c[input].dims();
      for (int end = First(c, input) + dims.size(); end < Rank(c); ++end) dims.push_back(1);
      return dims;
    };
    return Broadcasted(padded(x_), padded(y_));
  }

  Input x_ = In("X");
  Input y_ = In("Y");
  Output out_ = Out("Out");
  bool broadcasts_;
  int axis_;
  Generation generation_{*this};
  Expression equal_ = Equal(Term::Input(0), Term::Input(1));
};

// Marks the greatest elements of some planes, at most one in each row and column, all along the remaining axis.
class SimilarityFocus final : public Op {
 public:
  explicit SimilarityFocus(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 4);
    OARLOCK_CHECK(axis_ >= 1 && axis_ <= 3, "axis must be 1, 2 or 3, not ", axis_);
    const int64_t size = c.ShapeLike(out_, c[x_]).dims()[axis_];
    for (const int plane : planes_) {
      OARLOCK_CHECK(plane >= 0 && (size < 0 || plane < size), "index ", plane, " is outside the range [0, ", size, ")");
    }
  }

  void Compute(Context& c) const override {
    const std::vector<double> values = HostElements<double>(c, c[x_]);
    const Walk all = Walk::Over(c[x_].dims());
    const Walk::Axis depth = all.axes[axis_];
    std::vector<int64_t> marks(values.size());
    for (int64_t image = 0; image < std::ssize(values); image += all.axes[0].stride) {
      for (const int plane : planes_) {
        const double* elements = &values[image + plane * depth.stride];
        for (const int64_t peak : Peaks(elements, all.axes[axis_ == 1 ? 2 : 1], all.axes[axis_ == 3 ? 2 : 3])) {
          for (int64_t i = 0; i < depth.size; ++i) marks[image + peak + i * depth.stride] = 1;
        }
      }
    }
    UploadElements(c, marks, c[out_]);
  }

 private:
  static std::vector<int64_t> Peaks(const double* plane, Walk::Axis down, Walk::Axis across) {
    std::vector<std::tuple<double, int64_t, int64_t>> order;
    for (int64_t row = 0; row < down.size; ++row) {
      for (int64_t column = 0; column < across.size; ++column) {
        const double value = plane[row * down.stride + column * across.stride];
        order.emplace_back(std::isnan(value) ? -HUGE_VAL : -value, row, column);
      }
    }
    std::ranges::sort(order);
    std::vector<bool> rows(down.size);
    std::vector<bool> columns(across.size);
    std::vector<int64_t> peaks;
    for (const auto& [value, row, column] : order) {
      if (rows[row] || columns[column]) continue;
      rows[row] = columns[column] = true;
      peaks.push_back(row * down.stride + column * across.stride);
    }
    return peaks;
  }

  Input x_ = In("X", kReals);
  Output out_ = Out("Out");
  int axis_ = Required<int>("axis");
  std::vector<int> planes_ = Required<std::vector<int>>("indexes");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<WhereIndex>("where_index", "The coordinates of the elements that are true, one set a row.");
  Register("unique", "The distinct elements in order of appearance or sorted, and each element's place among them.",
           [](Binder& binder) {
             const OpDesc* desc = binder.desc();
             const bool sorted = desc != nullptr && desc->HasAttr("is_sorted") && desc->GetAttr("is_sorted").As<bool>();
             return sorted ? MakeSortedUnique(binder) : std::make_unique<Unique>(binder, false);
           });
  Register<Unique>("unique_with_counts", "As unique, and how often each appears.", true);
  Register<SimilarityFocus>("similarity_focus", "A mask of the peaks of some planes, one a row and column.");
  const Term x = Term::Input(0);
  const Term finite = Equal(x * 0, 0);  // Infinity times 0 is NaN.
  Register<Test>("isfinite", "Whether all elements are finite.", finite, true);
  Register<Test>("isinf", "Whether any element is infinite.", Equal(x, x) - finite, false);
  Register<Test>("isnan", "Whether any element is NaN.", Not(Equal(x, x)), false);
  Register<AllClose>("allclose", "Whether all elements are within atol + rtol * |Other| of Other's.", false);
  Register<AllClose>("isclose", "Whether each element is within atol + rtol * |Other| of Other's.", true);
  Register<AllEqual>("equal_all", "Whether the shapes and all elements are equal.", false);
  Register<AllEqual>("equal_reduce", "Whether all elements are equal, once the shapes are broadcast.", true);
}

}  // namespace oarlock
