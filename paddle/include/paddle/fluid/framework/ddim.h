#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <vector>

namespace paddle {
namespace framework {

// A shape. While a program is being built, -1 marks a size that is not known yet.
class DDim {
 public:
  enum { kMaxRank = 9 };

  DDim() = default;
  DDim(std::initializer_list<int64_t> sizes) : DDim(sizes.begin(), sizes.end()) {}
  template <typename T>
  DDim(const T* first, const T* last) {
    for (; first != last; ++first) push_back(static_cast<int64_t>(*first));
  }

  int size() const { return rank_; }
  int64_t operator[](int axis) const { return sizes_[axis]; }
  int64_t& operator[](int axis) { return sizes_[axis]; }
  const int64_t* begin() const { return sizes_; }
  const int64_t* end() const { return sizes_ + rank_; }
  int64_t back() const { return sizes_[rank_ - 1]; }

  void push_back(int64_t size) {
    if (rank_ == kMaxRank) ThrowTooManyAxes();
    sizes_[rank_++] = size;
  }
  void pop_back() { --rank_; }

  bool operator==(const DDim& other) const {
    if (rank_ != other.rank_) return false;
    for (int axis = 0; axis < rank_; ++axis) {
      if (sizes_[axis] != other.sizes_[axis]) return false;
    }
    return true;
  }
  bool operator!=(const DDim& other) const { return !(*this == other); }

  std::string to_str() const;  // "2, 3"

 private:
  [[noreturn]] static void ThrowTooManyAxes();

  int64_t sizes_[kMaxRank] = {};
  int rank_ = 0;
};

inline DDim make_ddim(std::initializer_list<int64_t> sizes) { return sizes; }

template <typename T>
DDim make_ddim(const std::vector<T>& sizes) {
  return DDim(sizes.data(), sizes.data() + sizes.size());
}

template <typename T = int64_t>
std::vector<T> vectorize(const DDim& dims) {
  return std::vector<T>(dims.begin(), dims.end());
}

inline DDim slice_ddim(const DDim& dims, int begin, int end) { return DDim(dims.begin() + begin, dims.begin() + end); }

inline int64_t product(const DDim& dims) {
  uint64_t count = 1;
  for (int64_t size : dims) count *= static_cast<uint64_t>(size);
  return static_cast<int64_t>(count);
}

std::ostream& operator<<(std::ostream& stream, const DDim& dims);

}  // namespace framework
}  // namespace paddle
