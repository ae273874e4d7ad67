// The primitives that move elements without looking at them.

#include <cstring>

#include "paddle/core/convert.h"
#include "paddle/core/shape.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/rows.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

constexpr int64_t kBytesPerCycle = 16;

// Part `index` of `parts`: some of the rows, or some of the only row.
RowCopy Part(RowCopy copy, int64_t index, int64_t parts) {
  const bool by_rows = copy.rows > 1;
  int64_t& extent = by_rows ? copy.rows : copy.bytes;
  const int64_t share = by_rows ? DivideUp(extent, parts) : RoundUp(DivideUp(extent, parts), 64);
  const int64_t begin = std::min(extent, share * index);
  extent = std::min(share, extent - begin);
  copy.from = static_cast<const char*>(copy.from) + begin * (by_rows ? copy.from_pitch : 1);
  copy.to = static_cast<char*>(copy.to) + begin * (by_rows ? copy.to_pitch : 1);
  return copy;
}

}  // namespace

void Launch(Cpu /*on*/, std::span<const RowCopy> copies) {
  int64_t bytes = 0;
  // Repeating a row reads nothing, so while the result fits in cache, sharing that only scatters it over the cores.
  for (const RowCopy& copy : copies) bytes += copy.bytes * (copy.from_pitch == 0 ? DivideUp(copy.rows, 8) : copy.rows);
  const int threads = ThreadsFor(bytes / kBytesPerCycle, bytes);
  OnThreads(threads, [&](int thread) {
    for (const RowCopy& copy : copies) CopyRows(threads == 1 ? copy : Part(copy, thread, threads));
  });
}

void CpuDevice::Fill(Tensor& tensor, const void* value, DType type) {
  int64_t element = 0;
  Convert(value, type, &element, tensor.type(), 1);
  const auto size = static_cast<int64_t>(SizeOfType(tensor.type()));
  ParallelFor(tensor.numel(), tensor.numel() * size / kBytesPerCycle, [&](int64_t begin, int64_t end) {
    RepeatElements(&element, size, 1, end - begin, BytesOf(tensor) + begin * size);
  });
}

void CpuDevice::Upload(const void* from, void* to, size_t bytes) {
  std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
}

}  // namespace oarlock::cpu
