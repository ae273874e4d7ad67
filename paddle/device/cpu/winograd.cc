#include "paddle/device/cpu/winograd.h"

#include <cmath>

#include "paddle/device/cpu/boxes.h"
#include "paddle/device/cpu/listed_rows.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {

// The matrices evaluate polynomials at some roots and at infinity, and interpolate their product. Roots of balanced
// size keep the rounding errors small.
Winograd::Winograd(int64_t taps) : taps_(taps) {
  const int64_t infinity = points() - 1;
  constexpr double kRoots[] = {0, 1, -1, 2, -0.5, 0.5, -2};
  for (int64_t j = 0; j <= infinity; ++j) {
    // Row j of B holds the coefficients of the product of (x - root) over the other roots.
    double coefficients[kMostPoints] = {1};
    double at_own_root = 1;
    for (int64_t other = 0; other < infinity; ++other) {
      if (other == j) continue;
      for (int64_t i = infinity; i >= 0; --i) {
        coefficients[i] = (i > 0 ? coefficients[i - 1] : 0) - kRoots[other] * coefficients[i];
      }
      if (j < infinity) at_own_root *= kRoots[j] - kRoots[other];
    }
    for (int64_t i = 0; i <= infinity; ++i) {
      b_[j][i] = static_cast<float>(coefficients[i]);
      if (j == infinity) continue;
      a_[i][j] = static_cast<float>(std::pow(kRoots[j], i));
      g_[j][i] = static_cast<float>(std::pow(kRoots[j], i) / at_own_root);
    }
  }
  a_[kOutputs - 1][infinity] = g_[infinity][taps - 1] = 1;
}

const Winograd* Winograd::For(int64_t taps) {
  static const Winograd three(3), five(5);
  return taps == 3 ? &three : taps == 5 ? &five : nullptr;
}

void Winograd::Relate(void* filter, int64_t outer, int64_t inner, void* points, bool back) const {
  constexpr int64_t kRun = 250;
  ParallelFor(outer, outer * taps_ * 4, [&](int64_t begin, int64_t end) {
    const Scratch by_tap(taps_ * kRun * inner * 4);
    int64_t tap_offsets[kMostPoints], point_offsets[kMostPoints];
    for (int64_t i = 0; i < kMostPoints; ++i) {
      tap_offsets[i] = i * kRun * inner;
      point_offsets[i] = i * outer * inner;
    }
    for (; begin < end; begin += kRun) {
      const int64_t count = std::min(kRun, end - begin);
      const Box box{DType::FP32,
                    static_cast<float*>(filter) + begin * taps_ * inner,
                    by_tap.As<void>(),
                    {{{taps_, inner, kRun * inner}, {count, taps_ * inner, inner}, {inner, 1, 1}}}};
      const ListedRows taps{box.to, tap_offsets, taps_};
      const ListedRows own{static_cast<float*>(points) + begin * inner, point_offsets, this->points()};
      const Matrix g{g_, kMostPoints};
      if (back) {
        MultiplyListed({DType::FP32, g.Transposed(), own, taps, count * inner}, false);
        CopyBox(box.Reversed());
      } else {
        CopyBox(box);
        MultiplyListed({DType::FP32, g, taps, own, count * inner}, false);
      }
    }
  });
}

void Winograd::Transform(void* filter, int64_t outer, int64_t inner, void* points) const {
  Relate(filter, outer, inner, points, false);
}

void Winograd::TransformBack(void* filter, int64_t outer, int64_t inner, void* points) const {
  Relate(filter, outer, inner, points, true);
}

}  // namespace oarlock::cpu
