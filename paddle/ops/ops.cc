#include "paddle/ops/ops.h"

#include <array>
#include <charconv>

double oarlock::RealAttr(Op& op, const char* name, float fallback) {
  const float stored = op.Attr(name, fallback);
  std::array<char, 32> digits{};
  double meant = stored;
  // Whole numbers, such as 2^31, are exact as they are.
  if (stored != std::trunc(stored)) {
    std::from_chars(digits.begin(), std::to_chars(digits.begin(), digits.end(), stored).ptr, meant);
  }
  return meant;
}
