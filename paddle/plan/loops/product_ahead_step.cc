#include "paddle/plan/loops/product_ahead_step.h"

#include <cstring>
#include <utility>

namespace oarlock {

// It holds for one run of the loop: while the pending value, which has the products, is set.
struct ProductAheadStep::State : StepState {
  int64_t entry = 0, direction = 1;
  int64_t turns = 0;
  bool tries = false;                               // The last turn had few enough rows.
  std::vector<std::pair<int64_t, int64_t>> shares;  // Entries, each with its first row among the products.
  const void* weights = nullptr;                    // That those were multiplied by, to this depth.
  int64_t depth = 0;
  std::vector<Memo> memos;  // One for each part.
};

ProductAheadStep::ProductAheadStep(const Node& node, std::unique_ptr<OpStep> junction,
                                   std::unique_ptr<ProductStep> product, std::unique_ptr<Step> plain, size_t state)
    : node_(node),
      junction_(std::move(junction)),
      product_(std::move(product)),
      plain_(std::move(plain)),
      state_(state),
      parts_{node.part} {
  if (!junction_) return;
  const Input parts = dynamic_cast<const Junction&>(*junction_->node().op).Parts();
  const auto first = junction_->node().inputs.begin() + parts.first;
  parts_.assign(first, first + parts.count);
}

bool ProductAheadStep::FindEntry(const Frame& frame, State& state) const {
  const TensorArray& array = frame[node_.source].Get<TensorArray>();
  const Tensor& x = frame[node_.part].Get<Tensor>();
  const auto holds_x = [&](int64_t i) {
    return i >= 0 && i < std::ssize(array) && array[i].IsInitialized() && array[i].type() == x.type() &&
           array[i].numel() == x.numel() && std::memcmp(array[i].raw(), x.raw(), Bytes(x)) == 0;
  };
  if (!frame[node_.pending].IsInitialized()) {
    frame[node_.pending].GetMutable<Tensor>();
    state.shares.clear();
    state.turns = 0;
    for (state.entry = 0; state.entry < std::ssize(array) && !holds_x(state.entry);) ++state.entry;
    state.direction = state.entry + 1 < std::ssize(array) ? 1 : -1;
    return false;  // A branch has no other turn.
  }
  if (!holds_x(state.entry + state.direction)) {
    if (!holds_x(state.entry - state.direction)) return holds_x(state.entry);
    state.direction = -state.direction;
  }
  state.entry += state.direction;
  return true;
}

const char* ProductAheadStep::ShareOf(Frame& frame, State& state, Gemm gemm) const {
  Tensor& products = *frame[node_.pending].GetMutable<Tensor>();
  const auto share = std::ranges::find(state.shares, state.entry, &std::pair<int64_t, int64_t>::first);
  ++state.turns;
  if (share != state.shares.end() && state.weights == gemm.b.data && state.depth == gemm.k) {
    return BytesOf(products) + share->second * RowBytes(products);
  }
  // It looks further ahead as the loop proves longer, so that one that ends early wastes little.
  const int64_t most_rows = std::min<int64_t>(48, 12 * (1 + state.turns / 12));
  const TensorArray& array = frame[node_.source].Get<TensorArray>();
  Tensor rows;
  rows.Resize({most_rows, gemm.k}).set_type(gemm.type);
  frame.resources.arena->Allocate(rows);
  state.shares.clear();
  gemm.m = 0;
  for (int64_t i = state.entry; i >= 0 && i < std::ssize(array); i += state.direction) {
    const Tensor& entry = array[i];
    const int64_t count = entry.numel() / gemm.k;
    if (!entry.IsInitialized() || entry.type() != gemm.type || count == 0 || count * gemm.k != entry.numel()) break;
    if (gemm.m + count > most_rows) break;
    std::memcpy(BytesOf(rows) + gemm.m * RowBytes(rows), entry.raw(), Bytes(entry));
    state.shares.emplace_back(i, gemm.m);
    gemm.m += count;
  }
  frame.resources.arena->Reclaim(products);
  products.Resize({gemm.m, gemm.n}).set_type(gemm.type);
  frame.resources.arena->Allocate(products);
  gemm.a.data = rows.raw();
  gemm.c = products.raw();
  gemm.addend_stride = 0;
  frame.resources.device->Run(gemm);
  frame.resources.arena->Reclaim(rows);
  std::tie(state.weights, state.depth) = std::pair(gemm.b.data, gemm.k);
  return BytesOf(products);
}

bool ProductAheadStep::RunByParts(Frame& frame, State& state) const {
  if (junction_) junction_->Infer(frame);
  if (!product_->Prepare(frame)) return false;
  const Gemm& whole = product_->Bind(frame);
  if (whole.m == 0 || whole.m > kMostRows || whole.batch != 1 || whole.a.column_stride != 1) return false;
  if (whole.a.row_stride != whole.k || (whole.addend_stride != 0 && whole.addend != nullptr && whole.m > 1))
    return false;
  if (junction_) {
    const auto& junction = dynamic_cast<const Junction&>(*junction_->node().op);
    const int axis = junction_->With(frame, [&](Context& c) { return junction.JoinAxis(c); });
    if (Extent(frame[junction_->node().outputs[0]].Get<Tensor>().dims(), axis) != whole.k) return false;
  }
  const auto size = static_cast<int64_t>(SizeOfType(whole.type));
  const auto share_of = [&](size_t part) {
    Gemm gemm = whole;
    int64_t first = 0;
    for (size_t i = 0; i <= part; ++i, first += gemm.k) gemm.k = frame[parts_[i]].Get<Tensor>().numel() / whole.m;
    gemm.a = {frame[parts_[part]].Get<Tensor>().raw(), gemm.k};
    gemm.b.data = static_cast<const char*>(whole.b.data) + (first - gemm.k) * whole.b.row_stride * size;
    gemm.memo = &state.memos[part];
    return gemm;
  };
  state.memos.resize(parts_.size());
  const size_t input = std::ranges::find(parts_, node_.part) - parts_.begin();
  if (input == parts_.size() || share_of(input).k * whole.n < kLeastWeights / 4 || !FindEntry(frame, state))
    return false;
  const void* sums = ShareOf(frame, state, share_of(input));
  for (size_t part = 0; part < parts_.size(); ++part) {
    if (part == input) continue;
    Gemm gemm = share_of(part);
    gemm.addend = std::exchange(sums, whole.c);
    gemm.addend_stride = whole.n;
    frame.resources.device->Run(gemm);
  }
  if (sums != whole.c) std::memcpy(whole.c, sums, whole.m * whole.n * size);
  return true;
}

bool ProductAheadStep::Rehearse(Frame& frame) const {
  auto& state = frame.StateOf<State>(state_);
  const Variable& x = frame[node_.part];
  state.tries = !frame.inspect && frame[node_.source].IsType<TensorArray>() && x.IsType<Tensor>() &&
                x.Get<Tensor>().dims().size() > 0 && x.Get<Tensor>().dims()[0] <= kMostRows;
  if (!state.tries) return plain_->Rehearse(frame);
  if (RunByParts(frame, state)) return false;
  ForEachResult(node_, [&](ValueId value) { frame.Release(value); });
  plain_->Run(frame);
  return false;
}

Cost ProductAheadStep::LastCost(Frame& frame) const {
  return frame.StateOf<State>(state_).tries ? product_->LastCost(frame) : plain_->LastCost(frame);
}

}  // namespace oarlock
