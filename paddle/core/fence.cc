#include "paddle/core/fence.h"

#ifdef OARLOCK_FENCES
#include <sanitizer/asan_interface.h>

#include "paddle/core/storage.h"

void oarlock::Fence(const Storage& storage, size_t bytes) {
  if (!is_cpu_place(storage.allocator().place())) return;
  const size_t allocated =
      (std::max<size_t>(storage.capacity(), 1) + Allocator::kAlignment - 1) & -Allocator::kAlignment;
  ASAN_UNPOISON_MEMORY_REGION(storage.data(), bytes);
  ASAN_POISON_MEMORY_REGION(static_cast<char*>(storage.data()) + bytes, allocated - bytes);
}
#endif
