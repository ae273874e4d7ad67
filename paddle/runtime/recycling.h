// An allocator for the small records of eager calls. A tape frees them by the hundred, which is more than malloc keeps
// at hand.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace oarlock {

// From and to this thread's lists of free blocks.
void* TakeBlock(size_t bytes);
void GiveBlock(void* block, size_t bytes) noexcept;

template <typename T>
struct Recycling {
  using value_type = T;

  Recycling() = default;
  template <typename Other>
  Recycling(const Recycling<Other>& /*other*/) {}  // NOLINT(google-explicit-constructor): containers convert it.

  T* allocate(size_t count) { return static_cast<T*>(TakeBlock(count * sizeof(T))); }
  void deallocate(T* block, size_t count) noexcept { GiveBlock(block, count * sizeof(T)); }
  bool operator==(const Recycling&) const = default;
};

template <typename T>
using RecycledVector = std::vector<T, Recycling<T>>;

template <typename T>
std::shared_ptr<T> MakeRecycled() {
  return std::allocate_shared<T>(Recycling<T>());
}

}  // namespace oarlock
