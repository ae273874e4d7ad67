// The primitives that move or make elements without looking at them.
#include "paddle/device/gpu/launch.h"
#include "paddle/device/strided_copy.h"

namespace oarlock::gpu {
namespace {

template <typename Word>
struct CopyWords {
  OARLOCK_KERNEL void operator()(int64_t i) const { to[i] = from[i]; }
  const Word* from;
  Word* to;
};

template <typename Word>
struct FillWords {
  OARLOCK_KERNEL void operator()(int64_t i) const { to[i] = static_cast<Word>(value); }
  Word* to;
  uint64_t value;
};

struct ListedCopy {
  RowCopy copy;
  int64_t bytes_before;
};

// A short list travels in the argument, which spares each thread some reads that follow one another.
template <typename Word>
struct CopyListed {
  static constexpr int64_t kFew = 4;

  OARLOCK_KERNEL void operator()(int64_t i) const { count <= kFew ? Copy(few, i) : Copy(many, i); }

  OARLOCK_KERNEL void Copy(const ListedCopy* list, int64_t i) const {
    const int64_t place = i * static_cast<int64_t>(sizeof(Word));
    const ListedCopy& own = list[Locate(count, place, [&](int64_t k) { return list[k].bytes_before; })];
    const RowCopy& copy = own.copy;
    const int64_t row = copy.rows == 1 ? 0 : (place - own.bytes_before) / copy.bytes;
    const int64_t column = place - own.bytes_before - row * copy.bytes;
    *reinterpret_cast<Word*>(static_cast<char*>(copy.to) + row * copy.to_pitch + column) =
        *reinterpret_cast<const Word*>(static_cast<const char*>(copy.from) + row * copy.from_pitch + column);
  }
  int64_t count;
  const ListedCopy* many;
  ListedCopy few[kFew];
};

// The start and length of what `rows` rows cover.
std::pair<const char*, size_t> Reach(const void* first, int64_t bytes, int64_t rows, int64_t pitch) {
  const int64_t distance = (rows - 1) * pitch;
  return {static_cast<const char*>(first) + std::min<int64_t>(distance, 0), std::abs(distance) + bytes};
}

using RowCopies = std::span<const RowCopy>;

void Launch(Gpu& gpu, const RowCopies& copies) {
  constexpr int64_t kLargestOnHost = 8;  // One element: shapes are put together from such.
  std::vector<ListedCopy> list;
  int64_t bytes = 0;
  uint64_t bits = 0;
  for (auto each = copies.begin(); each != copies.end(); ++each) {
    RowCopy copy = *each;
    // Of two copies to one place, the later counts.
    const auto replaces = [&](const RowCopy& later) { return later.to == copy.to && later.bytes >= copy.bytes; };
    if (copy.bytes * copy.rows == 0 || (copy.rows == 1 && std::any_of(each + 1, copies.end(), replaces))) continue;
    const void* known = copy.rows == 1 && copy.bytes <= kLargestOnHost ? gpu.Known(copy.from, copy.bytes) : nullptr;
    if (known != nullptr && list.empty() && copies.size() <= DDim::kMaxRank) {
      gpu.Upload(known, copy.to, copy.bytes);
      continue;
    }
    const auto [source, source_bytes] = Reach(copy.from, copy.bytes, copy.rows, copy.from_pitch);
    copy.from =
        static_cast<const char*>(gpu.Read(source, source_bytes)) + (static_cast<const char*>(copy.from) - source);
    const auto [target, target_bytes] = Reach(copy.to, copy.bytes, copy.rows, copy.to_pitch);
    gpu.Write(target, target_bytes);
    bits |= Bits(copy.from) | Bits(copy.to) | copy.bytes | (copy.rows > 1 ? copy.from_pitch | copy.to_pitch : 0);
    list.push_back({copy, std::exchange(bytes, bytes + copy.bytes * copy.rows)});
  }
  WithWord(bits, [&]<typename Word>(Word) {
    CopyListed<Word> kernel{std::ssize(list)};
    kernel.count <= kernel.kFew ? void(std::copy(list.begin(), list.end(), kernel.few))
                                : void(kernel.many = gpu.Staged(list));
    ForEach(gpu, bytes / static_cast<int64_t>(sizeof(Word)), kernel);
  });
}
OARLOCK_ON_GPU(RowCopies);

// Last axis first, with strides in bytes.
struct CopyLoops {
  struct Axis {
    int64_t size, from, to;
  };
  int rank = 0;
  Axis axes[Walk::kMaxRank + 1] = {};
};

template <typename Word>
struct CopyStrided {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    const char* source = from;
    char* target = to;
    for (int k = 0; k < loops.rank; ++k) {
      const CopyLoops::Axis& axis = loops.axes[k];
      const int64_t rest = k + 1 < loops.rank ? i / axis.size : 0;
      source += (i - rest * axis.size) * axis.from;
      target += (i - rest * axis.size) * axis.to;
      i = rest;
    }
    *reinterpret_cast<Word*>(target) = *reinterpret_cast<const Word*>(source);
  }
  const char* from;
  char* to;
  CopyLoops loops;
};

void Launch(Gpu& gpu, const StridedCopy& copy) {
  const auto size = static_cast<int64_t>(SizeOfType(copy.to->type()));
  // The first loop is over the bytes that are adjacent on both sides.
  CopyLoops loops{1, {{size, 1, 1}}};
  int64_t bytes = size;
  for (int k = copy.to_walk->rank - 1; k >= 0; --k) {
    const CopyLoops::Axis axis{copy.to_walk->axes[k].size, copy.from_walk->axes[k].stride * size,
                               copy.to_walk->axes[k].stride * size};
    CopyLoops::Axis& last = loops.axes[loops.rank - 1];
    bytes *= axis.size;
    if (axis.size == 1 || (axis.from == last.size * last.from && axis.to == last.size * last.to)) {
      last.size *= axis.size;
    } else {
      loops.axes[loops.rank++] = axis;
    }
  }
  if (bytes == 0) return;
  const char* from = gpu.In<char>(copy.from) + copy.from_walk->offset * size;
  char* to = gpu.Out<char>(copy.to) + copy.to_walk->offset * size;
  uint64_t bits = Bits(from) | Bits(to) | loops.axes[0].size;
  for (int k = 1; k < loops.rank; ++k) bits |= loops.axes[k].from | loops.axes[k].to;
  WithWord(bits, [&]<typename Word>(Word) {
    constexpr auto kSize = static_cast<int64_t>(sizeof(Word));
    loops.axes[0] = {loops.axes[0].size / kSize, kSize, kSize};
    ForEach(gpu, bytes / kSize, CopyStrided<Word>{from, to, loops});
  });
}
OARLOCK_ON_GPU(StridedCopy);

struct DrawElements {
  OARLOCK_KERNEL void operator()(int64_t i) const { StoreAs(type, to, i, Draw(distribution, a, b, *key, i)); }
  Distribution distribution;
  DType type;
  double a, b;
  const uint64_t* key;
  void* to;
};

void Launch(Gpu& gpu, const RandomFill& fill) {
  ForEach(gpu, fill.output->numel(),
          DrawElements{fill.distribution, fill.output->type(), fill.a, fill.b, gpu.Staged(&fill.key, 1),
                       gpu.Out(fill.output)});
}
OARLOCK_ON_GPU(RandomFill);

}  // namespace

void CopyBytes(Gpu& gpu, const void* from, const void* to, size_t bytes) {
  gpu.Use(from, false);
  gpu.Use(to, true);
  WithWord(Bits(from) | Bits(to) | bytes, [&]<typename Word>(Word) {
    ForEach(gpu, static_cast<int64_t>(bytes / sizeof(Word)),
            CopyWords<Word>{static_cast<const Word*>(from), static_cast<Word*>(const_cast<void*>(to))}, true);
  });
}

void FillElements(Gpu& gpu, void* to, int64_t count, size_t size, uint64_t element) {
  // Elements go in pairs for as long as they pair up.
  for (; size < 8 && count % 2 == 0 && Bits(to) % (2 * size) == 0; size *= 2, count /= 2)
    element |= element << 8 * size;
  WithWord(size, [&]<typename Word>(Word) {
    if constexpr (std::is_integral_v<Word>) ForEach(gpu, count, FillWords<Word>{static_cast<Word*>(to), element});
  });
}

}  // namespace oarlock::gpu
