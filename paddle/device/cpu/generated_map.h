// Machine code for formulas of plain float32 arithmetic, on x86 with AVX2 or AVX-512. It gives the interpreter's
// results to the bit, but keeps every value in a register, and overlaps its arithmetic with its reads and writes.
#pragma once

#include <span>

#include "paddle/device/expression.h"

namespace oarlock::cpu {

// What a step of the expression is in one run.
enum class Role : uint8_t {
  kComputed,
  kTested,   // Computed, and its result is bool.
  kStream,   // Its elements are in memory.
  kTruths,   // Those, as bool.
  kUniform,  // One vector in memory has its value for every element.
  kNumber,   // That, and it is no NaN.
};

// For each step, `addresses` has where it is read if it is not computed, or written if it is a result. `count` is of
// elements, in whole vectors, and not 0.
using GeneratedMap = void (*)(const void* const* addresses, int64_t count);

// Null if there can be none. It serves this thread until its next call. Sizes and constants are not part of the code.
GeneratedMap GeneratedFor(const Expression& expression, std::span<const Role> roles, int vector_bytes);

}  // namespace oarlock::cpu
