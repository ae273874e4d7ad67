// Simplifies a strided copy to as few loops as it needs, and gives the two innermost to a kernel for matrices.
#include "paddle/device/strided_copy.h"

#include <cstring>

#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/rows.h"
#include "paddle/device/cpu/transpose.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

// Strides count bytes.
struct Loop {
  int64_t size = 1;
  int64_t from = 0;
  int64_t to = 0;
};

// Innermost loop first. There are at least two.
struct Nest {
  const char* from;
  char* to;
  int64_t element;
  int depth = 0;
  Loop loops[Walk::kMaxRank];
};

// Orders the loops so that the target is written in sequence, and joins those that continue one another.
Nest Simplify(const StridedCopy& copy) {
  const auto element = static_cast<int64_t>(SizeOfType(copy.to->type()));
  Nest nest{BytesOf(*copy.from) + copy.from_walk->offset * element,
            BytesOf(*copy.to) + copy.to_walk->offset * element,
            element,
            0,
            {}};
  Loop sorted[Walk::kMaxRank];
  int count = 0;
  for (int i = copy.to_walk->rank - 1; i >= 0; --i) {
    const auto [size, stride] = copy.to_walk->axes[i];
    if (size == 1) continue;
    int place = count++;
    for (; place > 0 && std::abs(sorted[place - 1].to) > std::abs(stride * element); --place) {
      sorted[place] = sorted[place - 1];
    }
    sorted[place] = {size, copy.from_walk->axes[i].stride * element, stride * element};
  }
  for (const Loop& loop : std::span(sorted, count)) {
    Loop& inner = nest.loops[std::max(nest.depth - 1, 0)];
    if (nest.depth > 0 && loop.from == inner.from * inner.size && loop.to == inner.to * inner.size) {
      inner.size *= loop.size;
    } else {
      nest.loops[nest.depth++] = loop;
    }
  }
  nest.depth = std::max(nest.depth, 2);
  // In a transposition, the loop that reads in sequence comes second.
  Loop* const end = nest.loops + nest.depth;
  Loop* const reading = std::find_if(nest.loops, end, [&](const Loop& loop) { return loop.from == element; });
  if (reading != end && reading != nest.loops) std::rotate(nest.loops + 1, reading, reading + 1);
  return nest;
}

template <size_t bytes>
void CopyElements(Loop inner, Loop outer, const char* from, char* to) {
  if (inner.size < 4 && outer.size > inner.size) std::swap(inner, outer);
  for (int64_t row = 0; row < outer.size; ++row, from += outer.from, to += outer.to) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < inner.size; ++i) std::memcpy(to + i * inner.to, from + i * inner.from, bytes);
  }
}

void CopyMatrix(const Nest& nest, const char* from, char* to) {
  constexpr int64_t kLeastForVectors = 4;
  const int64_t element = nest.element;
  const Loop& inner = nest.loops[0];
  const Loop& outer = nest.loops[1];
  if (inner.to == element && inner.from == element) {
    return CopyRows({from, to, inner.size * element, outer.size, outer.from, outer.to});
  }
  if (inner.to == element && (outer.from == element || outer.size == 1)) {
    if (inner.from == 0 && (outer.to == inner.size * element || outer.size == 1)) {
      return RepeatElements(from, element, outer.size, inner.size, to);
    }
    if (element >= 4 && std::min(inner.size, outer.size) >= kLeastForVectors) {
      return Transpose({from, to, element, inner.size, outer.size, inner.from / element, outer.to / element});
    }
  }
  switch (element) {
    case 1: return CopyElements<1>(inner, outer, from, to);
    case 2: return CopyElements<2>(inner, outer, from, to);
    case 4: return CopyElements<4>(inner, outer, from, to);
    default: return CopyElements<8>(inner, outer, from, to);
  }
}

void CopyNest(const Nest& nest, int level, const char* from, char* to) {
  if (level == 1) return CopyMatrix(nest, from, to);
  const Loop& loop = nest.loops[level];
  for (int64_t i = 0; i < loop.size; ++i) CopyNest(nest, level - 1, from + i * loop.from, to + i * loop.to);
}

// The loop that threads share: the outermost that divides about evenly, or else the longest.
int SharedLoop(const Nest& nest, int threads) {
  int longest = 0;
  for (int level = nest.depth - 1; level >= 0; --level) {
    const int64_t size = nest.loops[level].size;
    if (size % threads == 0 || size >= int64_t{8} * threads) return level;
    if (size > nest.loops[longest].size) longest = level;
  }
  return longest;
}

}  // namespace

void Launch(Cpu /*on*/, const StridedCopy& copy) {
  int64_t count = 1;
  for (int i = 0; i < copy.to_walk->rank; ++i) count *= copy.to_walk->axes[i].size;
  if (count == 0) return;
  const Nest nest = Simplify(copy);
  const int64_t cycles = count * nest.element / (nest.loops[0].from == nest.element ? 16 : 6);
  const int threads = ThreadsFor(cycles, count);
  if (threads == 1) return CopyNest(nest, nest.depth - 1, nest.from, nest.to);
  const int level = SharedLoop(nest, threads);
  const Loop& shared = nest.loops[level];
  ParallelFor(shared.size, cycles, [&](int64_t begin, int64_t end) {
    Nest part = nest;
    part.loops[level].size = end - begin;
    CopyNest(part, part.depth - 1, nest.from + begin * shared.from, nest.to + begin * shared.to);
  });
}

}  // namespace oarlock::cpu
