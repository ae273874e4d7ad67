#pragma once

#include "paddle/device/primitives.h"
#include "paddle/device/threads.h"

namespace oarlock {

// Calls kernel(i, j, k) for all indices below `counts`. A kernel is a functor from kernels/, which every device
// compiles; its pointers are to the device's memory.
template <typename Kernel>
struct ForEach {
  Kernel kernel;
  int64_t counts[3];
  int64_t cycles;  // Of one call, roughly.
  // Whether calls with the same i may Accumulate into one element. The CPU then makes them in order, on one thread.
  bool accumulates;
  std::span<const Tensor*const> reads, writes;  // All that the kernel points into. It may also read the latter.
};

namespace cpu {

template <typename Kernel>
void Launch(Cpu /*on*/, const ForEach<Kernel>& each) {
  const int64_t rows = each.counts[1];
  const int64_t columns = each.counts[2];
  const int64_t calls = each.counts[0] * rows * columns;
  if (calls == 0) return;
  const int64_t grain = each.accumulates ? rows * columns : 1;
  ParallelFor(
      calls / grain, calls * each.cycles, [&](int64_t begin, int64_t end) __attribute__((flatten)) {
        const Kernel kernel = each.kernel;  // The compiler then knows that no store changes it.
        begin *= grain;
        end *= grain;
        for (int64_t line = begin / columns; line * columns < end; ++line) {
          const int64_t i = line / rows;
          const int64_t j = line % rows;
          const int64_t last = std::min(columns, end - line * columns);
          for (int64_t k = std::max<int64_t>(begin - line * columns, 0); k < last; ++k) kernel(i, j, k);
        }
      });
}

}  // namespace cpu
}  // namespace oarlock
