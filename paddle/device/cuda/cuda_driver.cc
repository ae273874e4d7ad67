// The Driver for NVIDIA's GPUs, and the library's entry.
#include <unordered_map>

#include "paddle/device/cuda/blas.h"
#include "paddle/device/cuda/convolutions.h"
#include "paddle/device/cuda/exchange.h"
#include "paddle/device/cuda/map_compiler.h"
#include "paddle/device/cuda/radix_sort.h"
#include "paddle/device/gpu/gpu.h"

namespace oarlock::cuda {
namespace {

using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Stream = Owned<cudaStream_t, cudaStreamDestroy>;

struct CudaGraph final : gpu::Graph {
  void Launch() override { Check(cudaGraphLaunch(executable, stream), "launch a graph"); }

  cudaStream_t stream = nullptr;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable;  // It outlives launches that are under way.
};

class CudaDriver final : public gpu::Driver {
 public:
  explicit CudaDriver(int id) : id_(id) {
    Select();
    int major = 0, minor = 0;
    Check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, id), "describe the GPU");
    Check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, id), "describe the GPU");
    capability_ = 10 * major + minor;
    OARLOCK_CHECK(capability_ >= 75, "CUDAPlace(", id, ") has compute capability ", major, ".", minor,
                  ", and 7.5 is needed");
    // Were they to wait for the default stream, another library's use of that would break a capture.
    for (Stream* stream : {&stream_, &side_, &exchanges_})
      Check(cudaStreamCreateWithFlags(stream->address(), cudaStreamNonBlocking), "make a stream");
    for (Event& event : events_)
      Check(cudaEventCreateWithFlags(event.address(), cudaEventDisableTiming), "make an event");
  }

  int capability() const override { return capability_; }
  void Select() override { Check(cudaSetDevice(id_), "select the GPU"); }

  void* Allocate(size_t bytes) override {
    Select();
    void* data = nullptr;
    const cudaError_t status = cudaMalloc(&data, bytes);
    if (status == cudaErrorMemoryAllocation) return cudaGetLastError(), nullptr;
    Check(status, "allocate memory");
    return data;
  }
  void Free(void* data) override { Check(cudaFree(data), "free memory"); }
  char* AllocatePinned(size_t bytes) override {
    void* data = nullptr;
    Check(cudaMallocHost(&data, bytes), "pin memory");
    return static_cast<char*>(data);
  }

  void Copy(const void* from, void* to, size_t bytes) override {
    Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copy");
  }
  void CopyBeside(const void* pinned, void* to, size_t bytes) override {
    Check(cudaMemcpyAsync(to, pinned, bytes, cudaMemcpyHostToDevice, side_), "copy");
    Order(side_, stream_);
  }
  void Mark(int mark) override { Check(cudaEventRecord(events_[mark], stream_), "record an event"); }
  void WaitFor(int mark) override { Check(cudaEventSynchronize(events_[mark]), "finish its work"); }
  void Wait() override { Check(cudaStreamSynchronize(stream_), "finish its work"); }

  const void* Compile(const gpu::MapForm& form) override {
    if (const auto known = maps_.find(form); known != maps_.end()) return known->second.kernel;
    // The library stays loaded, and so does its code, which the driver may read later.
    CompiledMap map{std::make_unique<std::string>(CompileMap(form, capability_))};
    cudaLibrary_t library = nullptr;
    Check(cudaLibraryLoadData(&library, map.code->data(), nullptr, nullptr, 0, nullptr, nullptr, 0), "load a kernel");
    Check(cudaLibraryGetKernel(&map.kernel, library, kMapKernelName), "load a kernel");
    return maps_.emplace(form, std::move(map)).first->second.kernel;
  }

  bool CanAddBias(const gpu::ProductCall& call) override { return Started(blas_).CanAddBias(call); }
  std::optional<size_t> Workspace(const gpu::ConvolutionCall::Shape& shape) override {
    return Started(convolutions_).Workspace(shape);
  }
  size_t Workspace(const gpu::SortCall& call) override { return Sort(call, nullptr); }

  void Issue(const gpu::KernelCall& call, std::span<const uint64_t> argument) override {
    void* arguments[] = {const_cast<uint64_t*>(argument.data())};
    cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t launch{dim3(call.blocks),          dim3(call.threads), 0, stream_, &early,
                                    capability_ >= 90 ? 1U : 0U};
    Check(cudaLaunchKernelExC(&launch, call.entry, arguments), "launch a kernel");
  }
  void Issue(const gpu::ProductCall& call) override { Started(blas_).Issue(call); }
  void Issue(const gpu::ConvolutionCall& call) override { Started(convolutions_).Issue(call); }
  void Issue(const gpu::SortCall& call) override { Sort(call, call.workspace); }

  void Exchange(const Collective& collective, const void* input, void* output) override {
    Order(stream_, exchanges_);
    IssueCollective(collective, input, output, exchanges_);
  }
  void AwaitExchanges() override { Order(exchanges_, stream_); }

  // The calls are issued directly if this fails, which reports any error that is not the capture's own.
  std::unique_ptr<gpu::Graph> Capture(const std::function<void()>& issue) override {
    // The relaxed mode leaves the libraries, and the process's other threads, free to allocate meanwhile.
    Check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed), "begin a graph");
    bool whole = true;
    try {
      issue();
    } catch (const std::exception&) {
      whole = false;
    }
    Owned<cudaGraph_t, cudaGraphDestroy> recorded;
    auto graph = std::make_unique<CudaGraph>();
    graph->stream = stream_;
    whole &= cudaStreamEndCapture(stream_, recorded.address()) == cudaSuccess;
    if (whole && cudaGraphInstantiate(graph->executable.address(), recorded) == cudaSuccess) return graph;
    cudaGetLastError();
    return nullptr;
  }

 private:
  struct CompiledMap {
    std::unique_ptr<std::string> code;
    cudaKernel_t kernel = nullptr;
  };

  // A wait refers to the event as it was last recorded, so one event serves every time.
  void Order(cudaStream_t earlier, cudaStream_t later) {
    Check(cudaEventRecord(events_[kMarks], earlier), "record an event");
    Check(cudaStreamWaitEvent(later, events_[kMarks]), "order its streams");
  }

  // Each library takes a while to start, and some memory.
  template <typename Library>
  Library& Started(std::optional<Library>& library) {
    return library ? *library : library.emplace(stream_);
  }

  size_t Sort(const gpu::SortCall& call, void* workspace) {
    size_t bytes = call.workspace_bytes;
    Check(RadixSort(workspace, bytes, call.keys, call.sorted_keys, call.values, call.sorted_values, call.count,
                    static_cast<int>(call.bits), stream_),
          "sort");
    return bytes;
  }

  int id_;
  int capability_ = 0;
  Stream stream_, side_, exchanges_;
  Event events_[kMarks + 1];  // The last orders the streams.
  std::optional<Blas> blas_;
  std::optional<Convolutions> convolutions_;
  std::unordered_map<gpu::MapForm, CompiledMap, gpu::MapForm::Hash> maps_;
};

struct CudaLibrary final : GpuLibrary {
  int Count() override {
    int count = 0, version = 0;
    Check(cudaDriverGetVersion(&version), "find its driver");
    OARLOCK_CHECK(version != 0, "NVIDIA's driver is not installed");
    OARLOCK_CHECK(version >= 13000, "NVIDIA's driver serves CUDA ", version / 1000,
                  ", and 13 is needed (driver 580 or later)");
    Check(cudaGetDeviceCount(&count), "find a GPU");
    return count;
  }
  GpuMemory* Open(int id) override { return new gpu::Gpu(id, std::make_unique<CudaDriver>(id)); }
};

}  // namespace
}  // namespace oarlock::cuda

extern "C" [[gnu::visibility("default")]] oarlock::GpuLibrary* OarlockGpuLibrary() {
  return new oarlock::cuda::CudaLibrary;
}
