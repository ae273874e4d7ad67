#include "paddle/plan/steps/epilogue_step.h"

#include "paddle/device/cpu/epilogue.h"

namespace oarlock {
namespace {

struct Waiting : StepState {
  Gemm gemm{};
};

}  // namespace

WaitingProductStep::WaitingProductStep(const Node& node, std::unique_ptr<ProductStep> product, size_t state)
    : product_(std::move(product)), pending_(node.pending), state_(state) {}

bool WaitingProductStep::Prepare(Frame& frame) const {
  if (!product_->Prepare(frame)) return false;
  const Gemm& gemm = product_->Bind(frame);
  // The operands live longer for it, so they must not be much larger than the result that is spared.
  const int64_t held = gemm.k * (gemm.m + (gemm.b_storage->use() == Storage::Use::kTemporary ? gemm.n : 0));
  if (gemm.m * gemm.n < kLeastElements || held > 4 * gemm.m * gemm.n || !cpu::MayTakeEpilogue(gemm)) return false;
  frame.StateOf<Waiting>(state_).gemm = gemm;
  *frame[pending_].GetMutable<TensorArray>() = product_->Operands(frame);
  return false;
}

void EpilogueStep::Run(Frame& frame) const {
  if (!frame[node_.pending].IsInitialized()) return plain_->Run(frame);
  const Gemm& gemm = frame.StateOf<Waiting>(state_).gemm;
  const auto run = [&](const Map& map) { cpu::MultiplyAndMap(gemm, frame[node_.source].Get<Tensor>(), map); };
  if (!chain_) {
    const auto& step = static_cast<const OpStep&>(*plain_);
    step.Prepare(frame);
    step.With(frame, [&](Context& c) { dynamic_cast<const Mapping&>(*step.node().op).ComputeBy(c, run); });
  } else if (!chain_->RunBy(frame, run)) {
    frame.resources.device->Run(gemm);
    plain_->Run(frame);
  }
  frame.Release(node_.pending);
}

}  // namespace oarlock
