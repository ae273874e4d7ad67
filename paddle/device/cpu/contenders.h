#pragma once

#include <cstdint>
#include <span>

namespace oarlock::cpu {

constexpr int64_t kMostContended = 32;

// The positions, in order, of a few elements of the line among which are its `count` greatest, or least, and every NaN.
// It is empty if they do not fit in `room`, as with many equal elements. `count` is at most kMostContended.
std::span<uint32_t> Contenders(std::span<const float> line, int64_t count, bool greatest, std::span<uint32_t> room);

}  // namespace oarlock::cpu
