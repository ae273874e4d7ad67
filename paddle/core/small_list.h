#pragma once

#include <cstddef>
#include <vector>

namespace oarlock {

// A list of fixed length that needs no allocation if that is short. Its elements start uninitialised.
template <typename T, size_t kShort>
class SmallList {
 public:
  explicit SmallList(size_t size)
      : many_(size > kShort ? size : 0), data_(size > kShort ? many_.data() : few_.items), size_(size) {}
  SmallList(const SmallList&) = delete;
  SmallList& operator=(const SmallList&) = delete;

  T& operator[](size_t index) const { return data_[index]; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }

 private:
  union Uninitialized {
    Uninitialized() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
    T items[kShort];
  } few_;
  std::vector<T> many_;
  T* data_;
  size_t size_;
};

}  // namespace oarlock
