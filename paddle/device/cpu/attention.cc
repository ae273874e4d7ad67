#include "paddle/device/cpu/attention.h"

#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/panels.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

int64_t SizeOf(const Attention::Operand& operand, int axis) { return operand.walk.axes[operand.walk.rank + axis].size; }

// Matrix `index` of the stack, from that row on.
Matrix MatrixOf(const Attention::Operand& operand, int64_t bytes, int64_t index, int64_t row = 0) {
  if (operand.data == nullptr) return {};
  const Walk::Axis* last = operand.walk.axes + operand.walk.rank - 2;
  int64_t offset = row * last[0].stride;
  for (const Walk::Axis* axis = last; axis-- != operand.walk.axes; index /= axis->size) {
    offset += index % axis->size * axis->stride;
  }
  return {static_cast<const char*>(operand.data) + offset * bytes, last[0].stride, last[1].stride};
}

}  // namespace

void Attend(const Attention& a) {
  constexpr int64_t kScoresAtOnce = 6144;
  const auto bytes = static_cast<int64_t>(SizeOfType(a.type));
  const int64_t rows = SizeOf(a.queries, -2), depth = SizeOf(a.queries, -1);
  const int64_t keys = SizeOf(a.keys, -1), width = SizeOf(a.values, -1);
  int64_t count = 1;
  for (int axis = 0; axis < a.output.walk.rank - 2; ++axis) count *= a.output.walk.axes[axis].size;
  const int64_t block = std::min(rows, RoundUp(DivideUp(kScoresAtOnce, keys), 2 * kTileRows));
  const int64_t blocks = DivideUp(rows, block);
  const PanelLayout key_layout(a.type, depth, keys), value_layout(a.type, keys, width);
  ParallelFor(count * blocks, count * rows * keys * (depth + width + 48) / 16, [&](int64_t begin, int64_t end) {
    const ThreadLimit alone(1);
    const Scratch packed_keys(key_layout.bytes()), packed_values(value_layout.bytes()), memory(block * keys * bytes);
    Tensor scores;
    scores.set_type(a.type);
    scores.Hold(nullptr, memory.As<void>());
    for (int64_t task = begin; task < end; ++task) {
      const int64_t index = task / blocks, row = task % blocks * block;
      if (task == begin || row == 0) {
        key_layout.Pack(MatrixOf(a.keys, bytes, index), 0, key_layout.count(), packed_keys.As<void>());
        value_layout.Pack(MatrixOf(a.values, bytes, index), 0, value_layout.count(), packed_values.As<void>());
      }
      const int64_t m = std::min(block, rows - row);
      const Matrix mask = MatrixOf(a.mask, bytes, index, row);
      const Gemm first{
          a.type, m,       depth,     keys,           MatrixOf(a.queries, bytes, index, row), {}, scores.raw(),
          keys,   a.alpha, mask.data, mask.row_stride};
      MultiplyPanels(first, key_layout.Packed(packed_keys.As<void>()), 0, m, 0, key_layout.count());
      Launch(Cpu(), Softmax{&scores.Resize({m, keys}), Segments::Even(m, keys), 1, &scores});
      const Matrix output = MatrixOf(a.output, bytes, index, row);
      const Gemm second{
          a.type, m, keys, width, {scores.raw(), keys}, {}, const_cast<void*>(output.data), output.row_stride, a.beta};
      MultiplyPanels(second, value_layout.Packed(packed_values.As<void>()), 0, m, 0, value_layout.count());
    }
  });
}

}  // namespace oarlock::cpu
