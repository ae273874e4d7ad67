#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "paddle/core/types.h"

namespace oarlock {

// The memory of one place.
class Allocator {
 public:
  static constexpr size_t kAlignment = 64;

  virtual ~Allocator() = default;
  virtual Place place() const = 0;
  virtual void* Allocate(size_t bytes) = 0;  // Throws if there is no room.
  virtual void Free(void* data) = 0;

  static Allocator& For(const Place& place);
};

class Storage;

// Something worked out from the bytes of a Storage, such as a packed weight.
struct Derived {
  using Key = std::array<int64_t, 6>;  // Which bytes, and what was made of them.

  Key key;
  uint64_t version;  // Of the source.
  std::unique_ptr<Storage> bytes;
};

// A caller's shortcut to what it last derived, which spares it the storage's lock.
using Memo = std::shared_ptr<const Derived>;

// The bytes behind tensors.
class Storage {
 public:
  enum class Use : uint8_t {
    kDurable,    // A weight, or a result that the user holds.
    kTemporary,  // An arena's, reused during runs.
    kBorrowed,   // The caller's, for the length of one run; never written.
  };

  Storage(Allocator& allocator, size_t bytes, Use use = Use::kDurable);
  Storage(const void* borrowed, size_t bytes);
  ~Storage();

  void* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  Allocator& allocator() const { return *allocator_; }
  Use use() const { return use_; }
  void MakeDurable();

  // Identifies the present contents across all storages. 0 while they may change unseen.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }

  // Bracket the life of a writable view. A pointer whose life is unknown begins a write that never ends.
  void BeginWrite();
  void EndWrite();
  // Tells that the contents have changed.
  void Touch() {
    BeginWrite();
    EndWrite();
  }

  // Counts a use, and tells whether the present contents have had enough to repay deriving something from them. A
  // weight in training gets two, forwards and backwards, before it changes.
  bool InSteadyUse() { return uses_.load(std::memory_order_relaxed) > 2 || (version() != 0 && ++uses_ > 2); }

  // The result of `fill(void*)`, kept until the contents change; null if they cannot be trusted to stay.
  template <typename Fill>
  const void* Derive(const Derived::Key& key, size_t bytes, Memo& memo, Fill fill) {
    const uint64_t current = version();
    if (current == 0) return nullptr;
    if (!memo || memo->version != current || memo->key != key) memo = Find(key);
    if (!memo) {
      auto made = std::make_shared<Derived>(Derived{key, current, std::make_unique<Storage>(*allocator_, bytes)});
      fill(made->bytes->data());
      memo = made;
      Keep(memo);
    }
    return memo->bytes->data();
  }

  // A copy at another place, kept until either changes; null if the contents cannot be trusted to stay.
  std::shared_ptr<Storage> Twin(const Place& place);

 private:
  Memo Find(const Derived::Key& key);
  void Keep(const Memo& derived);

  void* data_;
  size_t capacity_;
  Allocator* allocator_;
  Use use_;
  std::atomic<uint64_t> version_{0};
  std::atomic<int> uses_{0};
  std::mutex mutex_;  // Guards the rest.
  int64_t writers_ = 0;
  std::vector<Memo> derived_;
  std::shared_ptr<Storage> twin_;
  uint64_t twin_version_ = 0;
};

// Gives the tensor new durable storage for its shape and type.
void* AllocateDurable(Tensor& tensor, const Place& place = {});

// Makes the tensor a view of host memory that outlives it.
void Borrow(Tensor& tensor, const void* data, size_t bytes);

// Whether the tensor has storage enough for its shape.
bool HoldsElements(const Tensor& tensor);

}  // namespace oarlock
