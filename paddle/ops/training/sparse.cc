#include "paddle/ops/training/sparse.h"

#include <algorithm>
#include <numeric>

namespace oarlock {
namespace {

bool IsWritable(const Tensor& tensor) {
  return tensor.OwnsStorageAlone() && tensor.storage()->use() == Storage::Use::kTemporary;
}

void Copy(const Context& c, const Tensor& from, void* to) {
  Copier copier(c.device());
  copier.Add({from.raw(), to, static_cast<int64_t>(Bytes(from))});
  copier.Flush();
}

void CheckAlike(const Tensor& total, DType type, const DDim& dims) {
  OARLOCK_CHECK(total.type() == type && Agree(total.dims(), dims), "cannot add ", type, " ", dims, " to ", total);
}

}  // namespace

void MakeWritable(const Context& c, Tensor& tensor) {
  if (IsWritable(tensor)) return;
  const Tensor source = tensor;
  c.Allocate(tensor);
  Copy(c, source, tensor.raw());
}

void AddTensor(const Context& c, Tensor& total, const Tensor& term) {
  static const Expression addition = Term::Input(0) + Term::Input(1);
  if (!term.IsInitialized()) return;
  if (!total.IsInitialized()) return void(total = term);
  CheckAlike(total, term.type(), term.dims());
  const bool in_place = IsWritable(total);
  const Tensor source = total;
  if (!in_place) c.Allocate(total);
  c.Apply(addition, {{&source}, {&term}}, {&total});
}

void AddRows(const Context& c, Tensor& total, const SelectedRows& term) {
  CheckAlike(total, term.value().type(), term.GetCompleteDims());
  if (c.building()) return;
  MakeWritable(c, total);
  const Temporary indices(c, term.rows());
  c.device().Run(ScatterAdd{&term.value(), &indices, &total});
}

void AppendRows(const Context& c, SelectedRows& total, const SelectedRows& term) {
  Tensor& value = *total.mutable_value();
  CheckAlike(Reshaped(value, total.GetCompleteDims()), term.value().type(), term.GetCompleteDims());
  if (c.building()) return;
  const bool writable = IsWritable(value);
  Tensor before = value;
  value.mutable_dims()[0] += term.value().dims()[0];
  // An arena's buffers double, so a loop that appends on every turn takes linear time.
  if (!writable || !HoldsElements(value)) {
    c.Allocate(value);
    Copy(c, before, value.raw());
  }
  Fence(*value.storage(), BytesOf(value) + Bytes(value) - static_cast<char*>(value.storage()->data()));
  Copy(c, term.value(), BytesOf(value) + Bytes(before));
  c.Reclaim(before);
  total.mutable_rows()->insert(total.rows().end(), term.rows().begin(), term.rows().end());
}

void AddGradient(const Context& c, Variable& total, const Variable& term) {
  if (!term.IsInitialized()) return;
  if (!total.IsInitialized()) {
    total = term;
  } else if (total.IsType<TensorArray>()) {
    TensorArray& sums = *total.GetMutable<TensorArray>();
    const TensorArray& terms = term.Get<TensorArray>();
    sums.resize(std::max(sums.size(), terms.size()));
    for (size_t i = 0; i < terms.size(); ++i) AddTensor(c, sums[i], terms[i]);
  } else if (total.IsType<SelectedRows>() && term.IsType<SelectedRows>()) {
    AppendRows(c, *total.GetMutable<SelectedRows>(), term.Get<SelectedRows>());
  } else if (total.IsType<SelectedRows>()) {
    Variable dense = term;
    AddGradient(c, dense, total);
    total.Clear();
    total.MoveFrom(dense);
  } else if (term.IsType<SelectedRows>()) {
    AddRows(c, *total.GetMutable<Tensor>(), term.Get<SelectedRows>());
  } else {
    AddTensor(c, *total.GetMutable<Tensor>(), term.Get<Tensor>());
  }
}

// The positions of the rows in ascending order. It sorts by digits, since comparisons of ids cannot be predicted.
static std::vector<size_t> SortedOrder(const std::vector<int64_t>& rows) {
  constexpr int kBits = 9;
  const auto [least, most] = std::ranges::minmax(rows);
  const auto offset = [base = static_cast<uint64_t>(least)](int64_t row) { return static_cast<uint64_t>(row) - base; };
  std::vector<size_t> order(rows.size());
  std::vector<size_t> next(rows.size());
  std::iota(order.begin(), order.end(), 0);
  for (int shift = 0; shift < static_cast<int>(std::bit_width(offset(most))); shift += kBits, order.swap(next)) {
    const auto digit = [&](int64_t row) { return offset(row) >> shift & ((1 << kBits) - 1); };
    std::array<size_t, 1 << kBits> places{};
    for (const int64_t row : rows) ++places[digit(row)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), size_t{0});
    for (const size_t i : order) next[places[digit(rows[i])]++] = i;
  }
  return order;
}

SelectedRows Merged(const Context& c, const SelectedRows& rows) {
  SelectedRows merged = rows;
  if (std::ranges::adjacent_find(rows.rows(), std::greater_equal()) == rows.rows().end()) return merged;
  std::vector<int64_t>& distinct = *merged.mutable_rows();
  std::vector<int64_t> places(distinct.size());
  distinct.clear();
  for (const size_t i : SortedOrder(rows.rows())) {
    if (distinct.empty() || distinct.back() != rows.rows()[i]) distinct.push_back(rows.rows()[i]);
    places[i] = std::ssize(distinct) - 1;
  }
  Tensor& value = *merged.mutable_value();
  value.mutable_dims()[0] = std::ssize(distinct);
  c.Allocate(value);
  c.device().Fill(value, 0);
  const Temporary indices(c, places);
  c.device().Run(ScatterAdd{&rows.value(), &indices, &value});
  return merged;
}

namespace {

class MergeRows final : public Op {
 public:
  explicit MergeRows(Binder& binder) : Op(binder) { Add(kView); }
  void Infer(Context& c) const override {
    *c.Var(out_).GetMutable<SelectedRows>() = Merged(c, c.Var(x_).Get<SelectedRows>());
  }

 private:
  Input x_ = In("X", kSparse);
  Output out_ = Out("Out");
};

class ValuesOfRows final : public Op {
 public:
  explicit ValuesOfRows(Binder& binder) : Op(binder) { Add(kView); }
  void Infer(Context& c) const override { c[out_] = c.Var(x_).Get<SelectedRows>().value(); }

 private:
  Input x_ = In("X", kSparse);
  Output out_ = Out("Out");
};

class RowsWithValues final : public Op {
 public:
  explicit RowsWithValues(Binder& binder) : Op(binder) { Add(kView); }
  void Infer(Context& c) const override {
    SelectedRows& out = *c.Var(out_).GetMutable<SelectedRows>() = c.Var(rows_).Get<SelectedRows>();
    c.CheckShape(x_, out.value().dims());
    out.mutable_value()->ShareDataWith(c[x_]);
  }

 private:
  Input x_ = In("X", kNumbers);
  Input rows_ = In("Rows", kSparse);
  Output out_ = Out("Out");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<MergeRows>("merge_selected_rows", "Adds up the selected rows that repeat.");
  Register<ValuesOfRows>("get_tensor_from_selected_rows", "The values of selected rows, as a tensor.");
  Register<RowsWithValues>("selected_rows_like", "The rows that Rows selects, with the values X.");
}

}  // namespace oarlock
