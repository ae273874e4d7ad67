// Numbers that carry their derivatives, so that a formula which is written once also gives its gradient.
#pragma once

namespace oarlock {

template <typename T, int kCount>
struct Dual {
  constexpr Dual(T constant = 0) : value(constant) {}

  friend constexpr Dual operator+(const Dual& a, const Dual& b) { return Chain(a.value + b.value, a, 1, b, 1); }
  friend constexpr Dual operator-(const Dual& a, const Dual& b) { return Chain(a.value - b.value, a, 1, b, -1); }
  friend constexpr Dual operator*(const Dual& a, const Dual& b) {
    return Chain(a.value * b.value, a, b.value, b, a.value);
  }
  friend constexpr Dual operator/(const Dual& a, const Dual& b) {
    return Chain(a.value / b.value, a, 1 / b.value, b, -a.value / b.value / b.value);
  }

  static constexpr Dual Chain(T value, const Dual& a, T by_a, const Dual& b, T by_b) {
    Dual result(value);
    for (int i = 0; i < kCount; ++i) result.slopes[i] = a.slopes[i] * by_a + b.slopes[i] * by_b;
    return result;
  }

  T value;
  T slopes[kCount] = {};
};

template <typename T>
constexpr T ValueOf(T number) {
  return number;
}

template <typename T, int kCount>
constexpr T ValueOf(const Dual<T, kCount>& number) {
  return number.value;
}

}  // namespace oarlock
