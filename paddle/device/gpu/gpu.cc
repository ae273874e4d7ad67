#include "paddle/device/gpu/gpu.h"

#include <cxxabi.h>

#include <cstring>

#include "paddle/core/convert.h"

namespace oarlock::gpu {
namespace {

constexpr size_t kLargestAhead = 64;  // Counters and shapes stay on the host until a kernel writes near them.
constexpr size_t kLargestRemembered = size_t{4} << 20;
constexpr size_t kMostKeptScratch = size_t{32} << 20;

}  // namespace

// Holds the GPU for one thread. Nested turns are part of the outermost.
class Gpu::Turn {
 public:
  explicit Turn(Gpu& gpu) : gpu_(gpu), lock_(gpu.mutex_), outermost_(gpu.caller_ == nullptr) {
    if (!outermost_) return;
    gpu.driver_->Select();
    gpu.queue_.Pause();
    if (gpu.queue_.empty()) gpu.FreeScratch();
    Caller& caller = gpu.callers_[std::this_thread::get_id()];
    if (caller.fault == nullptr) {
      const Fault none{};
      caller.fault = static_cast<Fault*>(gpu.Allocate(sizeof(Fault)));
      gpu.Send(&none, caller.fault, sizeof(Fault));
    }
    gpu.caller_ = &caller;
  }
  ~Turn() {
    if (!outermost_) return;
    if (gpu_.scratch_bytes_ > kMostKeptScratch) gpu_.FreeScratch();
    gpu_.queue_.schedule().EndPrimitive();
    gpu_.caller_ = nullptr;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  Gpu& gpu_;
  std::lock_guard<std::recursive_mutex> lock_;
  bool outermost_;
};

void Raise(const Fault& fault, const char* remark) {
  OARLOCK_CHECK(fault.kind != Fault::kDivision, "an integer is divided by zero", remark);
  Fail({fault.kind == Fault::kId      ? "id "
        : fault.kind == Fault::kLabel ? "label "
                                      : "index ",
        fault.value, " at position ", fault.position, " is outside the range [0, ", fault.limit, ")", remark},
       ErrorCode::kOutOfRange);
}

Gpu::Gpu(int id, std::unique_ptr<Driver> driver)
    : Device(false), id_(id), driver_(std::move(driver)), pool_(*driver_), queue_(*driver_) {}

std::unordered_map<std::type_index, Gpu::Launcher>& Gpu::Launchers() {
  static auto* const launchers = new std::unordered_map<std::type_index, Launcher>;
  return *launchers;
}

void Gpu::Dispatch(const std::type_info& type, const void* primitive) {
  const auto found = Launchers().find(type);
  if (found == Launchers().end()) {
    const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                      free);
    Fail({"the primitive ", name.get(), " has no GPU version; use CPUPlace"}, ErrorCode::kUnimplemented);
  }
  const Turn turn(*this);
  found->second(*this, primitive);
}

void* Gpu::Allocate(size_t bytes) {
  const std::lock_guard lock(mutex_);
  void* data = pool_.Allocate(bytes);
  if (data == nullptr) {
    Trim();
    data = pool_.Allocate(bytes);
  }
  if (data != nullptr) return data;
  Fail({"out of memory on CUDAPlace(", id_, "): ", bytes, " bytes were asked for, with ", pool_.used(), " in use"},
       ErrorCode::kOutOfMemory);
}

void Gpu::Free(void* data) {
  const std::lock_guard lock(mutex_);
  mirrors_.Sweep(data, pool_.Free(data), [](const char* /*address*/, const Mirrors::Mirror&) { return true; });
  exposed_.erase(static_cast<const char*>(data));
}

void Gpu::Trim() {
  const std::lock_guard lock(mutex_);
  driver_->Select();
  queue_.Wait();
  queue_.ForgetGraphs();
  queue_.schedule().ForgetBlocks();
  if (caller_ == nullptr) FreeScratch();
  pool_.Trim();
}

std::map<std::string, int64_t> Gpu::Statistics() {
  const std::lock_guard lock(mutex_);
  const Queue::Counts& counts = queue_.counts();
  return {{"capability", driver_->capability()},
          {"allocated", pool_.used()},
          {"reserved", pool_.held()},
          {"max_allocated", pool_.most_used()},
          {"max_reserved", pool_.most_held()},
          {"calls", counts.calls},
          {"replayed_calls", counts.replayed_calls},
          {"graphs", counts.graphs},
          {"waits", counts.waits},
          {"waves", counts.waves}};
}

Tensor Gpu::Scratch(DType type, const DDim& dims) {
  Tensor tensor;
  auto storage = std::make_shared<Storage>(*this, CheckedBytes(dims, type), Storage::Use::kTemporary);
  void* data = storage->data();
  tensor.Resize(dims).set_type(type);
  tensor.Hold(std::move(storage), data);
  scratch_bytes_ += Bytes(tensor);
  return scratch_.emplace_back(std::move(tensor));
}

void Gpu::FreeScratch() {
  scratch_.clear();
  scratch_bytes_ = 0;
}

Fault* Gpu::PossibleFault() {
  if (!caller_->unchecked) return nullptr;
  Use(caller_->fault, false);
  return caller_->fault;
}

Fault* Gpu::ExpectFault() {
  caller_->unchecked = true;
  Use(caller_->fault, true);
  return caller_->fault;
}

void Gpu::Assign(const Tensor& from, Tensor& to) {
  static const Expression copy = Term::Input(0);
  const Map::Input input{&from};
  Tensor* output = &to;
  Run(Map{&copy, from.type(), {&input, 1}, {&output, 1}});
}

Tensor Gpu::Converted(const Tensor& tensor, DType type) {
  Tensor converted = Scratch(type, tensor.dims());
  Assign(tensor, converted);
  return converted;
}

const void* Gpu::Resident(const Tensor& tensor) const {
  OARLOCK_CHECK(tensor.storage() == nullptr || &tensor.storage()->allocator() == this || tensor.numel() == 0,
                "a tensor that a kernel needs is not at CUDAPlace(", id_, ")");
  return tensor.raw();
}

bool Gpu::IsExposed(const void* data) const {
  const auto after = exposed_.upper_bound(static_cast<const char*>(data));
  return after != exposed_.begin() && data < std::prev(after)->first + std::prev(after)->second;
}

bool Gpu::HostMayWrite(const Tensor& tensor) const {
  return Bytes(tensor) <= kLargestAhead && (!caller_->unchecked || tensor.storage()->use() != Storage::Use::kDurable);
}

const void* Gpu::Stage(const void* from, size_t bytes) {
  if (const void* staged = queue_.Stage(from, bytes)) return staged;
  void* copy = Scratch<char>(static_cast<int64_t>(bytes));
  queue_.Upload(from, copy, bytes);
  return copy;
}

void Gpu::Send(const void* from, const void* to, size_t bytes) {
  const void* staged = queue_.Stage(from, bytes);
  staged != nullptr ? CopyBytes(*this, staged, to, bytes) : queue_.Upload(from, const_cast<void*>(to), bytes);
}

void Gpu::CatchUp(const char* address, Mirrors::Mirror& mirror) {
  if (std::exchange(mirror.ahead, false)) Send(mirror.host(), address, mirror.bytes());
}

void Gpu::CatchUp(const void* data, size_t bytes) {
  mirrors_.Sweep(data, bytes, [&](const char* address, Mirrors::Mirror& mirror) {
    CatchUp(address, mirror);
    return false;
  });
}

const void* Gpu::Read(const void* data, size_t bytes) {
  if (const void* host = mirrors_.Find(data, bytes, true)) return Stage(host, bytes);
  CatchUp(data, bytes);
  Use(data, false);
  return data;
}

void Gpu::ReadInPlace(const Tensor& tensor) {
  CatchUp(Resident(tensor), Bytes(tensor));
  Use(tensor.raw(), false);
}

void* Gpu::Write(const void* data, size_t bytes) {
  mirrors_.Sweep(data, bytes, [&](const char* address, Mirrors::Mirror& mirror) {
    CatchUp(address, mirror);
    return true;
  });
  if (bytes > 0) Use(data, true);
  return const_cast<void*>(data);
}

void* Gpu::Overwrite(const void* data, size_t bytes) {
  mirrors_.Sweep(data, bytes, [&](const char* address, Mirrors::Mirror& mirror) {
    // After a fault the kernel would not run, and the old value must then be there.
    const bool within = address >= data && address + mirror.bytes() <= static_cast<const char*>(data) + bytes;
    if (!within || caller_->unchecked) CatchUp(address, mirror);
    return true;
  });
  if (bytes > 0) Use(data, true);
  return const_cast<void*>(data);
}

void Gpu::Receive(const void* from, void* to, size_t bytes, bool remember) {
  if (bytes == 0) return;
  const Turn turn(*this);
  std::shared_ptr<Storage> copy;
  if (remember && bytes <= kLargestRemembered && !IsExposed(to)) {
    // `from` may be in a mirror that is about to go.
    copy = Mirrors::NewCopy(bytes);
    from = std::memcpy(copy->data(), from, bytes);
  }
  mirrors_.Sweep(to, bytes, [&](const char* address, Mirrors::Mirror& mirror) {
    if (address < to || address + mirror.bytes() > static_cast<char*>(to) + bytes) CatchUp(address, mirror);
    return true;
  });
  const bool ahead = copy && bytes <= kLargestAhead;
  if (!ahead) Send(from, to, bytes);
  if (copy) mirrors_.Add(to, std::move(copy), ahead);
}

void Gpu::Upload(const void* from, void* to, size_t bytes) { Receive(from, to, bytes, true); }

void Gpu::CopyFromHost(const Tensor& from, void* to) {
  Receive(from.raw(), to, Bytes(from), Contains(kIndices | kBools, from.type()) || Bytes(from) <= sizeof(double));
}

void Gpu::CopyWithin(const void* from, void* to, size_t bytes) {
  const Turn turn(*this);
  const RowCopy copy{from, to, static_cast<int64_t>(bytes)};
  if (bytes > 0) Run(std::span<const RowCopy>(&copy, 1));
}

void Gpu::Fill(Tensor& tensor, const void* value, DType type) {
  const Turn turn(*this);
  const size_t size = SizeOfType(tensor.type());
  uint64_t element = 0;
  Convert(value, type, &element, tensor.type(), 1);
  if (tensor.numel() == 1 && HostMayWrite(tensor)) return Upload(&element, tensor.raw(), size);
  FillElements(*this, Overwrite(Resident(tensor), Bytes(tensor)), tensor.numel(), size, element);
}

void Gpu::Wait(std::vector<Queue::Download> downloads) {
  Fault fault{};
  if (caller_->unchecked) downloads.push_back({caller_->fault, &fault, sizeof(Fault)});
  queue_.Wait(downloads);
  caller_->unchecked = false;
  if (fault.kind == Fault::kNone) return;
  const Fault none{};
  Send(&none, caller_->fault, sizeof(Fault));
  Raise(fault, " (the GPU found it in this op or an earlier one; FLAGS_check_nan_inf names the op)");
}

void Gpu::CopyToHost(const void* from, void* to, size_t bytes) {
  const Turn turn(*this);
  if (IsExposed(from) || !mirrors_.CopyOut(from, bytes, to)) Wait({{Read(from, bytes), to, bytes}});
}

// Other mirrors of the range make way, and the views of them live on.
void Gpu::Remember(const void* data, std::shared_ptr<Storage> copy) {
  std::list<Tensor> views;
  mirrors_.Sweep(data, copy->capacity(), [&](const char* address, Mirrors::Mirror& mirror) {
    CatchUp(address, mirror);
    views.splice(views.end(), mirror.views);
    return true;
  });
  mirrors_.Add(data, std::move(copy), false).views = std::move(views);
}

const Tensor& Gpu::OnHost(const Tensor& tensor) {
  if (tensor.numel() == 0 || is_cpu_place(tensor.place())) return tensor;
  const Turn turn(*this);
  if (const Tensor* view = IsExposed(tensor.raw()) ? nullptr : mirrors_.View(tensor)) return *view;
  std::shared_ptr<Storage> copy = Mirrors::NewCopy(Bytes(tensor));
  CopyToHost(Resident(tensor), copy->data(), Bytes(tensor));
  Remember(tensor.raw(), std::move(copy));
  return *mirrors_.View(tensor);
}

void Gpu::Advance(Progress until, std::span<const Tensor* const> wanted) {
  const Turn turn(*this);
  std::vector<Queue::Download> downloads;
  std::vector<std::pair<const void*, std::shared_ptr<Storage>>> copies;
  bool waits = until == kEnded || caller_->unchecked;
  for (const Tensor* tensor : wanted) {
    const size_t bytes = Bytes(*tensor);
    if (bytes == 0 || Known(*tensor) != nullptr) continue;
    waits = true;
    if (bytes > kLargestRemembered / 16) continue;  // A second copy would cost more than a second wait.
    const auto& copy = copies.emplace_back(tensor->raw(), Mirrors::NewCopy(bytes)).second;
    downloads.push_back({In(tensor), copy->data(), bytes});
  }
  if (waits) Wait(std::move(downloads));
  if (!waits && until == kStarted) queue_.Flush();
  for (auto& [data, copy] : copies) Remember(data, std::move(copy));
}

void Gpu::Expose(const Storage& storage) {
  const Turn turn(*this);
  exposed_[static_cast<const char*>(Write(storage.data(), storage.capacity()))] = storage.capacity();
  Wait({});
}

}  // namespace oarlock::gpu
