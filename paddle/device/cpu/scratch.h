#pragma once

#include "paddle/core/types.h"

namespace oarlock::cpu {

// Working memory for one kernel, from this thread's arena. It is aligned for any vector, and not initialised.
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(int64_t bytes) { Allocate(bytes); }
  ~Scratch() {
    if (bytes_.IsInitialized()) Return();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  void* Allocate(int64_t bytes);  // Once at most.

  template <typename T>
  T* As() const {
    return static_cast<T*>(bytes_.raw());
  }

 private:
  void Return();

  Tensor bytes_;
};

}  // namespace oarlock::cpu
