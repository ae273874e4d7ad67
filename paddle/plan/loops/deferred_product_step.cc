#include "paddle/plan/loops/deferred_product_step.h"

#include "paddle/ops/training/sparse.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

constexpr int64_t kMostRows = 256;
constexpr int64_t kLeastSharedWidth = 64;
// The pending value is an array of these. The last has only the product's shape.
enum Part { kLeft, kRight, kResult, kParts };

}  // namespace

void DeferredProductStep::Run(Frame& frame) const {
  product_->Infer(frame);
  if (!frame.inspect && product_->With(frame, [&](Context& c) { return Collect(frame, c); })) {
    frame[addition_->node().outputs[0]].MoveFrom(frame[addition_->node().inputs[0]]);
    return;
  }
  product_->Allocate(frame);
  product_->Launch(frame);
  addition_->Run(frame);
}

bool DeferredProductStep::Collect(Frame& frame, Context& c) const {
  const Tensor& result = c[Output{0, 1}];
  const Gemm gemm = static_cast<const Product&>(*product_->node().op).Describe(c, result);
  if (gemm.batch != 1 || gemm.alpha != 1 || gemm.a.row_stride != 1 || gemm.b.column_stride != 1 || gemm.k > kMostRows)
    return false;

  if (frame[node_.pending].IsInitialized()) {
    const TensorArray& earlier = frame[node_.pending].Get<TensorArray>();
    if (earlier[kLeft].dims()[0] + gemm.k > kMostRows || earlier[kLeft].dims()[1] != gemm.m ||
        earlier[kResult].dims() != result.dims() || earlier[kResult].type() != gemm.type) {
      Flush(frame, c, frame[addition_->node().inputs[0]]);
    }
  }
  // Only now, since a flush destroys the array.
  TensorArray& pending = *frame[node_.pending].GetMutable<TensorArray>();
  if (pending.empty()) {
    pending.assign(kParts, result);
    for (const auto& [part, width] : {std::pair{kLeft, gemm.m}, std::pair{kRight, gemm.n}}) {
      c.Allocate(pending[part].Resize({kMostRows, width}));
      pending[part].mutable_dims()[0] = 0;
    }
  }
  const auto size = static_cast<int64_t>(SizeOfType(gemm.type));
  Copier copier(c.device());
  for (const auto& [part, from] : {std::pair{kLeft, gemm.a.Transposed()}, std::pair{kRight, gemm.b}}) {
    Tensor& rows = pending[part];
    copier.Add(
        {from.data, BytesOf(rows) + Bytes(rows), RowBytes(rows), gemm.k, from.row_stride * size, RowBytes(rows)});
    rows.mutable_dims()[0] += gemm.k;
  }
  copier.Flush();
  return true;
}

void DeferredProductStep::Flush(const Frame& frame, const Context& c, Variable& total) const {
  const TensorArray& pending = frame[node_.pending].Get<TensorArray>();
  const Tensor& model = pending[kResult];
  const bool in_place =
      total.IsType<Tensor>() && total.Get<Tensor>().dims() == model.dims() && TypeOf(total) == model.type();
  Variable term;
  Tensor& result = in_place ? *total.GetMutable<Tensor>() : *term.GetMutable<Tensor>() = model;
  in_place ? MakeWritable(c, result) : c.Allocate(result);
  const int64_t m = pending[kLeft].dims()[1];
  const int64_t n = pending[kRight].dims()[1];
  // Another core would have to fetch these rows, and this one to win their buffers back, which only wide factors repay.
  const ThreadLimit limit(m * n < kLeastSharedWidth * (m + n) ? 1 : 0);
  c.device().Run(Gemm{.type = model.type(),
                      .m = m,
                      .k = pending[kLeft].dims()[0],
                      .n = n,
                      .a = {pending[kLeft].raw(), 1, m},
                      .b = {pending[kRight].raw(), n},
                      .c = result.raw(),
                      .c_stride = n,
                      .addend = in_place ? result.raw() : nullptr,
                      .addend_stride = n});
  AddGradient(c, total, term);
  frame.resources.arena->Reclaim(term);
  frame.Release(node_.pending);
}

void DeferredProductStep::AfterLoop(Frame& frame) const {
  if (frame[node_.pending].IsInitialized())
    product_->With(frame, [&](Context& c) { Flush(frame, c, frame[node_.total]); });
}

}  // namespace oarlock
