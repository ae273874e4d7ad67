#pragma once

#include <array>
#include <typeinfo>

#include "paddle/device/primitives.h"

namespace oarlock {

// Runs the primitives at one place. An op that is written over these runs on every device.
class Device {
 public:
  // Throws if the place cannot be used.
  static Device& For(const Place& place);

  // How far Advance takes the work that has been handed over. A GPU gathers it, and runs it while the host goes on.
  enum Progress : uint8_t {
    kChecked,  // Any that can still find a bad index has ended.
    kStarted,  // That, and the rest is under way.
    kEnded,
  };

  explicit Device(bool is_cpu = true) : is_cpu_(is_cpu) {}
  virtual ~Device() = default;

  bool is_cpu() const { return is_cpu_; }
  virtual Allocator& allocator() = 0;

  // A primitive is a struct of arguments for which cpu::Launch is declared. Each family has a header of its own, so a
  // new one recompiles only the ops that use it.
  template <typename Primitive>
  void Run(const Primitive& primitive) {
    __builtin_expect(is_cpu_, 1) ? Launch(cpu::Cpu(), primitive) : Dispatch(typeid(Primitive), &primitive);
  }
  // Run, on any device but the CPU.
  virtual void Dispatch(const std::type_info& /*type*/, const void* /*primitive*/) {}
  // Throws what the work has found wrong. With `wanted` tensors it ends, and reading them takes no further wait.
  virtual void Advance(Progress /*until*/, std::span<const Tensor* const> /*wanted*/ = {}) {}

  // Sets every element to `value`, which is one host element of type `type`, converted.
  virtual void Fill(Tensor& tensor, const void* value, DType type) = 0;
  // Copies from the host.
  virtual void Upload(const void* from, void* to, size_t bytes) = 0;
  // The elements, readable on the host until the tensor changes.
  virtual const Tensor& OnHost(const Tensor& tensor) = 0;

  template <typename T>
  void Fill(Tensor& tensor, T value) {
    Fill(tensor, &value, kDTypeOf<T>);
  }

 private:
  bool is_cpu_;
};

// Gathers copies and hands them to the device in batches. Call Flush at the end.
class Copier {
 public:
  explicit Copier(Device& device) : device_(device) {}

  void Add(const RowCopy& copy) {
    if (copy.bytes == 0 || copy.rows == 0) return;
    if (count_ == kBatch) Flush();
    batch_.copies[count_++] = copy;
  }

  void Flush() {
    if (count_ > 0) device_.Run(std::span<const RowCopy>(batch_.copies, count_));
    count_ = 0;
  }

 private:
  static constexpr size_t kBatch = 64;

  Device& device_;
  size_t count_ = 0;
  union Uninitialized {
    Uninitialized() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
    RowCopy copies[kBatch];
  } batch_;
};

inline char* BytesOf(const Tensor& tensor) { return static_cast<char*>(tensor.raw()); }

}  // namespace oarlock
