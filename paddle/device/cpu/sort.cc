// Sorts integers that hold an element's rank above its position, so that one comparison also settles ties.
#include <bit>
#include <cmath>

#include "paddle/device/along_axis.h"
#include "paddle/device/cpu/contenders.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

// Unsigned, and in the order of the values.
template <typename T>
auto Ordinal(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(value) ^ kSign;
  } else {
    const auto bits = std::bit_cast<Bits>(value + T{0});  // The sum turns -0 into 0.
    return std::isnan(value) ? ~Bits{0} : (bits & kSign) != 0 ? ~bits : bits | kSign;
  }
}

template <typename T>
class LineSorter {
 public:
  explicit LineSorter(const Sort& sort) : sort_(sort), step_(sort.lines.inner) {}

  void Run(const T* line, T* values, int64_t* positions) {
    keys_.clear();
    if constexpr (std::is_same_v<T, float>) AddContenders(line);
    if (keys_.empty()) Scan(line);
    if (std::ssize(keys_) > 2 * sort_.count) KeepBest();
    std::sort(keys_.begin(), keys_.end());
    for (int64_t i = 0; i < sort_.count; ++i) {
      positions[i * step_] = PositionOf(keys_[i]);
      values[i * step_] = line[PositionOf(keys_[i]) * step_];
    }
  }

 private:
  using Half = decltype(Ordinal(T{}));
  __extension__ using Key = std::conditional_t<sizeof(T) == 4, uint64_t, unsigned __int128>;

  void AddContenders(const T* line) {
    const auto length = static_cast<size_t>(sort_.lines.length);
    if (step_ != 1 || sort_.count > kMostContended || length < 2 * kMostContended) return;
    uint32_t room[8 * kMostContended];
    for (const uint32_t i : Contenders({line, length}, sort_.count, sort_.descending, room))
      keys_.push_back(KeyOf(line[i], i));
  }

  void Scan(const T* line) {
    constexpr int64_t kBlock = 32;
    const int64_t length = sort_.lines.length;
    const T* worst = nullptr;  // Of the best `count` that have been seen.
    for (int64_t begin = 0; begin < length; begin += kBlock) {
      const int64_t end = std::min(length, begin + kBlock);
      if (worst != nullptr && !MayBeat(line + begin * step_, end - begin, *worst)) continue;
      for (int64_t i = begin; i < end; ++i) {
        if (worst == nullptr || MayBeat(line[i * step_], *worst)) keys_.push_back(KeyOf(line[i * step_], i));
      }
      if (std::ssize(keys_) >= 2 * sort_.count) worst = line + PositionOf(KeepBest()) * step_;
    }
  }

  Key KeyOf(T value, int64_t position) const {
    return Key{sort_.descending ? ~Ordinal(value) : Ordinal(value)} << 8 * sizeof(T) | static_cast<Half>(position);
  }
  static int64_t PositionOf(Key key) { return static_cast<int64_t>(static_cast<Half>(key)); }

  // Negated, so that NaN on either side is left to the keys.
  bool MayBeat(T value, T worst) const { return sort_.descending ? !(value <= worst) : !(value >= worst); }

  bool MayBeat(const T* block, int64_t count, T worst) const {
    if (!sort_.descending || step_ != 1) return true;
    int any = 0;
#pragma omp simd reduction(| : any)
    for (int64_t i = 0; i < count; ++i) any |= block[i] <= worst ? 0 : 1;
    return any != 0;
  }

  // Returns the worst of them.
  Key KeepBest() {
    std::nth_element(keys_.begin(), keys_.begin() + sort_.count - 1, keys_.end());
    keys_.resize(sort_.count);
    return keys_.back();
  }

  const Sort& sort_;
  int64_t step_;
  std::vector<Key> keys_;
};

template <typename T>
void SortLines(const Sort& sort) {
  const int64_t length = sort.lines.length;
  const int64_t inner = sort.lines.inner;
  const int64_t lines = sort.lines.outer * inner;
  OARLOCK_CHECK(length <= int64_t{1} << 32, "an axis of more than 2^32 elements cannot be sorted");
  ParallelFor(lines, lines * (length / 2 + 100 * sort.count), [&](int64_t begin, int64_t end) {
    LineSorter<T> sorter(sort);
    for (int64_t line = begin; line < end; ++line) {
      const auto first = [&](int64_t size) { return line / inner * size * inner + line % inner; };
      sorter.Run(static_cast<const T*>(sort.input->raw()) + first(length),
                 static_cast<T*>(sort.values->raw()) + first(sort.count),
                 static_cast<int64_t*>(sort.positions->raw()) + first(sort.count));
    }
  });
}

}  // namespace

void Launch(Cpu /*on*/, const Sort& sort) {
  if (sort.values->numel() == 0) return;
  switch (sort.input->type()) {
    case DType::FP32: return SortLines<float>(sort);
    case DType::FP64: return SortLines<double>(sort);
    case DType::INT32: return SortLines<int32_t>(sort);
    case DType::INT64: return SortLines<int64_t>(sort);
    default: Fail({"elements of ", sort.input->type(), " cannot be sorted"}, ErrorCode::kUnimplemented);
  }
}

}  // namespace oarlock::cpu
