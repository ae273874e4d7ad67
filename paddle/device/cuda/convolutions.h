#pragma once

#include <cudnn.h>

#include <unordered_map>

#include "paddle/device/cuda/status.h"
#include "paddle/device/gpu/driver.h"

namespace oarlock::cuda {

// Convolutions through cuDNN.
class Convolutions {
 public:
  explicit Convolutions(cudaStream_t stream);
  ~Convolutions();

  std::optional<size_t> Workspace(const gpu::ConvolutionCall::Shape& shape);
  void Issue(const gpu::ConvolutionCall& call);

 private:
  class Plan;

  const Plan& PlanFor(const gpu::ConvolutionCall::Shape& shape, size_t most_bytes);

  Owned<cudnnHandle_t, cudnnDestroy> handle_;
  std::unordered_map<std::string, std::unique_ptr<Plan>> plans_;
};

}  // namespace oarlock::cuda
