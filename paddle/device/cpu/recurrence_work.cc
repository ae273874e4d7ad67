#include "paddle/device/cpu/recurrence_work.h"

#include <numeric>

#include "paddle/device/threads.h"

namespace oarlock::cpu {

WeightMatrix WeightMatrix::First(const Recurrence& r, const Tensor* weight) {
  return {weight, 0, r.steps.hidden->dims()[1], (r.IsGru() ? 2 : r.GateCount()) * r.size, r.IsTransposed()};
}

WeightMatrix WeightMatrix::Second(const Recurrence& r, const Tensor* weight, const Tensor* projection) {
  return {r.IsGru() ? weight : projection, r.IsGru() ? 2 * r.size * r.size : 0, r.size, r.steps.hidden->dims()[1],
          false};
}

StateProduct::StateProduct(const WeightMatrix& matrix, int64_t rows_in_all, Memo* memo) {
  if (matrix.tensor == nullptr) return;
  gemm_.type = matrix.tensor->type();
  gemm_.k = matrix.k;
  gemm_.n = matrix.n;
  gemm_.b = matrix.transposed ? Matrix{matrix.data(), 1, matrix.k} : Matrix{matrix.data(), matrix.n};
  gemm_.b_storage = matrix.tensor->storage();
  gemm_.memo = memo;
  const PanelLayout layout(gemm_.type, gemm_.k, gemm_.n);
  panel_count_ = layout.count();
  panels_ = PanelsFor(gemm_, layout, rows_in_all, scratch_);
}

void StateProduct::Multiply(const void* state, int64_t state_pitch, int64_t rows, void* result, int64_t result_pitch,
                            bool accumulate) const {
  Gemm gemm = gemm_;
  gemm.a = {state, state_pitch};
  gemm.c = result;
  gemm.c_stride = gemm.addend_stride = result_pitch;
  gemm.addend = accumulate ? result : nullptr;
  ParallelFor(panel_count_, ProductCycles(rows, gemm.k, gemm.n),
              [&](int64_t begin, int64_t end) { MultiplyPanels(gemm, panels_, 0, rows, begin, end); });
}

Deal::Deal(const Recurrence& r) : count_(r.sequences.count), order_(count_ * int64_t{sizeof(int64_t)}) {
  auto* order = order_.As<int64_t>();
  std::iota(order, order + count_, 0);
  std::sort(order, order + count_, [&](int64_t a, int64_t b) {
    return std::pair(r.sequences.Length(b), a) < std::pair(r.sequences.Length(a), b);
  });
  // Weights that do not fit the second-level cache are read from further away, for more sequences at a time.
  const int64_t weights = r.weight->numel() + (r.projection != nullptr ? r.projection->numel() : 0);
  const bool cached = weights * SizeOfType(r.weight->type()) <= 512 * 1024;
  threads_ = ThreadsFor(r.sequences.Rows() * (weights / 32 + 4 * r.size), cached ? count_ : count_ / (2 * kTileRows));
  capacity_ = std::min(cached ? 2 * kTileRows : kMostSlots, DivideUp(count_, threads_));
}

}  // namespace oarlock::cpu
