// Machine code for formulas of plain float32 arithmetic, on x86 with AVX2 or AVX-512. It gives the interpreter's
// results to the bit, but keeps every value in a register, and overlaps its arithmetic with its reads and writes.
#pragma once

#include <span>

#include "paddle/device/expression.h"

namespace oarlock::cpu {

// What a step of the expression is in one run.
enum class Role : uint8_t {
  kComputed,
  kStream,   // Its elements are in memory.
  kUniform,  // One vector in memory has its value for every element.
};

// For each step, `addresses` has where it is read if it is not computed, or written if it is a result. `bytes` is of
// each stream, in whole vectors, and not 0.
using GeneratedMap = void (*)(const void* const* addresses, int64_t bytes);

// Null if there can be none. It serves this thread until its next call. Sizes and constants are not part of the code.
GeneratedMap GeneratedFor(const Expression& expression, std::span<const Role> roles, int vector_bytes);

}  // namespace oarlock::cpu
