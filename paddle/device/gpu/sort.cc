#include "paddle/device/along_axis.h"
#include "paddle/device/gpu/launch.h"

namespace oarlock::gpu {
namespace {

// The operands of a Sort, by line and position.
template <typename T>
struct SortedLines {
  using Ordinal = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

  OARLOCK_KERNEL int64_t Place(int64_t line, int64_t length, int64_t position) const {
    return (line / lines.inner * length + position) * lines.inner + line % lines.inner;
  }

  // Unsigned, and in the order that is asked for.
  OARLOCK_KERNEL uint64_t Key(int64_t line, int64_t position) const {
    constexpr Ordinal kSign = Ordinal{1} << (8 * sizeof(T) - 1);
    const T value = input[Place(line, lines.length, position)];
    Ordinal key = BitCast<Ordinal>(value) ^ kSign;
    if constexpr (!std::is_integral_v<T>) {
      key = std::isnan(value) ? ~Ordinal{0} : value == 0 ? kSign : value < 0 ? ~BitCast<Ordinal>(value) : key;
    }
    return descending ? static_cast<Ordinal>(~key) : key;
  }

  OARLOCK_KERNEL void Give(int64_t line, int64_t rank, int64_t position) const {
    values[Place(line, count, rank)] = input[Place(line, lines.length, position)];
    positions[Place(line, count, rank)] = position;
  }

  Lines lines;
  int64_t count;
  bool descending;
  const T* input;
  T* values;
  int64_t* positions;
};

// For a few results: each is the least of what comes after the last.
template <typename T>
struct SelectFirst {
  struct Entry {
    constexpr bool operator<(const Entry& other) const {
      return key != other.key ? key < other.key : position < other.position;
    }
    uint64_t key;
    int64_t position;
  };

  template <typename AnyTeam>
  OARLOCK_KERNEL void operator()(const AnyTeam& team, int64_t line) const {
    Entry last{0, -1};
    for (int64_t rank = 0; rank < sort.count; ++rank) {
      Entry least{~uint64_t{0}, sort.lines.length};
      for (int64_t i = team.lane(); i < sort.lines.length; i += team.size()) {
        if (const Entry entry{sort.Key(line, i), i}; last < entry && entry < least) least = entry;
      }
      last = team.Reduce(least, [](const Entry& a, const Entry& b) { return a < b ? a : b; });
      if (team.lane() == 0) sort.Give(line, rank, last.position);
    }
  }

  SortedLines<T> sort;
};

// Elements are numbered line by line.
template <typename T>
struct KeyElements {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    keys[i] = sort.Key(i / sort.lines.length, i % sort.lines.length);
    numbers[i] = i;
  }
  SortedLines<T> sort;
  uint64_t* keys;
  int64_t* numbers;
};

struct KeyByLine {
  OARLOCK_KERNEL void operator()(int64_t i) const { keys[i] = numbers[i] / length; }
  int64_t length;
  const int64_t* numbers;
  uint64_t* keys;
};

template <typename T>
struct GiveSorted {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    const int64_t line = i / sort.count;
    sort.Give(line, i % sort.count, numbers[line * sort.lines.length + i % sort.count] % sort.lines.length);
  }
  SortedLines<T> sort;
  const int64_t* numbers;
};

int64_t* SortedByKeys(Gpu& gpu, int64_t count, int64_t bits, const uint64_t* keys, const int64_t* numbers) {
  SortCall call{count, bits, keys, numbers, gpu.Scratch<uint64_t>(count), gpu.Scratch<int64_t>(count)};
  call.workspace_bytes = gpu.driver().Workspace(call);
  call.workspace = gpu.Scratch<char>(static_cast<int64_t>(call.workspace_bytes));
  gpu.queue().Push(call);
  return call.sorted_values;
}

template <typename T>
void SortIn(Gpu& gpu, const Sort& s) {
  constexpr int64_t kMostSelected = 32;
  const SortedLines<T> sort{
      s.lines, s.count, s.descending, gpu.In<T>(s.input), gpu.Out<T>(s.values), gpu.Out<int64_t>(s.positions)};
  const int64_t lines = s.lines.outer * s.lines.inner;
  if (s.count <= kMostSelected) return ForLines(gpu, lines, s.lines.length, s.lines.inner == 1, SelectFirst<T>{sort});
  // All elements are sorted by value, and then, stably, by line.
  const int64_t total = lines * s.lines.length;
  auto* keys = gpu.Scratch<uint64_t>(total);
  auto* numbers = gpu.Scratch<int64_t>(total);
  ForEach(gpu, total, KeyElements<T>{sort, keys, numbers});
  numbers = SortedByKeys(gpu, total, 8 * sizeof(T), keys, numbers);
  if (lines > 1) {
    ForEach(gpu, total, KeyByLine{s.lines.length, numbers, keys});
    numbers = SortedByKeys(gpu, total, std::bit_width(static_cast<uint64_t>(lines - 1)), keys, numbers);
  }
  ForEach(gpu, lines * s.count, GiveSorted<T>{sort, numbers});
}

void Launch(Gpu& gpu, const Sort& sort) {
  if (sort.values->numel() == 0) return;
  if (sort.input->type() == DType::INT32) return SortIn<int32_t>(gpu, sort);
  if (sort.input->type() == DType::INT64) return SortIn<int64_t>(gpu, sort);
  WithReal(sort.input->type(), [&]<typename T>(T) { SortIn<T>(gpu, sort); });
}
OARLOCK_ON_GPU(Sort);

}  // namespace
}  // namespace oarlock::gpu
