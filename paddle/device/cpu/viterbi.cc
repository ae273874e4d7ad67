#include "paddle/device/viterbi.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/viterbi.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// The lowest i with the greatest scores[i] + extra[i * stride].
template <typename T>
int64_t BestTag(const T* scores, const T* extra, int64_t stride, int64_t tags) {
  int64_t best = 0;
  T top = scores[0] + extra[0];
  for (int64_t i = 1; i < tags; ++i) {
    const T score = scores[i] + extra[i * stride];
    best = score > top ? i : best;
    top = score > top ? score : top;
  }
  return best;
}

// The forward pass keeps only the best scores. The way back finds each choice again, for one tag instead of all.
template <typename T>
void Decode(const T* emission, const T* transition, int64_t rows, int64_t tags, int64_t* path) {
  const int64_t pitch = RoundUp(tags, kLanes<T>);
  const Scratch scratch(rows * pitch * int64_t{sizeof(T)});
  T* scores = scratch.As<T>();
  const T* moves = transition + 2 * tags;
  ForEachVector<T>(tags, [&](int64_t j, int64_t lanes) OARLOCK_INLINE {
    Store(Load(transition + j, lanes) + Load(emission + j, lanes), scores + j);
  });
  for (int64_t row = 1; row < rows; ++row, scores += pitch) {
    ForEachVector<T>(tags, [&](int64_t j, int64_t lanes) OARLOCK_INLINE {
      const auto from = [&](int64_t i) OARLOCK_INLINE { return Splat(scores[i]) + Load(moves + i * tags + j, lanes); };
      Vec<T> even = from(tags - 1);
      Vec<T> odd = even;
      for (int64_t i = 0; i + 1 < tags; i += 2) {
        even = hn::Max(even, from(i));
        odd = hn::Max(odd, from(i + 1));
      }
      Store(hn::Max(even, odd) + Load(emission + row * tags + j, lanes), scores + pitch + j);
    });
  }
  path[rows - 1] = BestTag(scores, transition + tags, 1, tags);
  for (int64_t row = rows - 1; row > 0; --row) {
    scores -= pitch;
    path[row - 1] = BestTag(scores, moves + path[row], tags, tags);
  }
}

template <typename T>
void DecodeAll(const Viterbi& viterbi) {
  const int64_t tags = viterbi.transition->dims()[1];
  const int64_t cycles = viterbi.sequences.Rows() * (tags * (DivideUp(tags, kLanes<T>) + 2) + 20);
  ParallelFor(viterbi.sequences.count, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t first = viterbi.sequences.Begin(i);
      const int64_t rows = viterbi.lengths != nullptr ? viterbi.lengths[i] : viterbi.sequences.Length(i);
      int64_t* path = static_cast<int64_t*>(viterbi.path->raw()) + first;
      std::fill(path + rows, path + viterbi.sequences.Length(i), 0);
      if (rows == 0) continue;
      Decode(static_cast<const T*>(viterbi.emission->raw()) + first * tags,
             static_cast<const T*>(viterbi.transition->raw()), rows, tags, path);
    }
  });
}

void ViterbiImpl(const Viterbi& viterbi) {
  viterbi.emission->type() == DType::FP32 ? DecodeAll<float>(viterbi) : DecodeAll<double>(viterbi);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(ViterbiImpl);

void Launch(Cpu /*on*/, const Viterbi& viterbi) { HWY_DYNAMIC_DISPATCH(ViterbiImpl)(viterbi); }

}  // namespace oarlock::cpu
#endif
