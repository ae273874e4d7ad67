// Reading and adding rows of a table by index.
#include <algorithm>
#include <cstring>

#include "paddle/core/shape.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

// The rows of a table that indices name. They lie anywhere in memory, so each is fetched some turns before its own.
class Rows {
 public:
  Rows(const Tensor& table, const Tensor& indices)
      : table_(BytesOf(table)),
        bytes_(RowBytes(table)),
        indices_(indices.raw()),
        count_(indices.numel()),
        narrow_(indices.type() == DType::INT32) {}

  int64_t IndexAt(int64_t i) const {
    return narrow_ ? static_cast<const int32_t*>(indices_)[i] : static_cast<const int64_t*>(indices_)[i];
  }

  // The index has not been checked, but no address is bad for a fetch. GCC would drop a call that only fetches.
  [[gnu::always_inline]] void Fetch(int64_t i) const {
    constexpr int64_t kLine = 64;
    if (i >= count_) return;
    const uintptr_t row = reinterpret_cast<uintptr_t>(table_) + static_cast<uintptr_t>(IndexAt(i)) * bytes_;
    for (int64_t at = 0; at < std::min(bytes_, 8 * kLine); at += kLine) {
      __builtin_prefetch(reinterpret_cast<const void*>(row + at));  // NOLINT(performance-no-int-to-ptr)
    }
  }

  int64_t Lead() const { return bytes_ <= 128 ? 16 : 4; }

 private:
  const char* table_;
  int64_t bytes_;
  const void* indices_;
  int64_t count_;
  bool narrow_;
};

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
    const Rows named(*scatter.table, *scatter.indices);
    for (int64_t i = 0; i < count; ++i) {
      if (threads == 1) named.Fetch(i + named.Lead());
      const int64_t index = named.IndexAt(i);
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
    const Rows named(*gather.table, *gather.indices);
    for (int64_t i = begin; i < end; ++i) {
      named.Fetch(i + named.Lead());
      const int64_t index = named.IndexAt(i);
      char* to = BytesOf(*gather.output) + i * bytes;
      if (index == gather.zero_index) {
        std::memset(to, 0, bytes);
      } else {
        CheckRow(index, i, rows);
        const char* from = BytesOf(*gather.table) + index * bytes;
        bytes == sizeof(float) ? std::memcpy(to, from, sizeof(float)) : std::memcpy(to, from, bytes);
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
