// Reading and adding rows of a table by index.
#include <cstring>

#include "paddle/core/convert.h"
#include "paddle/core/shape.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

int64_t IndexAt(const Tensor& indices, int64_t i) {
  return indices.type() == DType::INT32 ? ElementAs<int32_t>(indices, i) : ElementAs<int64_t>(indices, i);
}

void CheckRow(int64_t index, int64_t position, int64_t rows) {
  if (index >= 0 && index < rows) return;
  Fail({"id ", index, " at position ", position, " is outside the range [0, ", rows, ")"}, ErrorCode::kOutOfRange);
}

template <typename T>
void AddRows(const ScatterAdd& scatter) {
  const int64_t rows = scatter.table->dims()[0];
  const int64_t width = Extent(scatter.table->dims(), 1);
  const int64_t count = scatter.indices->numel();
  // Each thread owns some rows of the table, so the order of the additions does not depend on their number.
  const int threads = ThreadsFor(count * width / 4, rows);
  OnThreads(threads, [&](int thread) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = IndexAt(*scatter.indices, i);
      if (index == scatter.skipped_index) continue;
      CheckRow(index, i, rows);
      if (threads > 1 && index % threads != thread) continue;
      const T* from = static_cast<const T*>(scatter.rows->raw()) + i * width;
      T* to = static_cast<T*>(scatter.table->raw()) + index * width;
#pragma omp simd
      for (int64_t column = 0; column < width; ++column) to[column] += from[column];
    }
  });
}

}  // namespace

void Launch(Cpu /*on*/, const Gather& gather) {
  const int64_t rows = gather.table->dims()[0];
  const int64_t bytes = RowBytes(*gather.table);
  const int64_t count = gather.indices->numel();
  ParallelFor(count, count * (20 + bytes / 16), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t index = IndexAt(*gather.indices, i);
      char* to = BytesOf(*gather.output) + i * bytes;
      if (index == gather.zero_index) {
        std::memset(to, 0, bytes);
      } else {
        CheckRow(index, i, rows);
        std::memcpy(to, BytesOf(*gather.table) + index * bytes, bytes);
      }
    }
  });
}

void Launch(Cpu /*on*/, const ScatterAdd& scatter) {
  switch (scatter.table->type()) {
    case DType::FP32: return AddRows<float>(scatter);
    case DType::FP64: return AddRows<double>(scatter);
    case DType::INT32: return AddRows<uint32_t>(scatter);
    case DType::INT64: return AddRows<uint64_t>(scatter);
    default: Fail({"rows of ", scatter.table->type(), " cannot be added by index"}, ErrorCode::kUnimplemented);
  }
}

}  // namespace oarlock::cpu
