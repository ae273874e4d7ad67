#include "paddle/core/host_memory.h"

#include <malloc.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "paddle/core/error.h"

namespace oarlock {
namespace {

constexpr size_t kPage = 4096, kHugePage = size_t{2} << 20;
constexpr size_t kSmallestLarge = 16 * kPage;
#ifdef OARLOCK_FENCES
constexpr size_t kLargestSpare = 0;  // So that AddressSanitizer sees a use after free.
#else
constexpr size_t kLargestSpare = size_t{9} << 20;
#endif

// Each run's results leave in new blocks. malloc seldom finds an aligned one again, so every page would fault anew.
// There is no lock, which a fork could leave held.
std::array<std::atomic<void*>, 8> spares;
std::atomic<size_t> next_spare;

void* TakeSpare(size_t bytes) {
  const size_t newest = next_spare.load(std::memory_order_relaxed) - 1;
  for (size_t age = 0; age < spares.size(); ++age) {
    std::atomic<void*>& slot = spares[(newest - age) % spares.size()];
    void* block = slot.exchange(nullptr);
    if (block == nullptr) continue;
    if (const size_t size = malloc_usable_size(block); size >= bytes && size <= bytes + bytes / 4) return block;
    std::free(slot.exchange(block));
  }
  return nullptr;
}

class Host final : public Allocator {
 public:
  Place place() const override { return {}; }

  void* Allocate(size_t bytes) override {
    const bool large = bytes >= kSmallestLarge;
    const size_t rounded = (std::max<size_t>(bytes, 1) + kAlignment - 1) & -kAlignment;
    void* data = large && bytes <= kLargestSpare ? TakeSpare(rounded) : nullptr;
    if (data != nullptr) return data;
    // A read waits for an earlier write to the same place in another page, unless tensors that are walked together
    // start alike. Starting alike in huge pages, though, can make such walks several times slower.
    if (posix_memalign(&data, large ? kPage : kAlignment, rounded) != 0) {
      Fail({"out of memory: ", bytes, " bytes were asked for"}, ErrorCode::kOutOfMemory);
    }
    // Tables and the columns of wide matrices would miss the cache of page addresses at every row.
    if (bytes >= kHugePage) madvise(data, bytes & -kPage, MADV_HUGEPAGE);  // Advice, which the system may decline.
    return data;
  }

  void Free(void* data) override {
    const size_t size = malloc_usable_size(data);
    const bool kept = size >= kSmallestLarge && size <= kLargestSpare;
    std::free(kept ? spares[next_spare++ % spares.size()].exchange(data) : data);
  }
};

}  // namespace

Allocator& HostAllocator() {
  // Never destroyed: a host's static tensors may be freed after ours.
  static auto* const host = new Host;
  return *host;
}

void FreeSpareBlocks() {
  for (std::atomic<void*>& slot : spares) std::free(slot.exchange(nullptr));
}

}  // namespace oarlock
