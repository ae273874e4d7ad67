// The GPUs' memory, and the library that provides it, which is loaded at first use.
#pragma once

#include <map>
#include <string>

#include "paddle/core/storage.h"

namespace oarlock {

// Memory that the host reaches only by copies. They take effect in the order of all other work at the place.
class GpuMemory : public Allocator {
 public:
  // Null for the host's.
  static GpuMemory* Of(Allocator& allocator) {
    return is_cpu_place(allocator.place()) ? nullptr : static_cast<GpuMemory*>(&allocator);
  }

  // The host's side of a copy may be used as soon as the call returns.
  virtual void CopyFromHost(const Tensor& from, void* to) = 0;
  virtual void CopyToHost(const void* from, void* to, size_t bytes) = 0;
  virtual void CopyWithin(const void* from, void* to, size_t bytes) = 0;
  // Finishes all work, for a user who takes a pointer into the storage and may write through it at any time.
  virtual void Expose(const Storage& storage) = 0;
  // Hands the memory that is not in use back to the driver.
  virtual void Trim() = 0;
  // Bytes held, and counts of launches, copies and waits so far.
  virtual std::map<std::string, int64_t> Statistics() = 0;
};

// What the library's function OarlockGpuLibrary returns. Its allocators are also Devices.
class GpuLibrary {
 public:
  virtual ~GpuLibrary() = default;
  virtual int Count() = 0;  // Throws with the reason if there is no GPU.
  virtual GpuMemory* Open(int id) = 0;
};

// How many GPUs can be used; 0 if the library, NVIDIA's libraries or the driver are missing.
int GpuCount();
// Throws with what is missing.
GpuMemory& OpenGpu(int id);

// Whether any tensor can be on a GPU yet.
bool AnyGpuIsOpen();

// The tensor with its LoD, and with its elements at that place: itself, or a copy.
Tensor AtPlace(const Tensor& tensor, const Place& place);

}  // namespace oarlock
