#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "paddle/core/error.h"

namespace oarlock::cuda {

inline void Check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next library call would report it again.
  Fail({"CUDA could not ", action, ": ", cudaGetErrorString(status)},
       status == cudaErrorMemoryAllocation ? ErrorCode::kOutOfMemory : ErrorCode::kInvalidArgument);
}

// Owns a library's handle, which is a pointer, and is made by a function that takes its address.
template <typename Handle, auto destroy>
class Owned {
 public:
  Owned() = default;
  ~Owned() {
    if (handle_ != nullptr) destroy(handle_);
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  Handle* address() { return &handle_; }
  operator Handle() const { return handle_; }

 private:
  Handle handle_ = nullptr;
};

// For keys of tables, which have no padding.
template <typename T>
std::string BytesOfKey(const T& key) {
  return {reinterpret_cast<const char*>(&key), sizeof(key)};
}

// Shapes that change with every call must not pile up.
constexpr size_t kMostPlans = 4096;

}  // namespace oarlock::cuda
