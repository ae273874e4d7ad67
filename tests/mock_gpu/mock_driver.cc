// Two GPUs made of the host's memory, for OARLOCK_CUDA_LIBRARY. Work runs as late as it may, and the memory can be
// touched only then: a stray read or write from the host is a segmentation fault. New memory holds NaN.
#include <sys/mman.h>
#include <unistd.h>

#include <deque>

#include "paddle/device/collective.h"
#include "paddle/device/gpu/gpu.h"
#include "paddle/device/gpu/map_form.h"
#include "paddle/device/threads.h"
#include "tests/mock_gpu/libraries.h"

namespace oarlock::gpu {
namespace {

constexpr size_t kCapacity = size_t{2} << 30;
constexpr size_t kLargestBlock = size_t{64} << 20;  // Filling a larger one would take minutes.
constexpr size_t kAddresses = 32 * kCapacity;       // Freed ones are not used again.

using Work = std::function<void()>;

class MockDriver final : public Driver {
 public:
  MockDriver()
      : base_(static_cast<char*>(
            mmap(nullptr, kAddresses, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    OARLOCK_CHECK(base_ != MAP_FAILED, "the mock GPU got no addresses");
  }

  int capability() const override { return 90; }
  void Select() override {}

  void* Allocate(size_t bytes) override {
    if (bytes > kLargestBlock || used_ + bytes > kCapacity || end_ + bytes > kAddresses) return nullptr;
    char* data = base_ + std::exchange(end_, end_ + (bytes + 255) / 256 * 256);
    used_ += blocks_[data] = bytes;
    Protect(data, bytes, PROT_READ | PROT_WRITE);
    std::memset(data, 0xff, std::min(bytes, size_t{1} << 20));
    Protect(data, bytes, PROT_NONE);
    return data;
  }
  void Free(void* data) override {
    OARLOCK_CHECK(pending_.empty(), "memory is freed while work may use it");
    used_ -= blocks_.extract(static_cast<char*>(data)).mapped();
  }
  char* AllocatePinned(size_t bytes) override { return pinned_.emplace_back(bytes).data(); }

  void Copy(const void* from, void* to, size_t bytes) override {
    OARLOCK_CHECK((Owns(from, bytes) || IsPinned(from)) && (Owns(to, bytes) || IsPinned(to)),
                  "a copy has a bad address");
    Add([=] { std::memcpy(to, from, bytes); });
  }
  // As early as it may run: before all that is pending.
  void CopyBeside(const void* pinned, void* to, size_t bytes) override {
    Protect(to, bytes, PROT_READ | PROT_WRITE);
    std::memcpy(to, pinned, bytes);
    Protect(to, bytes, PROT_NONE);
  }
  void Mark(int mark) override { marks_[mark] = done_ + pending_.size(); }
  void WaitFor(int mark) override { RunUntil(marks_[mark]); }
  void Wait() override { RunUntil(done_ + pending_.size()); }

  const void* Compile(const MapForm& form) override {
    std::unique_ptr<MockEntry>& entry = maps_[form];
    if (!entry) entry = Interpreter(form);
    return entry.get();
  }
  // It declines some, so that the other ways are tested too.
  bool CanAddBias(const ProductCall& call) override { return call.m % 3 != 0; }
  std::optional<size_t> Workspace(const ConvolutionCall::Shape& shape) override {
    return shape.batch == 3 ? std::nullopt : std::optional<size_t>(100);
  }
  size_t Workspace(const SortCall& /*call*/) override { return 100; }

  void Issue(const KernelCall& call, std::span<const uint64_t> argument) override {
    constexpr size_t kMostArgumentBytes = 32764;
    OARLOCK_CHECK(call.blocks > 0 && call.blocks <= INT32_MAX && argument.size_bytes() <= kMostArgumentBytes,
                  "a launch is refused");
    for (const uint64_t word : argument) OARLOCK_CHECK(!IsHostAddress(word), "a kernel is given the host's memory");
    // The kernels of a wave run last first.
    wave_size_ = reinterpret_cast<const KernelHead*>(argument.data())->beside != 0 ? wave_size_ + 1 : 0;
    pending_.insert(pending_.end() - wave_size_, [call, words = std::vector(argument.begin(), argument.end())] {
      if (reinterpret_cast<const KernelHead*>(words.data())->Enter())
        static_cast<const MockEntry*>(call.entry)->Run(call, words.data());
    });
  }
  void Issue(const ProductCall& call) override { AddCall(call, {call.a.data, call.b.data, call.c.data}); }
  void Issue(const ConvolutionCall& call) override {
    AddCall(call, {call.input, call.filter, call.output, call.workspace});
  }
  void Issue(const SortCall& call) override {
    AddCall(call, {call.keys, call.values, call.sorted_keys, call.sorted_values});
  }

  // The team runs it as on the host, and the result arrives only when it is awaited.
  void Exchange(const Collective& collective, const void* input, void* output) override {
    const Tensor& model = collective.input != nullptr ? *collective.input : *collective.output;
    OARLOCK_CHECK(Owns(input, Bytes(model)) && Owns(output, Bytes(*collective.output)),
                  "an exchange has a bad address");
    Tensor sent = model, result = *collective.output;
    void* copy = AllocateDurable(sent);
    Add([=, bytes = Bytes(sent)] { std::memcpy(copy, input, bytes); });
    Wait();
    collective.input != nullptr ? void(AllocateDurable(result)) : void(result = sent);
    collective.team->Run({collective.team, collective.kind, collective.input != nullptr ? &sent : nullptr, &result,
                          collective.combine, collective.root});
    arriving_.emplace_back([=] { std::memcpy(output, result.raw(), Bytes(result)); });
  }
  void AwaitExchanges() override {
    for (Work& work : std::exchange(arriving_, {})) Add(std::move(work));
  }

  std::unique_ptr<Graph> Capture(const Work& issue) override {
    struct Recording final : Graph {
      void Launch() override { driver->pending_.insert(driver->pending_.end(), work.begin(), work.end()); }
      MockDriver* driver = nullptr;
      std::deque<Work> work;
    };
    auto graph = std::make_unique<Recording>();
    graph->driver = this;
    pending_.swap(graph->work);
    issue();
    pending_.swap(graph->work);
    return graph;
  }

 private:
  static void Protect(void* data, size_t bytes, int access) {
    const size_t offset = reinterpret_cast<uintptr_t>(data) % getpagesize();
    mprotect(static_cast<char*>(data) - offset, bytes + offset, access);
  }

  bool Owns(const void* data, size_t bytes) const {
    const auto after = blocks_.upper_bound(static_cast<const char*>(data));
    return after != blocks_.begin() &&
           static_cast<const char*>(data) + bytes <= std::prev(after)->first + std::prev(after)->second;
  }
  bool IsPinned(const void* data) const {
    return std::ranges::any_of(pinned_,
                               [&](const auto& block) { return data >= block.data() && data <= &block.back(); });
  }
  bool IsHostAddress(uint64_t word) const {
    if (word < uint64_t{1} << 40 || word >= uint64_t{1} << 48 || word - reinterpret_cast<uintptr_t>(base_) < kAddresses)
      return false;
    unsigned char resident = 0;
    return mincore(std::bit_cast<void*>(word - word % getpagesize()), 1, &resident) == 0;
  }

  void Add(Work work) { pending_.push_back(std::move(work)); }
  template <typename Call>
  void AddCall(const Call& call, std::initializer_list<const void*> addresses) {
    for (const void* address : addresses) OARLOCK_CHECK(Owns(address, 1), "a library is given the host's memory");
    Add([call] { Execute(call); });
  }

  void RunUntil(size_t count) {
    if (done_ >= count) return;
    const ThreadLimit alone(1);
    Protect(base_, end_, PROT_READ | PROT_WRITE);
    while (done_ < count) {
      const Work work = std::move(pending_.front());
      pending_.pop_front();
      ++done_;
      work();
    }
    Protect(base_, end_, PROT_NONE);
  }

  char* base_;
  size_t end_ = 0, used_ = 0;
  std::map<const char*, size_t> blocks_;
  std::deque<std::vector<char>> pinned_;
  std::deque<Work> pending_, arriving_;
  int wave_size_ = 0;
  size_t done_ = 0;
  size_t marks_[kMarks] = {};
  std::unordered_map<MapForm, std::unique_ptr<MockEntry>, MapForm::Hash> maps_;
};

struct MockLibrary final : GpuLibrary {
  int Count() override { return 2; }
  GpuMemory* Open(int id) override { return new Gpu(id, std::make_unique<MockDriver>()); }
};

}  // namespace
}  // namespace oarlock::gpu

extern "C" [[gnu::visibility("default")]] oarlock::GpuLibrary* OarlockGpuLibrary() {
  return new oarlock::gpu::MockLibrary;
}
