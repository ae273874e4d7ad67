// Kernels are plain structs of arguments with a call operator. nvcc compiles them for GPUs, and the host's compiler for
// the tests' mock. Each has a header that defines Team, AtomicAdd, EachEntry and TeamEntry.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "paddle/device/gpu/element.h"
#include "paddle/device/gpu/gpu.h"

namespace oarlock::gpu {

template <typename Kernel>
struct Argument {
  KernelHead head;
  Kernel kernel;
};

}  // namespace oarlock::gpu

#ifdef __CUDACC__
#include "paddle/device/cuda/execution.cuh"
#else
#include "tests/mock_gpu/execution.h"
#endif

namespace oarlock::gpu {

constexpr int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Fewer threads than this leave a large GPU partly idle.
constexpr int64_t kThreadsToFill = int64_t{1} << 17;
constexpr int64_t kLargestTeam = 1024;

template <typename Kernel>
void Enqueue(Gpu& gpu, const KernelCall& call, const KernelHead& head, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel> && alignof(Kernel) <= 8);
  constexpr int64_t kMostBlocks = int64_t{1} << 20;
  if (head.tasks <= 0) return;
  Argument<Kernel> argument{head, kernel};
#if !defined(__CUDA_ARCH__) && !defined(__clang__)
  __builtin_clear_padding(&argument);  // Or equal calls might differ, and get no graph.
#endif
  gpu.queue().Push({call.entry, std::min(call.blocks, kMostBlocks), call.threads}, &argument, sizeof(argument));
}

// Calls kernel(i) for each i below `count`, in any order.
template <typename Kernel>
void ForEach(Gpu& gpu, int64_t count, const Kernel& kernel, bool after_faults_too = false) {
  constexpr int64_t kThreads = 256;
  Enqueue(gpu, {EachEntry<Kernel>(), DivideUp(count, kThreads), kThreads},
          {after_faults_too ? nullptr : gpu.PossibleFault(), count}, kernel);
}

// Calls kernel(team, i) on each thread of a team, for each i below `count`. A team has about `threads` threads.
template <typename Kernel>
void ForTeams(Gpu& gpu, int64_t count, int64_t threads, const Kernel& kernel) {
  Enqueue(gpu, {TeamEntry<Kernel>(), count, std::clamp<int64_t>(DivideUp(threads, 32) * 32, 32, kLargestTeam)},
          {gpu.PossibleFault(), count}, kernel);
}

// A team of one.
struct Alone {
  static constexpr int lane() { return 0; }
  static constexpr int size() { return 1; }
  constexpr void Sync() const {}
  template <typename T, typename Combine>
  constexpr T Reduce(T value, const Combine& /*combine*/) const {
    return value;
  }
};

template <typename Kernel>
struct EachAlone {
  OARLOCK_KERNEL void operator()(int64_t i) const { kernel(Alone(), i); }
  Kernel kernel;
};

// For a kernel that works on lines: a team for each if their elements are adjacent and many, else a thread.
template <typename Kernel>
void ForLines(Gpu& gpu, int64_t count, int64_t length, bool adjacent, const Kernel& kernel) {
  if (length < (adjacent ? 16 : 256) || (!adjacent && count > 1024))
    return ForEach(gpu, count, EachAlone<Kernel>{kernel});
  ForTeams(gpu, count, length / (count < 256 ? 2 : 8), kernel);
}

template <typename AnyTeam, typename T>
OARLOCK_KERNEL T Sum(const AnyTeam& team, T value) {
  return team.Reduce(value, [](T a, T b) { return a + b; });
}

template <typename T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();

// Calls task(T()) with float or double.
template <typename Task>
void WithReal(DType type, const Task& task) {
  if (type == DType::FP32) return task(float{});
  if (type == DType::FP64) return task(double{});
  Fail({"this op does not compute in ", type, " on a GPU"}, ErrorCode::kUnimplemented);
}

// Calls task(T()) with the type in which elements add. Integers wrap around.
template <typename Task>
void WithAddend(DType type, const Task& task) {
  if (type == DType::INT32) return task(uint32_t{});
  type == DType::INT64 ? task(uint64_t{}) : WithReal(type, task);
}

struct alignas(16) LongWord {
  uint64_t low, high;
};

// Calls task(Word()) with the widest type whose size divides `bits`: addresses and lengths, joined by `|`.
template <typename Task>
void WithWord(uint64_t bits, const Task& task) {
  switch (std::countr_zero(bits)) {
    case 0: return task(uint8_t{});
    case 1: return task(uint16_t{});
    case 2: return task(uint32_t{});
    case 3: return task(uint64_t{});
    default: return task(LongWord{});
  }
}

inline uint64_t Bits(const void* address) { return reinterpret_cast<uintptr_t>(address); }

// The last i below `count` for which start(i) is at most `value`. The starts rise, from one that is.
template <typename Start>
OARLOCK_KERNEL int64_t Locate(int64_t count, int64_t value, const Start& start) {
  int64_t low = 0;
  for (int64_t high = count; high - low > 1;) {
    const int64_t middle = (low + high) / 2;
    (start(middle) <= value ? low : high) = middle;
  }
  return low;
}

OARLOCK_KERNEL int64_t SegmentOf(const Segments& segments, int64_t row) {
  return Locate(segments.count, row, [&](int64_t i) { return segments.Begin(i); });
}

// The type in which a kernel computes on elements of this one.
inline DType ArithmeticType(DType type) {
  return type == DType::FP64 ? type : Contains(kFloats, type) ? DType::FP32 : DType::INT64;
}

}  // namespace oarlock::gpu
