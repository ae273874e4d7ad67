#include "paddle/plan/product_sum_step.h"

#include "paddle/program/op_kinds.h"

namespace oarlock {

ProductSumStep::ProductSumStep(std::unique_ptr<OpStep> product, std::unique_ptr<OpStep> sum)
    : product_(std::move(product)),
      sum_(std::move(sum)),
      addend_(sum_->node().inputs[0] == product_->node().outputs[0] ? 1 : 0) {}

std::optional<Gemm> ProductSumStep::Joined(Frame& frame) const {
  const Tensor& addend = frame[sum_->node().inputs[addend_]].Get<Tensor>();
  const Tensor& result = frame[sum_->node().outputs[0]].Get<Tensor>();
  if (frame.inspect || result.dims() != frame[product_->node().outputs[0]].Get<Tensor>().dims()) return std::nullopt;
  const auto& product = static_cast<const Product&>(*product_->node().op);
  Gemm gemm = product_->With(frame, [&](Context& c) { return product.Describe(c, result); });
  gemm.addend = addend.raw();
  const int64_t count = addend.numel();
  if (count == result.numel()) {
    gemm.addend_stride = gemm.n;
    return gemm;
  }
  // One row: it has n elements, and lines up with the axes that make up a row of the result.
  const auto& sum = static_cast<const Elementwise&>(*sum_->node().op);
  int axis = sum_->With(frame, [&](Context& c) { return sum.AxisOf(c, addend_); });
  for (int own = 0; own < addend.dims().size() && addend.dims()[own] == 1; ++own) ++axis;
  if (count == gemm.n && (count == 1 || Extent(result.dims(), axis) == count)) return gemm;
  return std::nullopt;
}

std::optional<Gemm> ProductSumStep::PrepareJoined(Frame& frame) const {
  product_->Infer(frame);
  sum_->Prepare(frame);
  std::optional<Gemm> joined = Joined(frame);
  if (!joined) product_->Allocate(frame);
  return joined;
}

void ProductSumStep::Launch(Frame& frame, const std::optional<Gemm>& joined) const {
  if (joined) return product_->With(frame, [&](Context& c) { c.device().Run(*joined); });
  product_->Launch(frame);
  sum_->Launch(frame);
}

void ProductSumStep::Run(Frame& frame) const { Launch(frame, PrepareJoined(frame)); }
void ProductSumStep::Prepare(Frame& frame) const { PrepareJoined(frame); }
void ProductSumStep::Launch(Frame& frame) const { Launch(frame, Joined(frame)); }

}  // namespace oarlock
