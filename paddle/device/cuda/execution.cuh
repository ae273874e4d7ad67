// How the kernels of ../gpu run on CUDA. launch.h includes this.
#pragma once

#include <cuda_runtime.h>

namespace oarlock::gpu {

// The threads of one block, in whole warps. All of them must reach each Sync and Reduce.
struct Team {
  OARLOCK_KERNEL int lane() const { return static_cast<int>(threadIdx.x); }
  OARLOCK_KERNEL int size() const { return static_cast<int>(blockDim.x); }
  OARLOCK_KERNEL void Sync() const { __syncthreads(); }

  // Every thread gets the same result. `combine` must commute.
  template <typename T, typename Combine>
  OARLOCK_KERNEL T Reduce(T value, const Combine& combine) const {
    struct Words {
      uint32_t each[sizeof(T) / 4];
    };
    static_assert(sizeof(Words) == sizeof(T));
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) {
      Words words = BitCast<Words>(value);
      for (uint32_t& word : words.each) word = __shfl_xor_sync(0xffffffff, word, distance);
      value = combine(value, BitCast<T>(words));
    }
    if (size() == 32) return value;
    __shared__ Words of_warps[32];
    if (lane() % 32 == 0) of_warps[lane() / 32] = BitCast<Words>(value);
    Sync();
    value = BitCast<T>(of_warps[0]);
#pragma unroll 1
    for (int warp = 1; warp < size() / 32; ++warp) value = combine(value, BitCast<T>(of_warps[warp]));
    Sync();
    return value;
  }

  // Calls take(i, the team's sum of terms[i]) on one thread for each i. kCount is a power of two up to 32.
  template <typename T, int kCount, typename Take>
  OARLOCK_KERNEL void SumEach(T (&terms)[kCount], const Take& take) const {
    // Partners swap the halves that they do not keep, until each has the one term that its lane names.
#pragma unroll
    for (int half = kCount / 2; half > 0; half /= 2) {
      const bool upper = (lane() & half) != 0;
#pragma unroll
      for (int i = 0; i < half; ++i) {
        const T kept = upper ? terms[half + i] : terms[i];
        terms[i] = kept + __shfl_xor_sync(0xffffffff, upper ? terms[i] : terms[half + i], half);
      }
    }
    T sum = terms[0];
#pragma unroll
    for (int distance = kCount; distance < 32; distance *= 2) sum += __shfl_xor_sync(0xffffffff, sum, distance);
    if (size() > 32) {
      __shared__ T of_warps[32][kCount];
      if (lane() % 32 < kCount) of_warps[lane() / 32][lane() % 32] = sum;
      Sync();
      for (int warp = 1; warp < size() / 32 && lane() < kCount; ++warp) sum += of_warps[warp][lane()];
      Sync();
    }
    if (lane() < kCount) take(lane(), sum);
  }
};

template <typename T>
OARLOCK_KERNEL void AtomicAdd(T* total, T term) {
  using Native = std::conditional_t<std::is_same_v<T, uint64_t>, unsigned long long, T>;
  atomicAdd(reinterpret_cast<Native*>(total), static_cast<Native>(term));
}

template <typename Kernel>
__global__ __launch_bounds__(256) void RunEach(const __grid_constant__ Argument<Kernel> argument) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  const int64_t tasks = argument.head.Enter() ? argument.head.tasks : 0;
#pragma unroll 1
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < tasks; i += step) argument.kernel(i);
  argument.head.Leave();
}

// No kernel of teams reports a fault, so all its threads agree on whether to stop.
template <typename Kernel>
__global__ __launch_bounds__(1024) void RunTeams(const __grid_constant__ Argument<Kernel> argument) {
  const int64_t tasks = argument.head.Enter() ? argument.head.tasks : 0;
#pragma unroll 1
  for (int64_t i = blockIdx.x; i < tasks; i += gridDim.x) argument.kernel(Team(), i);
  argument.head.Leave();
}

template <typename Kernel>
const void* EachEntry() {
  return reinterpret_cast<const void*>(&RunEach<Kernel>);
}

template <typename Kernel>
const void* TeamEntry() {
  return reinterpret_cast<const void*>(&RunTeams<Kernel>);
}

}  // namespace oarlock::gpu
