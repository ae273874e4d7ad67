#include "paddle/plan/steps/partial_product_step.h"

#include "paddle/program/op_kinds.h"
#include "paddle/program/rearrangements.h"

namespace oarlock {

struct PartialProductStep::State : StepState {
  Gemm whole{};
  Work work;
  int axis = 0;
  std::vector<Memo> memos;  // One for each part.
};

PartialProductStep::PartialProductStep(std::unique_ptr<OpStep> product, std::unique_ptr<OpStep> cut,
                                       const std::vector<int>& uses, size_t state)
    : product_(std::move(product)), cut_(std::move(cut)), state_(state) {
  for (const ValueId part : cut_->node().outputs) used_.push_back(uses[part] > 0);
}

bool PartialProductStep::CutsColumns(Frame& frame, State& state) const {
  const auto& product = static_cast<const Product&>(*product_->node().op);
  const auto& cut = dynamic_cast<const Cut&>(*cut_->node().op);
  const Tensor& whole = frame[product_->node().outputs[0]].Get<Tensor>();
  state.whole = product_->With(frame, [&](Context& c) { return product.Describe(c, whole); });
  state.axis = cut_->With(frame, [&](Context& c) { return cut.CutAxis(c); });
  state.work = product_->Estimate(frame);
  state.memos.resize(used_.size());
  return state.whole.batch == 1 && Extent(whole.dims(), state.axis) == state.whole.n;
}

bool PartialProductStep::Rehearse(Frame& frame) const {
  product_->Infer(frame);
  cut_->Infer(frame);
  if (frame.inspect || !CutsColumns(frame, frame.StateOf<State>(state_))) {
    product_->Allocate(frame);
    product_->Launch(frame);
    cut_->Allocate(frame);
    cut_->Launch(frame);
    return false;
  }
  for (size_t i = 0; i < used_.size(); ++i) {
    if (used_[i]) frame.resources.arena->Allocate(*frame[cut_->node().outputs[i]].GetMutable<Tensor>());
  }
  Launch(frame);
  return true;
}

Cost PartialProductStep::LastCost(Frame& frame) const { return Cost(frame.StateOf<State>(state_).work); }

void PartialProductStep::Launch(Frame& frame) const {
  auto& state = frame.StateOf<State>(state_);
  const Tensor& right = frame[product_->node().inputs[1]].Get<Tensor>();
  Gemm gemm = state.whole;
  gemm.a.data = frame[product_->node().inputs[0]].Get<Tensor>().raw();
  gemm.b_storage = right.storage();
  int64_t column = 0;
  for (size_t i = 0; i < used_.size(); ++i, column += gemm.n) {
    const Tensor& part = frame[cut_->node().outputs[i]].Get<Tensor>();
    gemm.n = gemm.c_stride = Extent(part.dims(), state.axis);
    if (!used_[i]) continue;
    gemm.b.data = BytesOf(right) + column * gemm.b.column_stride * static_cast<int64_t>(SizeOfType(gemm.type));
    gemm.c = part.raw();
    gemm.memo = &state.memos[i];
    frame.resources.device->Run(gemm);
  }
}

}  // namespace oarlock
