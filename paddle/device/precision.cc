#include "paddle/device/precision.h"

namespace oarlock {

DType& FactorType() {
  thread_local DType type = DType::FP32;
  return type;
}

}  // namespace oarlock
