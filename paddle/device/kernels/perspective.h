// Straightening quadrilaterals, whose corners go clockwise from the top left.
#pragma once

#include "paddle/device/kernels/regions.h"

namespace oarlock {

template <typename T>
struct Quadrilaterals : RegionBins<T> {
  struct Point {
    T x, y;
  };

  constexpr Point Corner(int64_t region, int i) const {
    const T* corner = this->boxes + 8 * region + 2 * (i % 4);
    return {corner[0] * this->scale, corner[1] * this->scale};
  }

  // The 3x3 matrix that takes a bin's column and row to the image. The result fills the rows, and as many columns as
  // keep its proportions.
  OARLOCK_PORTABLE void Homography(int64_t region, T* m) const {
    const Point p[4] = {Corner(region, 0), Corner(region, 1), Corner(region, 2), Corner(region, 3)};
    const auto side = [&](int i) { return std::hypot(p[i].x - p[(i + 1) % 4].x, p[i].y - p[(i + 1) % 4].y); };
    const T high = std::max<int64_t>(this->rows - 1, 1);
    const T natural = std::round((side(0) + side(2)) * high / (side(1) + side(3)));
    const T wide = FloorWithin(natural, 1, std::max<int64_t>(this->columns - 1, 1));
    const Point a{p[1].x - p[2].x, p[1].y - p[2].y};
    const Point b{p[3].x - p[2].x, p[3].y - p[2].y};
    const Point skew{p[0].x - p[1].x + p[2].x - p[3].x, p[0].y - p[1].y + p[2].y - p[3].y};
    const double area = a.x * b.y - b.x * a.y + 1e-5;
    m[6] = (skew.x * b.y - b.x * skew.y) / area / wide;
    m[7] = (a.x * skew.y - skew.x * a.y) / area / high;
    m[8] = 1;
    const auto row = [&](T* to, T first, T right, T below) {
      to[0] = (right - first + m[6] * wide * right) / wide;
      to[1] = (below - first + m[7] * high * below) / high;
      to[2] = first;
    };
    row(m, p[0].x, p[1].x, p[3].x);
    row(m + 3, p[0].y, p[1].y, p[3].y);
  }

  constexpr Point Source(const T* m, int64_t bin) const {
    const T x = this->Column(bin);
    const T y = this->Row(bin);
    const T depth = m[6] * x + m[7] * y + m[8];
    return {(m[0] * x + m[1] * y + m[2]) / depth, (m[3] * x + m[4] * y + m[5]) / depth};
  }

  // Whether the point is in the image, and in the quadrilateral or on its outline.
  OARLOCK_PORTABLE bool Shows(int64_t region, const Point& p) const {
    constexpr T kNear = 1e-4;
    const auto between = [](T x, T a, T b) { return x > std::min(a, b) - kNear && x < std::max(a, b) + kNear; };
    if (!(p.x >= kNear - 0.5 && p.y >= kNear - 0.5)) return false;
    if (p.x > this->width - 0.5 - kNear || p.y > this->height - 0.5 - kNear) return false;
    bool inside = false;
    for (int i = 0; i < 4; ++i) {
      const Point a = Corner(region, i);
      const Point b = Corner(region, i + 1);
      if (!between(p.y, a.y, b.y)) continue;
      if (std::abs(a.y - b.y) < kNear) {
        if (between(p.x, a.x, b.x)) return true;
        continue;
      }
      const T crossing = (p.y - a.y) * (b.x - a.x) / (b.y - a.y) + a.x;
      if (std::abs(crossing - p.x) < kNear) return true;
      if (crossing > p.x && p.y >= std::min(a.y, b.y) + kNear) inside = !inside;
    }
    return inside;
  }
};

// Writes each region's matrix, and whether each bin shows anything. The indices are (0, region, bin).
template <typename T>
struct PerspectiveMask : Quadrilaterals<T> {
  OARLOCK_PORTABLE void operator()(int64_t /*zero*/, int64_t region, int64_t bin) const {
    T matrix[9];
    this->Homography(region, matrix);
    for (int i = 0; bin == 0 && i < 9; ++i) matrices[9 * region + i] = matrix[i];
    mask[region * this->bins + bin] = this->Shows(region, this->Source(matrix, bin)) ? 1 : 0;
  }

  T* matrices;
  int32_t* mask;
};

template <typename T>
struct PerspectiveSampler : Quadrilaterals<T> {
  template <typename Tap>
  constexpr void Visit(int64_t /*block*/, int64_t region, int64_t bin, const T* /*none*/, const Tap& tap) const {
    if (mask[region * this->bins + bin] == 0) return;
    const auto [x, y] = this->Source(matrices + 9 * region, bin);
    VisitPlane(Neighbours<T>::Clamped(y, this->height), Neighbours<T>::Clamped(x, this->width), this->width, T{1}, tap);
  }

  const T* matrices;
  const int32_t* mask;
};

}  // namespace oarlock
