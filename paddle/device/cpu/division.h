// Quotients and remainders by vectors of float64, which has them exactly for operands of ordinary size. Each function
// stops before the first vector that has others, and returns how many elements it has done.
#pragma once

#include <cstdint>

namespace oarlock::cpu {

// Code::kDivide, or with `remainders`, Code::kModulo.
int64_t DivideIntegers(const int64_t* a, const int64_t* b, int64_t* result, int64_t count, bool remainders);

// Code::kModulo.
int64_t FloatRemainders(const float* a, const float* b, float* result, int64_t count);

}  // namespace oarlock::cpu
