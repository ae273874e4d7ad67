#pragma once

#include <array>

#include "paddle/device/primitives.h"

namespace oarlock {

// Runs the primitives at one place. An op that is written over these runs on every device.
class Device {
 public:
  // Throws if the place cannot be used.
  static Device& For(const Place& place);

  virtual ~Device() = default;
  virtual Allocator& allocator() = 0;

  // A primitive is a struct of arguments for which cpu::Launch is declared. Each family has a header of its own, so a
  // new one recompiles only the ops that use it.
  template <typename Primitive>
  void Run(const Primitive& primitive) {
    Launch(cpu::Cpu(), primitive);
  }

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
