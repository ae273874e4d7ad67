#include "paddle/plan/steps/weighted_sum_step.h"

#include "paddle/program/op_kinds.h"
#include "paddle/program/summation.h"

namespace oarlock {

struct WeightedSumStep::State : StepState {
  int weights = -1;
  Segments runs{};
  std::vector<size_t> offsets;  // A copy, since a replayed turn's LoD is equal to this one but may not be this one.
};

std::optional<Segments> WeightedSumStep::Runs(Frame& frame) const {
  const auto& summation = dynamic_cast<const Summation&>(*sum_->node().op);
  return sum_->With(frame, [&](Context& c) { return summation.SummedRows(c); });
}

int WeightedSumStep::Weights(Frame& frame) const {
  constexpr int64_t kNarrowest = 8;
  const Node& node = multiplication_->node();
  const Tensor& terms = frame[node.outputs[0]].Get<Tensor>();
  const int side = frame[node.inputs[0]].Get<Tensor>().dims() == terms.dims() ? 1 : 0;
  const Tensor& rows = frame[node.inputs[1 - side]].Get<Tensor>();
  const Tensor& weights = frame[node.inputs[side]].Get<Tensor>();
  if (frame.inspect || !Contains(kReals, terms.type()) || rows.dims() != terms.dims()) return -1;
  if (weights.type() != terms.type() || rows.type() != terms.type() || terms.numel() == 0) return -1;
  const std::optional<Segments> runs = Runs(frame);
  if (!runs || runs->Rows() != weights.numel() || terms.numel() < kNarrowest * weights.numel()) return -1;
  // Ragged runs are a launch each, which only the host can afford.
  if (runs->offsets != nullptr && !is_cpu_place(frame.resources.device->allocator().place())) return -1;
  // The weights must vary along all the leading axes, and no others.
  int end = weights.dims().size();
  while (end > 0 && weights.dims()[end - 1] == 1) --end;
  const auto& op = static_cast<const Elementwise&>(*node.op);
  const int axis = multiplication_->With(frame, [&](Context& c) { return op.AxisOf(c, side); });
  if (end > 0 && Extent(terms.dims(), 0, axis + end) != weights.numel()) return -1;

  auto& state = frame.StateOf<State>(state_);
  state.runs = *runs;
  if (runs->offsets == nullptr) return side;
  state.offsets.assign(runs->offsets, runs->offsets + runs->count + 1);
  state.runs.offsets = state.offsets.data();
  return side;
}

bool WeightedSumStep::Rehearse(Frame& frame) const {
  multiplication_->Infer(frame);
  sum_->Infer(frame);
  if ((frame.StateOf<State>(state_).weights = Weights(frame)) < 0) multiplication_->Allocate(frame);
  sum_->Allocate(frame);
  Launch(frame);
  return true;
}

void WeightedSumStep::Launch(Frame& frame) const {
  const auto& state = frame.StateOf<State>(state_);
  if (state.weights < 0) {
    multiplication_->Launch(frame);
    return sum_->Launch(frame);
  }
  const Tensor& weights = frame[multiplication_->node().inputs[state.weights]].Get<Tensor>();
  const Tensor& rows = frame[multiplication_->node().inputs[1 - state.weights]].Get<Tensor>();
  const Tensor& sums = frame[sum_->node().outputs[0]].Get<Tensor>();
  const Segments& runs = state.runs;
  const int64_t width = rows.numel() / weights.numel();
  const auto size = static_cast<int64_t>(SizeOfType(rows.type()));
  const auto product = [&](int64_t run, int64_t count) {
    const int64_t begin = runs.Begin(run);
    const int64_t length = runs.Length(run);
    frame.resources.device->Run(Gemm{.type = rows.type(),
                                     .m = 1,
                                     .k = length,
                                     .n = width,
                                     .a = {BytesOf(weights) + begin * size, length},
                                     .b = {BytesOf(rows) + begin * width * size, width},
                                     .c = BytesOf(sums) + run * width * size,
                                     .c_stride = width,
                                     .batch = count,
                                     .a_step = length,
                                     .b_step = length * width,
                                     .c_step = width});
  };
  if (runs.offsets == nullptr) return product(0, runs.count);
  ParallelFor(runs.count, rows.numel() / 8, [&](int64_t begin, int64_t end) {
    for (int64_t run = begin; run < end; ++run) product(run, 1);
  });
}

}  // namespace oarlock
