#include <cub/device/device_radix_sort.cuh>

#include "paddle/device/cuda/radix_sort.h"

namespace oarlock::cuda {

cudaError_t RadixSort(void* workspace, size_t& workspace_bytes, const uint64_t* keys, uint64_t* sorted_keys,
                      const int64_t* values, int64_t* sorted_values, int64_t count, int bits, cudaStream_t stream) {
  return cub::DeviceRadixSort::SortPairs(workspace, workspace_bytes, keys, sorted_keys, values, sorted_values, count, 0,
                                         bits, stream);
}

}  // namespace oarlock::cuda
