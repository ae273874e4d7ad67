#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace oarlock::cuda {

// CUB's stable sort. With a null workspace it only sets `workspace_bytes`.
cudaError_t RadixSort(void* workspace, size_t& workspace_bytes, const uint64_t* keys, uint64_t* sorted_keys,
                      const int64_t* values, int64_t* sorted_values, int64_t count, int bits, cudaStream_t stream);

}  // namespace oarlock::cuda
