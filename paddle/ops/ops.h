// What every op file needs.
#pragma once

#include "paddle/program/backward.h"
#include "paddle/program/op_kinds.h"
#include "paddle/program/registry.h"

namespace oarlock {

// A list of sizes given by an attribute, by one tensor, or by a tensor for each size. The tensors come first.
class SizeList {
 public:
  // `T` is the attribute's element type in saved programs. While building, it gives what is known of the tensors.
  template <typename T>
  SizeList(Op& op, const char* attr, const std::vector<T>& fallback, const char* whole, const char* each)
      : whole_(whole != nullptr ? op.In(whole, kIndices, kOptional) : Input()),
        each_(each != nullptr ? op.In(each, kIndices, kAnyNumber) : Input()) {
    const auto sizes = op.Attr(attr, fallback);
    sizes_.assign(sizes.begin(), sizes.end());
  }

  std::vector<int64_t> Get(const Context& c) const {
    if (whole_) return c.Integers(whole_);
    return each_ && !(c.building() && std::ssize(sizes_) == each_.count) ? c.Integers(each_) : sizes_;
  }

  DDim Dims(const Context& c) const { return paddle::framework::make_ddim(FromTensors() ? Get(c) : sizes_); }
  bool FromTensors() const { return whole_ || each_; }

 private:
  Input whole_;
  Input each_;
  std::vector<int64_t> sizes_;
};

// A float attribute as its writer most likely meant it: 0.1, not 0.100000001490116. Float64 results show the
// difference.
double RealAttr(Op& op, const char* name, float fallback);

inline DDim WithRows(DDim dims, int64_t rows) {
  dims[0] = rows;
  return dims;
}

}  // namespace oarlock
