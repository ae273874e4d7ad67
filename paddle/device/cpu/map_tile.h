// One tile of a Map: the part of the work that is written once, outside the vector targets.
#pragma once

#include <algorithm>

#include "paddle/device/primitives.h"

namespace oarlock::cpu {

// Small enough that the live registers of an expression stay in the first-level cache.
constexpr int64_t kTileBytes = 4096;

// Elements [begin, begin + count) of the input as it repeats over `dims`, converted to `type`. The result is in the
// input itself where possible, else in `buffer`.
const void* LoadTile(const Map::Input& input, const DDim& dims, int64_t begin, int64_t count, DType type, void* buffer);

// The `run` for which element i of `dims` has the input's element i / run % numel, as with a channel's; 1 if none
// above.
int64_t RunOfEquals(const Map::Input& input, const DDim& dims);

// That of ArithmeticType; or `logic`, if the Map only compares and chooses among truth values, for which any type does.
DType WorkingType(const Map& map, DType logic);

template <typename T>
T ConstantAs(double constant) {
  if constexpr (std::is_integral_v<T>) {
    constant = std::isnan(constant) ? 0 : std::clamp(constant, -0x1p63, 0x1p63 - 1024);
  }
  return static_cast<T>(constant);
}

// Elements [begin, end) of a Map of many, on this thread.
void MapPart(const Map& map, int64_t begin, int64_t end);

// A Map of one element in integer arithmetic, as loop counters and conditions are.
void MapOneInteger(const Map& map);

// A step that has no vector version for T.
template <typename T>
void ApplyToScalars(Code code, const T* a, const T* b, const T* c, T* result, int64_t count);

}  // namespace oarlock::cpu
