#include "paddle/runtime/recycling.h"

#include <array>
#include <utility>

namespace oarlock {
namespace {

constexpr size_t kStep = 32;
constexpr size_t kLargest = 1024;
#ifdef OARLOCK_FENCES
constexpr size_t kMostKeptBytes = 0;  // So that AddressSanitizer sees a use after free.
#else
constexpr size_t kMostKeptBytes = size_t{8} << 20;
#endif

class FreeLists {
 public:
  FreeLists() = default;
  FreeLists(const FreeLists&) = delete;
  FreeLists& operator=(const FreeLists&) = delete;
  ~FreeLists() {
    for (Block*& first : firsts_) {
      while (first != nullptr) ::operator delete(std::exchange(first, first->next));
    }
  }

  void* Take(size_t steps) {
    Block*& first = firsts_[steps];
    if (first == nullptr) return ::operator new(steps* kStep);
    kept_ -= steps * kStep;
    return std::exchange(first, first->next);
  }

  void Give(void* block, size_t steps) {
    if (kept_ >= kMostKeptBytes) return ::operator delete(block);
    kept_ += steps * kStep;
    firsts_[steps] = new (block) Block{firsts_[steps]};
  }

 private:
  struct Block {
    Block* next;
  };
  std::array<Block*, kLargest / kStep + 1> firsts_{};
  size_t kept_ = 0;
};

thread_local FreeLists lists;

}  // namespace

void* TakeBlock(size_t bytes) { return bytes < kLargest ? lists.Take(bytes / kStep + 1) : ::operator new(bytes); }

void GiveBlock(void* block, size_t bytes) noexcept {
  bytes < kLargest ? lists.Give(block, bytes / kStep + 1) : ::operator delete(block);
}

}  // namespace oarlock
