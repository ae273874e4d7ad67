#pragma once

#include <mutex>
#include <thread>
#include <typeindex>

#include "paddle/core/gpu.h"
#include "paddle/core/shape.h"
#include "paddle/device/device.h"
#include "paddle/device/gpu/fault.h"
#include "paddle/device/gpu/mirrors.h"
#include "paddle/device/gpu/pool.h"
#include "paddle/device/gpu/queue.h"

namespace oarlock::gpu {

// One GPU, as a Device. All threads share its stream, and take turns.
class Gpu final : public Device, public GpuMemory {
 public:
  Gpu(int id, std::unique_ptr<Driver> driver);

  // Makes `launch` the GPUs' version of a primitive.
  template <typename Primitive, void (*launch)(Gpu&, const Primitive&)>
  static bool Implement() {
    Launchers()[typeid(Primitive)] = [](Gpu& gpu, const void* any) {
      launch(gpu, *static_cast<const Primitive*>(any));
    };
    return true;
  }

  Allocator& allocator() override { return *this; }
  void Dispatch(const std::type_info& type, const void* primitive) override;
  void Advance(Progress until, std::span<const Tensor* const> wanted) override;
  using Device::Fill;
  void Fill(Tensor& tensor, const void* value, DType type) override;
  void Upload(const void* from, void* to, size_t bytes) override;
  const Tensor& OnHost(const Tensor& tensor) override;

  Place place() const override { return paddle::platform::CUDAPlace(id_); }
  void* Allocate(size_t bytes) override;
  void Free(void* data) override;
  void CopyFromHost(const Tensor& from, void* to) override;
  void CopyToHost(const void* from, void* to, size_t bytes) override;
  void CopyWithin(const void* from, void* to, size_t bytes) override;
  void Expose(const Storage& storage) override;
  void Trim() override;
  std::map<std::string, int64_t> Statistics() override;

  // The rest serves the primitives, and what it returns lasts until the primitive has been queued. A kernel gets its
  // pointers only from these, which keeps the mirrors and the schedule true.
  const void* Read(const void* data, size_t bytes);
  void* Write(const void* data, size_t bytes);      // It may be read too.
  void* Overwrite(const void* data, size_t bytes);  // Call it after any Read of the same memory.
  void ReadInPlace(const Tensor& tensor);
  // These two give null for null.
  template <typename T = void>
  const T* In(const Tensor* tensor) {
    return tensor != nullptr ? static_cast<const T*>(Read(Resident(*tensor), Bytes(*tensor))) : nullptr;
  }
  template <typename T = void>
  T* Out(const Tensor* tensor) {
    return tensor != nullptr ? static_cast<T*>(Write(Resident(*tensor), Bytes(*tensor))) : nullptr;
  }

  // A copy of the host's elements.
  template <typename T>
  const T* Staged(const T* values, size_t count) {
    return values != nullptr ? static_cast<const T*>(Stage(values, count * sizeof(T))) : nullptr;
  }
  template <typename List>
  auto Staged(const List& values) {
    return Staged(values.data(), values.size());
  }
  Segments Staged(Segments segments) {
    segments.offsets = Staged(segments.offsets, segments.count + 1);
    return segments;
  }

  // Working memory, which is not initialised.
  Tensor Scratch(DType type, const DDim& dims);
  template <typename T>
  T* Scratch(int64_t count) {
    const Tensor bytes = Scratch(DType::UINT8, {count * static_cast<int64_t>(sizeof(T))});
    return Out<T>(&bytes);
  }

  // A copy in another type.
  Tensor Converted(const Tensor& tensor, DType type);
  void Assign(const Tensor& from, Tensor& to);

  // The elements on the host, if they are known without a wait.
  const void* Known(const void* data, size_t bytes) { return IsExposed(data) ? nullptr : mirrors_.Find(data, bytes); }
  const void* Known(const Tensor& tensor) { return Known(tensor.raw(), Bytes(tensor)); }
  // Whether the host may give the tensor its value. A weight must wait its turn behind kernels that may stop the run.
  bool HostMayWrite(const Tensor& tensor) const;

  // For the next kernel's head: null if no kernel can have reported one.
  Fault* PossibleFault();
  // Tells that the next kernel may report a fault, so that the host looks before it trusts any result.
  Fault* ExpectFault();
  // Tells the schedule alone, for kernels that keep the mirrors true themselves.
  void Use(const void* data, bool writes) { queue_.schedule().Use(pool_.BlockOf(data), writes); }

  Driver& driver() { return *driver_; }
  Queue& queue() { return queue_; }

 private:
  class Turn;
  struct Caller {
    Fault* fault = nullptr;
    bool unchecked = false;
  };
  using Launcher = void (*)(Gpu&, const void*);

  static std::unordered_map<std::type_index, Launcher>& Launchers();

  const void* Resident(const Tensor& tensor) const;
  bool IsExposed(const void* data) const;
  const void* Stage(const void* from, size_t bytes);
  void Send(const void* from, const void* to, size_t bytes);
  void Receive(const void* from, void* to, size_t bytes, bool remember);
  void CatchUp(const void* data, size_t bytes);
  void CatchUp(const char* address, Mirrors::Mirror& mirror);
  void Wait(std::vector<Queue::Download> downloads);
  void FreeScratch();
  void Remember(const void* data, std::shared_ptr<Storage> copy);

  const int id_;
  const std::unique_ptr<Driver> driver_;
  std::recursive_mutex mutex_;  // Guards the rest.
  Pool pool_;
  Queue queue_;
  Mirrors mirrors_;
  std::map<const char*, size_t> exposed_;  // Blocks that the user may write, of which nothing can be known.
  std::unordered_map<std::thread::id, Caller> callers_;
  Caller* caller_ = nullptr;  // Whose turn it is.
  // Kept until the batch ends, unless it is much: calls that share memory cannot share a wave.
  std::vector<Tensor> scratch_;
  size_t scratch_bytes_ = 0;
};

[[noreturn]] void Raise(const Fault& fault, const char* remark = "");

// In copies.cc. The first runs even after a fault, since the host counts on it.
void CopyBytes(Gpu& gpu, const void* from, const void* to, size_t bytes);
void FillElements(Gpu& gpu, void* to, int64_t count, size_t size, uint64_t element);

}  // namespace oarlock::gpu

// After `void Launch(Gpu&, const Primitive&)`.
#define OARLOCK_ON_GPU(Primitive) \
  [[maybe_unused]] const bool kImplements##Primitive = ::oarlock::gpu::Gpu::Implement<Primitive, Launch>()
