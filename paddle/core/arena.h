#pragma once

#include <algorithm>
#include <bit>

#include "paddle/core/fence.h"
#include "paddle/core/shape.h"
#include "paddle/core/storage.h"

namespace oarlock {

// Storage for one thread's temporaries. A buffer comes back when its value dies and goes out again while still in
// cache. Sizes are powers of two, so inputs of ever-changing shape reuse the same few buffers.
class Arena {
 public:
  explicit Arena(Allocator& allocator) : allocator_(&allocator) {}

  // Gives the tensor storage for its shape and type.
  void Allocate(Tensor& tensor) {
    const size_t bytes = CheckedBytes(tensor.dims(), tensor.type());
    const int size_class = std::bit_width(std::max(bytes, Allocator::kAlignment) - 1);
    std::vector<std::shared_ptr<Storage>>& free = free_[size_class];
    if (free.empty()) Grow(size_class);
    Fence(*free.back(), bytes);
    void* data = free.back()->data();
    tensor.Hold(std::move(free.back()), data);
    free.pop_back();
  }

  // Takes the tensor's storage away, and keeps it if nothing else refers to it.
  void Reclaim(Tensor& tensor) {
    if (tensor.OwnsStorageAlone() && tensor.storage()->use() == Storage::Use::kTemporary &&
        &tensor.storage()->allocator() == allocator_) {
      const int size_class = std::countr_zero(tensor.storage()->capacity());
      Fence(*tensor.storage(), 0);
      free_[size_class].push_back(tensor.Release());
    } else {
      tensor.Release();
    }
  }

  // Empties the variable.
  void Reclaim(Variable& variable) {
    if (variable.IsType<Tensor>()) {
      Reclaim(*variable.GetMutable<Tensor>());
    } else if (variable.IsType<TensorArray>()) {
      for (Tensor& tensor : *variable.GetMutable<TensorArray>()) Reclaim(tensor);
    } else if (variable.IsType<SelectedRows>()) {
      Reclaim(*variable.GetMutable<SelectedRows>()->mutable_value());
    }
    variable.Clear();
  }

  // Hands one in `share` of the free buffers of each size to another arena.
  void Give(Arena& other, size_t share) {
    for (size_t size_class = 0; size_class < free_.size(); ++size_class) {
      std::vector<std::shared_ptr<Storage>>& free = free_[size_class];
      for (size_t left = free.size() / share; left > 0; --left, free.pop_back()) {
        other.free_[size_class].push_back(std::move(free.back()));
      }
    }
  }

  // Makes the buffers that go out next independent of the order in which they came back, so that equal runs use equal
  // addresses.
  void Rewind();
  // Frees the buffers that are not in use.
  void Clear() { free_ = {}; }

 private:
  [[gnu::noinline]] void Grow(int size_class) {
    free_[size_class].push_back(
        std::make_shared<Storage>(*allocator_, size_t{1} << size_class, Storage::Use::kTemporary));
  }

  Allocator* allocator_;
  std::array<std::vector<std::shared_ptr<Storage>>, 48> free_;
};

}  // namespace oarlock
