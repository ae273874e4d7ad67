#include "paddle/core/storage.h"

#include "paddle/core/fence.h"
#include "paddle/core/gpu.h"
#include "paddle/core/host_memory.h"
#include "paddle/core/shape.h"

namespace oarlock {

Allocator& Allocator::For(const Place& place) {
  return is_cpu_place(place) ? HostAllocator() : OpenGpu(place.device());
}

Storage::Storage(Allocator& allocator, size_t bytes, Use use)
    : data_(allocator.Allocate(bytes)), capacity_(bytes), allocator_(&allocator), use_(use) {
  if (use == Use::kDurable) MakeDurable();
}

Storage::Storage(const void* borrowed, size_t bytes)
    : data_(const_cast<void*>(borrowed)), capacity_(bytes), allocator_(&Allocator::For({})), use_(Use::kBorrowed) {}

Storage::~Storage() {
  if (use_ != Use::kBorrowed) allocator_->Free(data_);
}

void Storage::MakeDurable() {
  Fence(*this, capacity_);
  use_ = Use::kDurable;
  version_.store(NextUniqueId(), std::memory_order_release);
}

void Storage::BeginWrite() {
  const std::lock_guard lock(mutex_);
  ++writers_;
  version_ = 0;
  uses_ = 0;
  derived_.clear();
  twin_.reset();
}

void Storage::EndWrite() {
  const std::lock_guard lock(mutex_);
  if (--writers_ == 0) version_ = NextUniqueId();
}

Memo Storage::Find(const Derived::Key& key) {
  const std::lock_guard lock(mutex_);
  for (const Memo& derived : derived_) {
    if (derived->key == key) return derived;
  }
  return nullptr;
}

void Storage::Keep(const Memo& derived) {
  constexpr size_t kMostKept = 8;  // Views of ever-changing shape must not pile up.
  const std::lock_guard lock(mutex_);
  if (derived->version != version()) return;
  if (derived_.size() == kMostKept) derived_.erase(derived_.begin());
  derived_.push_back(derived);
}

std::shared_ptr<Storage> Storage::Twin(const Place& place) {
  const std::lock_guard lock(mutex_);
  if (version() == 0) return nullptr;
  if (!twin_ || twin_->version() != twin_version_ || twin_->allocator().place() != place) {
    Tensor bytes;
    bytes.Resize({static_cast<int64_t>(capacity_)}).set_type(DType::UINT8);
    bytes.Hold({std::shared_ptr<void>(), this}, data_);
    twin_ = AtPlace(bytes, place).Release();
    twin_version_ = twin_->version();
  }
  return twin_;
}

void* AllocateDurable(Tensor& tensor, const Place& place) {
  auto storage = std::make_shared<Storage>(Allocator::For(place), CheckedBytes(tensor.dims(), tensor.type()));
  void* data = storage->data();
  tensor.Hold(std::move(storage), data);
  return data;
}

void Borrow(Tensor& tensor, const void* data, size_t bytes) {
  tensor.Hold(std::make_shared<Storage>(data, bytes), const_cast<void*>(data));
}

bool HoldsElements(const Tensor& tensor) {
  const Storage* storage = tensor.storage();
  if (storage == nullptr) return false;
  const size_t offset = static_cast<char*>(tensor.raw()) - static_cast<char*>(storage->data());
  return offset + CheckedBytes(tensor.dims(), tensor.type()) <= storage->capacity();
}

}  // namespace oarlock
