// Winograd's way to slide 3 or 5 taps along an axis: six products give four or two outputs, in place of 12 or 10.
//
//   outputs = A (G taps) * (B inputs), for six inputs and an elementwise *
#pragma once

#include "paddle/device/primitives.h"

namespace oarlock::cpu {

class Winograd {
 public:
  static constexpr int64_t kPoints = 6;

  // Null if there is none for that many taps.
  static const Winograd* For(int64_t taps);

  int64_t outputs() const { return kPoints + 1 - taps_; }
  Matrix a() const { return {a_, kPoints}; }
  Matrix b() const { return {b_, kPoints}; }

  // From a float32 [outer, taps, inner] filter to its [kPoints, outer, inner] points.
  void Transform(void* filter, int64_t outer, int64_t inner, void* points) const;
  // From the gradient of those points to that of the filter.
  void TransformBack(void* filter, int64_t outer, int64_t inner, void* points) const;

 private:
  explicit Winograd(int64_t taps);
  void Relate(void* filter, int64_t outer, int64_t inner, void* points, bool back) const;

  int64_t taps_;
  float a_[kPoints][kPoints] = {};
  float b_[kPoints][kPoints] = {};
  float g_[kPoints][kPoints] = {};
};

}  // namespace oarlock::cpu
