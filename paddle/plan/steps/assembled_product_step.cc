#include "paddle/plan/steps/assembled_product_step.h"

#include <algorithm>

namespace oarlock {

struct AssembledProductStep::State : StepState {
  bool splits = false;
  std::vector<int64_t> offsets;  // Of each part's first column, and of the end.
  std::vector<Memo> memos;
};

AssembledProductStep::AssembledProductStep(std::vector<std::unique_ptr<OpStep>> assembly,
                                           std::unique_ptr<ProductStep> product, size_t state)
    : assembly_(std::move(assembly)),
      product_(std::move(product)),
      state_(state),
      junction_(dynamic_cast<const Junction*>(assembly_.back()->node().op.get())),
      repetition_(dynamic_cast<const Repetition*>(assembly_.front()->node().op.get())),
      parts_(assembly_.back()->node().outputs) {
  if (junction_ != nullptr) {
    const auto first = assembly_.back()->node().inputs.begin() + junction_->Parts().first;
    parts_.assign(first, first + junction_->Parts().count);
  }
  if (repetition_ == nullptr) return;
  const Node& node = assembly_.front()->node();
  repeated_ = std::ranges::find(parts_, node.outputs[0]) - parts_.begin();
  source_ = node.inputs[repetition_->Source().first];
}

bool AssembledProductStep::Splits(Frame& frame, State& state) const {
  constexpr int64_t kLeastSaved = 256;  // In elements. Copying fewer is quicker than another launch.
  const Gemm& gemm = product_->Bind(frame);
  const DDim& dims = frame[assembly_.back()->node().outputs[0]].Get<Tensor>().dims();
  if (gemm.batch != 1 || gemm.a.column_stride != 1 || gemm.a.row_stride != gemm.k) return false;
  if (gemm.m * gemm.k < kLeastSaved || gemm.n == 0 || dims.size() < 2) return false;
  // The matrix's rows must lie within the tensor's, and be joined end to end.
  if (junction_ != nullptr) {
    const int axis = assembly_.back()->With(frame, [&](Context& c) { return junction_->JoinAxis(c); });
    if (axis == 0 || Extent(dims, axis) != gemm.k) return false;
  } else if (Extent(dims, 1) % gemm.k != 0) {
    return false;
  }
  state.offsets.assign(1, 0);
  for (const ValueId part : parts_) {
    state.offsets.push_back(state.offsets.back() + frame[part].Get<Tensor>().numel() / gemm.m);
  }
  state.memos.resize(parts_.size());
  if (std::ranges::adjacent_find(state.offsets) != state.offsets.end()) return false;
  if (repetition_ != nullptr) {
    const int64_t rows = frame[source_].Get<Tensor>().dims()[0];
    return (gemm.addend == nullptr || gemm.addend_stride == 0) && 2 * rows <= dims[0];
  }
  // Each further part costs a pass over the result.
  return gemm.m >= 16 && 2 * gemm.n * (std::ssize(parts_) - 1) <= gemm.k;
}

bool AssembledProductStep::Rehearse(Frame& frame) const {
  auto& state = frame.StateOf<State>(state_);
  for (const auto& step : assembly_) step->Infer(frame);
  const bool repeats = product_->Prepare(frame);
  state.splits = repeats && Splits(frame, state);
  for (size_t i = 0; !state.splits && i < assembly_.size(); ++i) assembly_[i]->Allocate(frame);
  Launch(frame);
  return repeats;
}

void AssembledProductStep::MultiplyAndRepeat(Frame& frame, Gemm gemm) const {
  const Tensor& source = frame[source_].Get<Tensor>();
  const int64_t width = Extent(source.dims(), 1) / gemm.k * gemm.n;
  const Tensor& result = product_->result(frame);
  Tensor repeated = Reshaped(result, {result.numel() / width, width});
  assembly_.front()->With(frame, [&](Context& c) {
    const Temporary rows(c, gemm.type, {source.dims()[0], width});
    gemm.m = source.numel() / gemm.k;
    gemm.a.data = source.raw();
    gemm.c = rows.raw();
    c.device().Run(gemm);
    repetition_->Repeat(c, rows, repeated);
  });
}

void AssembledProductStep::Launch(Frame& frame) const {
  auto& state = frame.StateOf<State>(state_);
  if (!state.splits) {
    for (const auto& step : assembly_) step->Launch(frame);
    return product_->Launch(frame);
  }
  const Gemm& whole = product_->Bind(frame);
  const auto row_bytes = whole.b.row_stride * static_cast<int64_t>(SizeOfType(whole.type));
  Gemm gemm = whole;
  // The repeated part goes first, since the others add to what is there.
  for (size_t done = 0; done < parts_.size(); ++done) {
    const size_t part = (repeated_ + done) % parts_.size();
    gemm.k = state.offsets[part + 1] - state.offsets[part];
    gemm.a = {frame[parts_[part]].Get<Tensor>().raw(), gemm.k};
    gemm.b.data = static_cast<const char*>(whole.b.data) + state.offsets[part] * row_bytes;
    gemm.memo = &state.memos[part];
    done == 0 && repetition_ != nullptr ? MultiplyAndRepeat(frame, gemm) : frame.resources.device->Run(gemm);
    gemm.addend = gemm.c;
    gemm.addend_stride = gemm.c_stride;
  }
}

}  // namespace oarlock
