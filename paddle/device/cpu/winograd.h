// Winograd's way to slide 3 or 5 taps along an axis: 6 or 8 products give four outputs, in place of 12 or 20.
//
//   outputs = A (G taps) * (B inputs), for one input at each point and an elementwise *
#pragma once

#include "paddle/device/primitives.h"

namespace oarlock::cpu {

class Winograd {
 public:
  static constexpr int64_t kOutputs = 4;
  static constexpr int64_t kMostPoints = 8;

  // Null if there is none for that many taps.
  static const Winograd* For(int64_t taps);

  int64_t points() const { return taps_ + kOutputs - 1; }
  Matrix a() const { return {a_, kMostPoints}; }
  Matrix b() const { return {b_, kMostPoints}; }

  // From a float32 [outer, taps, inner] filter to its [points(), outer, inner] points.
  void Transform(void* filter, int64_t outer, int64_t inner, void* points) const;
  // From the gradient of those points to that of the filter.
  void TransformBack(void* filter, int64_t outer, int64_t inner, void* points) const;

 private:
  explicit Winograd(int64_t taps);
  void Relate(void* filter, int64_t outer, int64_t inner, void* points, bool back) const;

  int64_t taps_;
  float a_[kMostPoints][kMostPoints] = {};
  float b_[kMostPoints][kMostPoints] = {};
  float g_[kMostPoints][kMostPoints] = {};
};

}  // namespace oarlock::cpu
