// How a kernel reports bad input. NVRTC compiles this file too.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define OARLOCK_KERNEL __device__ __forceinline__
#define OARLOCK_UNROLL(times) _Pragma(OARLOCK_QUOTED(unroll times))
#define OARLOCK_QUOTED(text) #text
#else
#define OARLOCK_KERNEL inline
#define OARLOCK_UNROLL(times)
#endif

namespace oarlock::gpu {

// The first thing that one host thread's kernels have found wrong. Until the host has read it, that thread's later
// kernels do nothing, so none follows a bad index or updates a weight.
struct Fault {
  enum Kind : int { kNone, kId, kIndex, kLabel, kDivision };

  OARLOCK_KERNEL void Report(Kind what, int64_t found = 0, int64_t where = 0, int64_t end = 0) {
#ifdef __CUDACC__
    if (atomicCAS(&kind, kNone, what) != kNone) return;
#else
    if (kind != kNone) return;
    kind = what;
#endif
    value = found;
    position = where;
    limit = end;
  }

  int kind;
  int64_t value, position, limit;
};

// The start of every kernel's argument. From compute capability 9.0 a kernel starts before the last one has ended, and
// each of its threads calls Enter first and Leave last.
struct KernelHead {
  // False if a fault has stopped the run.
  OARLOCK_KERNEL bool Enter() const {
#if __CUDA_ARCH__ >= 900
    if (beside == 0) asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    return fault == nullptr || fault->kind == Fault::kNone;
  }

  // The next wave waits only for the last kernel of this one, so none may end before the one before it.
  OARLOCK_KERNEL void Leave() const {
#if __CUDA_ARCH__ >= 900
    if (beside != 0 && blockIdx.x == 0 && threadIdx.x == 0) asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  }

  Fault* fault;  // Null if there can be none, or if the kernel must run all the same.
  int64_t tasks;
  int64_t beside;  // It is in the same wave as the kernel before it.
};

}  // namespace oarlock::gpu
