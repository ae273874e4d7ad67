#pragma once

#include <algorithm>
#include <cstdint>

namespace oarlock {

// A window that slides along one axis. Tap t of place p covers element p * stride + t * dilation - padding, which may
// lie outside the axis.
struct Window {
  struct Range {
    constexpr int64_t count() const { return end - begin; }
    int64_t begin, end;
  };

  constexpr int64_t At(int64_t place, int64_t tap) const { return place * stride + tap * dilation - padding; }

  // The places among [begin, end) at which the tap is inside the axis.
  Range Inside(int64_t tap, int64_t begin, int64_t end) const {
    const auto reaching = [&](int64_t element) {
      const int64_t gap = element - At(0, tap);
      return gap <= 0 ? 0 : stride == 1 ? gap : (gap + stride - 1) / stride;
    };
    return {std::clamp(reaching(0), begin, end), std::clamp(reaching(size), begin, end)};
  }

  bool Overhangs() const { return padding > 0 || At(places - 1, taps - 1) >= size; }

  int64_t size = 1;
  int64_t places = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;
};

}  // namespace oarlock
