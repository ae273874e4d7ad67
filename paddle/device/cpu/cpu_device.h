#pragma once

#include "paddle/device/device.h"

namespace oarlock::cpu {

class CpuDevice final : public Device {
 public:
  Allocator& allocator() override { return Allocator::For({}); }

  void Fill(Tensor& tensor, const void* value, DType type) override;
  void Upload(const void* from, void* to, size_t bytes) override;
  const Tensor& OnHost(const Tensor& tensor) override { return tensor; }
};

// Kernels compute in three types; the others are converted to the nearest.
inline DType ArithmeticType(DType type) {
  if (type == DType::FP64) return type;
  return Contains(kFloats, type) ? DType::FP32 : DType::INT64;
}

inline int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t RoundUp(int64_t a, int64_t multiple) { return DivideUp(a, multiple) * multiple; }

}  // namespace oarlock::cpu
