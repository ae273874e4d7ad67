#include "paddle/core/shape.h"

#include <algorithm>
#include <ostream>

bool oarlock::Agree(const DDim& a, const DDim& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](int64_t x, int64_t y) { return Agree(x, y); });
}

namespace paddle::framework {

void DDim::ThrowTooManyAxes() { oarlock::Fail({"a tensor can have at most ", int{kMaxRank}, " axes"}); }

std::string DDim::to_str() const {
  const std::string bracketed = oarlock::Join({*this});
  return bracketed.substr(1, bracketed.size() - 2);
}

std::ostream& operator<<(std::ostream& stream, const DDim& dims) { return stream << dims.to_str(); }

}  // namespace paddle::framework
