#include "paddle/core/gpu.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "paddle/core/error.h"
#include "paddle/fluid/framework/tensor_util.h"

namespace oarlock {
namespace {

std::filesystem::path LibraryPath() {
  const char* chosen = std::getenv("OARLOCK_CUDA_LIBRARY");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&LibraryPath), &own);
  return std::filesystem::path(own.dli_fname).replace_filename("liboarlock_cuda.so");
}

std::atomic<bool> any_open = false;

struct Gpus {
  // Never destroyed, like the host's allocator.
  static Gpus& Get() {
    static auto* const gpus = new Gpus;
    return *gpus;
  }

  Gpus() {
    try {
      const std::filesystem::path path = LibraryPath();
      OARLOCK_CHECK(std::filesystem::exists(path), "Oarlock was built without its CUDA library, ", path.string());
      void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
      OARLOCK_CHECK(handle != nullptr, "CUDA 13 and cuDNN 9 are needed: ", dlerror());
      const auto entry = reinterpret_cast<GpuLibrary* (*)()>(dlsym(handle, "OarlockGpuLibrary"));
      OARLOCK_CHECK(entry != nullptr, path.string(), " is not Oarlock's CUDA library");
      library = entry();
      opened.resize(library->Count());
    } catch (const EnforceNotMet& error) {
      missing = error.what();
    }
  }

  GpuLibrary* library = nullptr;
  std::string missing;
  std::mutex mutex;
  std::vector<GpuMemory*> opened;
};

}  // namespace

int GpuCount() { return static_cast<int>(Gpus::Get().opened.size()); }

GpuMemory& OpenGpu(int id) {
  Gpus& gpus = Gpus::Get();
  if (gpus.opened.empty()) {
    Fail({"CUDAPlace(", id, ") cannot be used: ", gpus.missing, "; use CPUPlace"}, ErrorCode::kUnimplemented);
  }
  OARLOCK_CHECK(id >= 0 && id < GpuCount(), "CUDAPlace(", id, ") does not exist: there are ", GpuCount(), " GPU(s)");
  const std::lock_guard lock(gpus.mutex);
  if (gpus.opened[id] == nullptr) gpus.opened[id] = gpus.library->Open(id);
  any_open = true;
  return *gpus.opened[id];
}

bool AnyGpuIsOpen() { return any_open.load(std::memory_order_relaxed); }

Tensor AtPlace(const Tensor& tensor, const Place& place) {
  Tensor placed = tensor;
  if (tensor.IsInitialized() && tensor.place() != place) paddle::framework::TensorCopySync(tensor, place, &placed);
  return placed;
}

}  // namespace oarlock
