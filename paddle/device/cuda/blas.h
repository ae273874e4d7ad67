#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>

#include <unordered_map>

#include "paddle/device/cuda/status.h"
#include "paddle/device/gpu/driver.h"

namespace oarlock::cuda {

// Products through cuBLAS, and through cuBLASLt where they add a bias.
class Blas {
 public:
  explicit Blas(cudaStream_t stream);

  bool CanAddBias(const gpu::ProductCall& call) { return PlanFor(call).found; }
  void Issue(const gpu::ProductCall& call);

 private:
  struct Plan {
    Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> product;
    Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy> layouts[3];
    cublasLtMatmulHeuristicResult_t choice{};
    bool found = false;
  };

  const Plan& PlanFor(const gpu::ProductCall& call);

  cudaStream_t stream_;
  Owned<void*, cudaFree> workspace_;
  Owned<cublasHandle_t, cublasDestroy> handle_;
  Owned<cublasLtHandle_t, cublasLtDestroy> light_;
  std::unordered_map<std::string, std::unique_ptr<Plan>> plans_;
};

}  // namespace oarlock::cuda
