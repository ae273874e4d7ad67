#include "paddle/device/gpu/mirrors.h"

#include <cstring>

#include "paddle/core/shape.h"

namespace oarlock::gpu {

std::shared_ptr<Storage> Mirrors::NewCopy(size_t bytes) {
  return std::make_shared<Storage>(Allocator::For({}), bytes, Storage::Use::kTemporary);
}

Mirrors::Table::iterator Mirrors::First(const char* begin) {
  const auto after = mirrors_.upper_bound(begin);
  if (after == mirrors_.begin()) return after;
  const auto before = std::prev(after);
  return before->first + before->second.bytes() > begin ? before : after;
}

const void* Mirrors::Find(const void* data, size_t bytes, bool only_ahead) {
  const auto* begin = static_cast<const char*>(data);
  const auto found = First(begin);
  if (found == mirrors_.end()) return nullptr;
  const auto& [address, mirror] = *found;
  const bool covers = address <= begin && begin + bytes <= address + mirror.bytes();
  return covers && (mirror.ahead || !only_ahead) ? mirror.host() + (begin - address) : nullptr;
}

bool Mirrors::CopyOut(const void* data, size_t bytes, void* to) {
  size_t done = 0;
  Sweep(data, bytes, [&](const char* address, const Mirror& mirror) {
    const char* next = static_cast<const char*>(data) + done;
    if (address > next) return false;
    const size_t part = std::min<size_t>(address + mirror.bytes() - next, bytes - done);
    std::memcpy(static_cast<char*>(to) + done, mirror.host() + (next - address), part);
    done += part;
    return false;
  });
  return done == bytes;
}

Mirrors::Mirror& Mirrors::Add(const void* data, std::shared_ptr<Storage> copy, bool ahead) {
  return mirrors_[static_cast<const char*>(data)] = {std::move(copy), ahead};
}

const Tensor* Mirrors::View(const Tensor& tensor) {
  const void* host = Find(tensor.raw(), Bytes(tensor));
  if (host == nullptr) return nullptr;
  Mirror& mirror = First(static_cast<const char*>(tensor.raw()))->second;
  for (const Tensor& view : mirror.views) {
    if (view.raw() == host && view.type() == tensor.type() && view.dims() == tensor.dims() &&
        view.lod() == tensor.lod())
      return &view;
  }
  Tensor& view = mirror.views.emplace_back(tensor);
  view.Hold(mirror.copy, const_cast<void*>(host));
  return &view;
}

}  // namespace oarlock::gpu
