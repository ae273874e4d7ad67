#pragma once

// Marks a function that both the host and a GPU's kernels call. A constexpr function needs no mark.
#ifdef __CUDACC__
#define OARLOCK_PORTABLE __host__ __device__
#else
#define OARLOCK_PORTABLE
#endif
