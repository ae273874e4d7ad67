#include "paddle/device/gpu/pool.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace oarlock::gpu {

void* Pool::Allocate(size_t bytes) {
  // Four sizes to each doubling.
  const size_t grain = std::max<size_t>(std::bit_floor(bytes) / 4, 256);
  const size_t size = (std::max<size_t>(bytes, 1) + grain - 1) / grain * grain;
  std::set<void*>& idle = idle_[size];
  void* data = idle.empty() ? driver_.Allocate(size) : idle.extract(idle.begin()).value();
  if (data == nullptr) return nullptr;
  if (sizes_.try_emplace(data, size).second) most_held_ = std::max(most_held_, held_ += size);
  most_used_ = std::max(most_used_, used_ += size);
  return data;
}

size_t Pool::Free(void* data) {
  const size_t size = sizes_.at(data);
  used_ -= size;
  idle_[size].insert(data);
  return size;
}

const void* Pool::BlockOf(const void* data) const {
  const auto after = sizes_.upper_bound(data);
  if (after == sizes_.begin()) return nullptr;
  const auto& [block, size] = *std::prev(after);
  return data < static_cast<const char*>(block) + size ? block : nullptr;
}

void Pool::Trim() {
  for (const auto& [size, blocks] : std::exchange(idle_, {})) {
    for (void* data : blocks) {
      driver_.Free(data);
      sizes_.erase(data);
      held_ -= size;
    }
  }
}

}  // namespace oarlock::gpu
