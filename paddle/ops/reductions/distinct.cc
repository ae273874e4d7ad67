// Ops that compare elements in order: distinct ones, and places in a sorted sequence.
#include "paddle/ops/reductions/distinct.h"

#include <numeric>

#include "paddle/device/along_axis.h"
#include "paddle/ops/common/host_elements.h"

namespace oarlock {
namespace {

class Distinct final : public Op {
 public:
  Distinct(Binder& binder, bool sorts) : Op(binder), firsts_(sorts ? Out("Indices", kOptional) : Output()) {
    Add(kFlat);
    OARLOCK_CHECK(Contains(kIndices, type_), "dtype must be int32 or int64, not ", type_);
    OARLOCK_CHECK(axis_.size() <= 1, "there can be only one axis");
  }

  void Infer(Context& c) const override {
    DDim dims = axis_.empty() ? DDim{Extent(c[x_].dims())} : c[x_].dims();
    const int axis = axis_.empty() ? 0 : CheckedAxis(axis_[0], dims.size());
    const Lines lines = Lines::Along(dims, axis);
    Groups groups;
    if (!c.building()) InWidestType(c[x_].type(), [&]<typename T>(T) { groups = Group<T>(c, lines); });
    dims[axis] = c.building() ? kUnknown : std::ssize(groups.firsts);
    Publish(c, groups_, type_, {lines.length}, groups.of_each);
    Publish(c, counts_, type_, {dims[axis]}, groups.counts);
    if (firsts_) Publish(c, firsts_, type_, {dims[axis]}, groups.firsts);
    Tensor& out = Produce(c, out_, c[x_].type(), dims);
    if (c.building()) return;
    const Temporary firsts(c, groups.firsts);
    c.device().Run(GatherAlong{&c[x_], lines, {&firsts, dims[axis], true}, &out});
  }

 private:
  struct Groups {
    std::vector<int64_t> firsts, counts, of_each;
  };

  template <typename T>
  Groups Group(const Context& c, const Lines& lines) const {
    const std::vector<T> x = HostElements<T>(c, c[x_]);
    // The first pair of elements in which two slices differ by `test`.
    const auto differing = [&](int64_t a, int64_t b, const auto& test) -> std::optional<std::pair<T, T>> {
      for (int64_t outer = 0; outer < lines.outer; ++outer) {
        for (int64_t inner = 0; inner < lines.inner; ++inner) {
          const auto at = [&](int64_t slice) { return x[(outer * lines.length + slice) * lines.inner + inner]; };
          if (test(at(a), at(b))) return std::pair(at(a), at(b));
        }
      }
      return {};
    };
    std::vector<int64_t> order(lines.length);
    std::iota(order.begin(), order.end(), 0);
    if (firsts_) {
      std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
        const auto pair = differing(a, b, [](T p, T q) { return Precedes(p, q) || Precedes(q, p); });
        return pair && Precedes(pair->first, pair->second);
      });
    }
    Groups groups{.of_each = order};
    for (const int64_t slice : order) {
      if (groups.firsts.empty() || differing(groups.firsts.back(), slice, std::not_equal_to<T>())) {
        groups.firsts.push_back(slice);
        groups.counts.push_back(0);
      }
      ++groups.counts.back();
      groups.of_each[slice] = std::ssize(groups.firsts) - 1;
    }
    return groups;
  }

  Input x_ = In("X");
  Output out_ = Out("Out");
  Output groups_ = Out("Index", kOptional);
  Output counts_ = Out("Counts", kOptional);
  Output firsts_;
  std::vector<int> axis_ = Attr<std::vector<int>>("axis", {});
  DType type_ = TypeAttr("dtype", DType::INT64);
};

class SearchSorted final : public Op {
 public:
  explicit SearchSorted(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(sorted_, 1);
    DDim dims = c[sorted_].dims();
    dims[dims.size() - 1] = kUnknown;
    if (dims.size() > 1) c.CheckShape(values_, dims);
    c.Shape(out_, narrow_ ? DType::INT32 : DType::INT64, c[values_].dims());
  }

  void Compute(Context& c) const override {
    const int64_t length = c[sorted_].dims().back();
    const int64_t per_line = c[sorted_].dims().size() > 1 ? c[values_].dims().back() : c[values_].numel();
    std::vector<int64_t> places(c[values_].numel());
    InWidestType(Contains(kFloats, c[sorted_].type()) ? DType::FP64 : c[values_].type(), [&]<typename T>(T) {
      const std::vector<T> sorted = HostElements<T>(c, c[sorted_]);
      const std::vector<T> values = HostElements<T>(c, c[values_]);
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        const T* line = sorted.data() + i / per_line * length;
        const auto before = [&](T each) { return right_ ? !Precedes(values[i], each) : Precedes(each, values[i]); };
        places[i] = std::partition_point(line, line + length, before) - line;
      }
    });
    UploadElements(c, places, c[out_]);
  }

 private:
  Input sorted_ = In("SortedSequence", kNumbers);
  Input values_ = In("Values", kNumbers);
  Output out_ = Out("Out");
  bool narrow_ = Attr("out_int32", false);
  bool right_ = Attr("right", false);
};

}  // namespace

std::unique_ptr<Op> MakeSortedUnique(Binder& binder) { return std::make_unique<Distinct>(binder, true); }

OARLOCK_REGISTER_OPS {
  Register<Distinct>("unique_consecutive", "The first of each run of equal slices, each one's run, and counts.", false);
  Register<SearchSorted>("searchsorted", "Where each value would go in a sorted last axis.");
}

}  // namespace oarlock
