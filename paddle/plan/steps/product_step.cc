#include "paddle/plan/steps/product_step.h"

#include "paddle/plan/steps/shape_memo.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {

struct ProductStep::State : StepState {
  ShapeMemo shapes;
  Gemm gemm{};  // For those shapes.
  Work work;
  bool joined = false;
};

ProductStep::ProductStep(std::unique_ptr<OpStep> product, std::unique_ptr<OpStep> sum, size_t state)
    : product_(std::move(product)),
      sum_(std::move(sum)),
      state_(state),
      inputs_(product_->node().inputs),
      results_(product_->node().outputs) {
  if (!sum_) return;
  addend_ = sum_->node().inputs[0] == results_[0] ? 1 : 0;
  inputs_.push_back(sum_->node().inputs[addend_]);
  results_.push_back(sum_->node().outputs[0]);
}

bool ProductStep::Join(Frame& frame, Gemm& gemm) const {
  const Tensor& result = frame[results_.back()].Get<Tensor>();
  if (frame.inspect || result.dims() != frame[results_[0]].Get<Tensor>().dims()) return false;
  const auto& product = static_cast<const Product&>(*product_->node().op);
  const Gemm described = product_->With(frame, [&](Context& c) { return product.Describe(c, result); });
  const Tensor& addend = sum_ ? frame[inputs_.back()].Get<Tensor>() : result;
  const int64_t count = addend.numel();
  if (count != result.numel()) {
    // One row: it has n elements, and lines up with the axes that make up a row of the result.
    const auto& sum = static_cast<const Elementwise&>(*sum_->node().op);
    int axis = sum_->With(frame, [&](Context& c) { return sum.AxisOf(c, addend_); });
    for (int own = 0; own < addend.dims().size() && addend.dims()[own] == 1; ++own) ++axis;
    if (count != described.n || (count != 1 && Extent(result.dims(), axis) != count)) return false;
  }
  gemm = described;
  gemm.addend_stride = count == result.numel() ? gemm.n : 0;
  return true;
}

bool ProductStep::Prepare(Frame& frame) const {
  State& state = frame.StateOf<State>(state_);
  state.joined = !frame.inspect && state.shapes.Recall(frame);
  if (!state.joined) {
    product_->Infer(frame);
    if (sum_) sum_->Infer(frame);
    state.joined = Join(frame, state.gemm);
    state.joined ? state.shapes.Note(frame, inputs_, results_) : product_->Allocate(frame);
    state.work = product_->Estimate(frame);
  }
  if (state.joined || sum_) (sum_ ? sum_ : product_)->Allocate(frame);
  return state.joined;
}

Work ProductStep::Estimate(Frame& frame) const { return frame.StateOf<State>(state_).work; }

const Gemm& ProductStep::Bind(Frame& frame) const {
  Gemm& gemm = frame.StateOf<State>(state_).gemm;
  const Tensor& right = frame[inputs_[1]].Get<Tensor>();
  gemm.a.data = frame[inputs_[0]].Get<Tensor>().raw();
  gemm.b.data = right.raw();
  gemm.b_storage = right.storage();
  gemm.c = result(frame).raw();
  if (sum_) gemm.addend = frame[inputs_.back()].Get<Tensor>().raw();
  return gemm;
}

TensorArray ProductStep::Operands(const Frame& frame) const {
  TensorArray operands{frame[inputs_[0]].Get<Tensor>(), frame[inputs_[1]].Get<Tensor>()};
  if (sum_) operands.push_back(frame[inputs_.back()].Get<Tensor>());
  return operands;
}

void ProductStep::Launch(Frame& frame) const {
  if (frame.StateOf<State>(state_).joined) return frame.resources.device->Run(Bind(frame));
  product_->Launch(frame);
  if (sum_) sum_->Launch(frame);
}

bool ProductStep::Rehearse(Frame& frame) const {
  const bool repeats = Prepare(frame);
  Launch(frame);
  return repeats;
}

}  // namespace oarlock
