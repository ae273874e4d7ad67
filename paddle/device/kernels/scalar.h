// What each step of an elementwise expression means, for one element. A vector version must agree with it.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "paddle/device/kernels/portable.h"

namespace oarlock {

enum class Code : uint8_t {
  kInput,
  kConstant,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,  // Integers round towards zero.
  kMax,     // Of a NaN and a number, NaN; so is kMin.
  kMin,
  kLess,
  kLessEqual,
  kEqual,
  kSelect,
  kNegate,
  kAbs,
  kFloor,
  kCeil,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kTanh,
  kSigmoid,
  kErf,
  kSin,
  kCos,
  kPow,
  kModulo,  // With the sign of the divisor for floats, and of the dividend for integers.
  kRound,   // Halves go away from zero.
  kAsin,
  kAcos,
  kAtan,
  kCount,
  kFirstCostly = kSqrt,
  kFirstScalar = kPow,
};

// Inlined, so that a constant code leaves only its own case.
template <typename T>
[[gnu::always_inline]] OARLOCK_PORTABLE inline T EvaluateReal(Code code, T a, T b, T c) {
  switch (code) {
    case Code::kAdd: return a + b;
    case Code::kSubtract: return a - b;
    case Code::kMultiply: return a * b;
    case Code::kDivide: return a / b;
    case Code::kMax: return a < b || std::isnan(b) ? b : a;
    case Code::kMin: return b < a || std::isnan(b) ? b : a;
    case Code::kLess: return a < b;
    case Code::kLessEqual: return a <= b;
    case Code::kEqual: return a == b;
    case Code::kSelect: return a != 0 ? b : c;
    case Code::kNegate: return -a;
    case Code::kAbs: return std::abs(a);
    case Code::kFloor: return std::floor(a);
    case Code::kCeil: return std::ceil(a);
    case Code::kSqrt: return std::sqrt(a);
    case Code::kExp: return std::exp(a);
    case Code::kExpm1: return std::expm1(a);
    case Code::kLog: return std::log(a);
    case Code::kLog1p: return std::log1p(a);
    case Code::kTanh: return std::tanh(a);
    case Code::kSigmoid: return 1 / (1 + std::exp(-a));
    case Code::kErf: return std::erf(a);
    case Code::kPow: return std::pow(a, b);
    case Code::kModulo: {
      const T rest = std::fmod(a, b);
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case Code::kRound: return std::round(a);
    case Code::kSin: return std::sin(a);
    case Code::kCos: return std::cos(a);
    case Code::kAsin: return std::asin(a);
    case Code::kAcos: return std::acos(a);
    case Code::kAtan: return std::atan(a);
    default: return a;
  }
}

OARLOCK_PORTABLE inline int64_t IntegerPower(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto factor = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, factor *= factor) {
    if ((bits & 1) != 0) result *= factor;
  }
  return static_cast<int64_t>(result);
}

// Overflow wraps around. The caller rules out a divisor of zero.
OARLOCK_PORTABLE inline int64_t EvaluateInteger(Code code, int64_t a, int64_t b, int64_t c) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (code) {
    case Code::kAdd: return static_cast<int64_t>(x + y);
    case Code::kSubtract: return static_cast<int64_t>(x - y);
    case Code::kMultiply: return static_cast<int64_t>(x * y);
    case Code::kDivide: return b == -1 ? static_cast<int64_t>(0 - x) : a / b;
    case Code::kMax: return a < b ? b : a;
    case Code::kMin: return b < a ? b : a;
    case Code::kLess: return a < b ? 1 : 0;
    case Code::kLessEqual: return a <= b ? 1 : 0;
    case Code::kEqual: return a == b ? 1 : 0;
    case Code::kSelect: return a != 0 ? b : c;
    case Code::kNegate: return static_cast<int64_t>(0 - x);
    case Code::kAbs: return static_cast<int64_t>(a < 0 ? 0 - x : x);
    case Code::kFloor:
    case Code::kCeil:
    case Code::kRound: return a;
    case Code::kPow: return IntegerPower(a, b);
    case Code::kModulo: return b == -1 ? 0 : a % b;
    default: {
      const auto real = EvaluateReal<double>(code, static_cast<double>(a), static_cast<double>(b), 0);
      return std::abs(real) < 0x1p63 ? static_cast<int64_t>(real) : 0;
    }
  }
}

template <typename T>
[[gnu::always_inline]] OARLOCK_PORTABLE inline T Evaluate(Code code, T a, T b = 0, T c = 0) {
  if constexpr (std::is_integral_v<T>) {
    return EvaluateInteger(code, a, b, c);
  } else {
    return EvaluateReal(code, a, b, c);
  }
}

}  // namespace oarlock
