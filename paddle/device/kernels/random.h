// Random numbers as a pure function of a seed and a position, so that they are the same at any thread count.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "paddle/device/kernels/portable.h"

namespace oarlock {

enum class Distribution : uint8_t {
  kUniform,          // In [a, b).
  kNormal,           // With mean a and deviation b.
  kTruncatedNormal,  // The same, but within two deviations of the mean.
  kBernoulli,        // 1 with probability a, else 0.
};

// A bijection in which each input bit affects every output bit: the finaliser of SplitMix64.
OARLOCK_PORTABLE inline uint64_t Scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Number `index` of the stream that `key` names. Its result can name a stream in turn.
OARLOCK_PORTABLE inline uint64_t RandomBits(uint64_t key, uint64_t index) {
  return Scramble(key + (index + 1) * 0x9e3779b97f4a7c15);
}

OARLOCK_PORTABLE inline double UnitInterval(uint64_t bits) {
  return static_cast<double>(static_cast<int64_t>(bits >> 11)) * 0x1p-53;
}

// By the Box-Muller transform.
OARLOCK_PORTABLE inline double StandardNormal(uint64_t bits) {
  const double radius = std::sqrt(-2 * std::log(1 - UnitInterval(bits)));
  return radius * std::cos(2 * std::numbers::pi * UnitInterval(RandomBits(bits, 0)));
}

OARLOCK_PORTABLE inline double Draw(Distribution distribution, double a, double b, uint64_t key, uint64_t index) {
  uint64_t bits = RandomBits(key, index);
  if (distribution == Distribution::kUniform) return a + (b - a) * UnitInterval(bits);
  if (distribution == Distribution::kBernoulli) return UnitInterval(bits) < a ? 1 : 0;
  double normal = StandardNormal(bits);
  while (distribution == Distribution::kTruncatedNormal && std::abs(normal) > 2) {
    bits = RandomBits(bits, 1);
    normal = StandardNormal(bits);
  }
  return a + b * normal;
}

}  // namespace oarlock
