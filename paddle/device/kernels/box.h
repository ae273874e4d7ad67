// Upright boxes. `pixel` is 1 where coordinates number pixels and both ends are inside, and 0 where they are
// continuous.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "paddle/device/kernels/portable.h"

namespace oarlock {

template <typename T>
struct Box {
  template <typename Numbers>
  static constexpr Box At(const Numbers& numbers, int64_t first) {
    return {numbers[first], numbers[first + 1], numbers[first + 2], numbers[first + 3]};
  }
  static constexpr Box Around(T x, T y, T width, T height) {
    return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
  }

  constexpr void Store(T* to) const {
    to[0] = left;
    to[1] = top;
    to[2] = right;
    to[3] = bottom;
  }

  constexpr T Width(T pixel) const { return right - left + pixel; }
  constexpr T Height(T pixel) const { return bottom - top + pixel; }
  constexpr T Area(T pixel) const { return Width(pixel) * Height(pixel); }
  constexpr bool Inverted() const { return right < left || bottom < top; }
  constexpr Box Scaled(T x, T y) const { return {left * x, top * y, right * x, bottom * y}; }

  constexpr Box Within(T last_x, T last_y) const {
    const auto clip = [](T x, T last) { return std::max<T>(std::min(x, last), 0); };
    return {clip(left, last_x), clip(top, last_y), clip(right, last_x), clip(bottom, last_y)};
  }

  constexpr Box Including(T x, T y) const {
    return {std::min(left, x), std::min(top, y), std::max(right, x), std::max(bottom, y)};
  }

  constexpr Box Common(const Box& other) const {
    return {std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
            std::min(bottom, other.bottom)};
  }

  // Intersection over union.
  constexpr T Overlap(const Box& other, T pixel) const {
    const Box common = Common(other);
    if (!(common.Width(pixel) > 0 && common.Height(pixel) > 0)) return 0;
    return common.Area(pixel) / (Area(pixel) + other.Area(pixel) - common.Area(pixel));
  }

  T left, top, right, bottom;
};

// A box relative to an anchor: the move of the centre in units of the anchor's size, and the logarithms of the growth.
template <typename T>
struct Deltas {
  static OARLOCK_PORTABLE Deltas Between(const Box<T>& anchor, const Box<T>& box, T pixel) {
    const T width = anchor.Width(pixel);
    const T height = anchor.Height(pixel);
    return {(box.left + box.right - anchor.left - anchor.right) / 2 / width,
            (box.top + box.bottom - anchor.top - anchor.bottom) / 2 / height,
            std::log(std::abs(box.Width(pixel) / width)), std::log(std::abs(box.Height(pixel) / height))};
  }

  template <typename Numbers>
  static constexpr Deltas At(const Numbers& numbers, int64_t first) {
    return {numbers[first], numbers[first + 1], numbers[first + 2], numbers[first + 3]};
  }

  constexpr Deltas operator*(const Deltas& by) const {
    return {x * by.x, y * by.y, wider * by.wider, higher * by.higher};
  }
  constexpr Deltas operator/(const Deltas& by) const {
    return {x / by.x, y / by.y, wider / by.wider, higher / by.higher};
  }
  constexpr Deltas GrowingAtMost(T limit) const { return {x, y, std::min(wider, limit), std::min(higher, limit)}; }
  constexpr void Store(T* to) const { Box<T>{x, y, wider, higher}.Store(to); }

  OARLOCK_PORTABLE Box<T> From(const Box<T>& anchor, T pixel) const {
    const T width = anchor.Width(pixel);
    const T height = anchor.Height(pixel);
    Box<T> box = Box<T>::Around(anchor.left + width / 2 + x * width, anchor.top + height / 2 + y * height,
                                std::exp(wider) * width, std::exp(higher) * height);
    box.right -= pixel;
    box.bottom -= pixel;
    return box;
  }

  T x, y, wider, higher;
};

// The indices of the kernels below are (0, row, column).

template <typename T>
struct BoxOverlaps {
  constexpr void operator()(int64_t /*zero*/, int64_t row, int64_t column) const {
    output[row * columns + column] = Box<T>::At(first, 4 * row).Overlap(Box<T>::At(second, 4 * column), pixel);
  }

  const T *first, *second;
  T* output;
  int64_t columns;
  T pixel;
};

template <typename T>
struct BoxCoding {
  OARLOCK_PORTABLE void operator()(int64_t /*zero*/, int64_t row, int64_t column) const {
    const int64_t at = 4 * (row * columns + column);
    const int64_t prior = 4 * (prior_of_row ? row : column);
    const Box<T> anchor = Box<T>::At(priors, prior);
    const Deltas<T> unit = variances != nullptr ? Deltas<T>::At(variances, shared ? 0 : prior) : variance;
    if (!encode) return (Deltas<T>::At(input, at) * unit).GrowingAtMost(growth).From(anchor, pixel).Store(output + at);
    // Paddle counts the extra pixel towards the prior's centre, but not towards the box's.
    Deltas<T> deltas = Deltas<T>::Between(anchor, Box<T>::At(input, 4 * row), pixel);
    deltas.x -= pixel / 2 / anchor.Width(pixel);
    deltas.y -= pixel / 2 / anchor.Height(pixel);
    (deltas / unit).Store(output + at);
  }

  const T *priors, *variances, *input;
  T* output;
  int64_t columns;
  T pixel;
  bool encode, prior_of_row;
  bool shared = false;  // Whether `variances` has only one row.
  Deltas<T> variance{1, 1, 1, 1};
  T growth = INFINITY;
};

// Each row's box of the best class but the first, or else its prior.
template <typename T>
struct BestClassBox {
  constexpr void operator()(int64_t /*zero*/, int64_t row, int64_t /*zero*/) const {
    const T* best = priors + 4 * row;
    T greatest = -1;
    for (int64_t at = row * classes + 1; at < (row + 1) * classes; ++at) {
      if (!(scores[at] > greatest)) continue;
      greatest = scores[at];
      best = boxes + 4 * at;
    }
    Box<T>::At(best, 0).Store(output + 4 * row);
  }

  const T *priors, *boxes, *scores;
  T* output;
  int64_t classes;
};

// Clips to an image as it was before it was scaled. An image's row is its height, width and scale.
template <typename T>
OARLOCK_PORTABLE Box<T> WithinOriginal(const Box<T>& box, T height, T width, T scale) {
  const auto last = [&](T size) { return std::round(static_cast<float>(size / scale)) - 1; };
  return box.Within(last(width), last(height));
}

template <typename T>
struct BoxClipping {
  OARLOCK_PORTABLE void operator()(int64_t /*zero*/, int64_t row, int64_t column) const {
    const T* image = sizes + 3 * images[row];
    const int64_t at = 4 * (row * columns + column);
    WithinOriginal(Box<T>::At(input, at), image[0], image[1], image[2]).Store(output + at);
  }

  const T *input, *sizes;
  const int64_t* images;
  T* output;
  int64_t columns;
};

}  // namespace oarlock
