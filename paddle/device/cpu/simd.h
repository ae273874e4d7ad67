// Vector helpers. Highway compiles each kernel file once for every instruction set and picks one at run time, so this
// guard lets the header in once for each.
#if defined(OARLOCK_SIMD_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OARLOCK_SIMD_H_
#undef OARLOCK_SIMD_H_
#else
#define OARLOCK_SIMD_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::ScalableTag<T>;
template <typename T>
using Vec = hn::Vec<Tag<T>>;
template <typename T>
constexpr int64_t kLanes = hn::MaxLanes(Tag<T>());

template <typename T>
HWY_INLINE Vec<T> Splat(T value) {
  return hn::Set(Tag<T>(), value);
}

template <typename T>
HWY_INLINE Vec<T> Load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <typename T>
HWY_INLINE void Store(Vec<T> v, T* to) {
  hn::StoreU(v, Tag<T>(), to);
}

// Whether a masked access is sure to be safe. AVX2 does not promise that for unused lanes on another page.
template <typename T>
HWY_INLINE bool MayMask(const T* address) {
  constexpr uintptr_t kPage = 4096;
  return !HWY_MEM_OPS_MIGHT_FAULT || (HWY_TARGET == HWY_AVX2 && sizeof(T) >= 4 &&
                                      reinterpret_cast<uintptr_t>(address) % kPage <= kPage - kLanes<uint8_t>);
}

// Touches only the first `count` elements, at least one; the other lanes are zero.
template <typename T>
HWY_INLINE Vec<T> Load(const T* from, int64_t count) {
  if (count >= kLanes<T>) return Load(from);
  if (MayMask(from)) return hn::MaskedLoad(hn::FirstN(Tag<T>(), count), Tag<T>(), from);
  HWY_ALIGN T lanes[kLanes<T>] = {};
  for (int64_t i = 0; i < kLanes<T> - 1; ++i) {
    if (i < count) lanes[i] = from[i];
  }
  return Load(lanes);
}

template <typename T>
HWY_INLINE void Store(Vec<T> v, T* to, int64_t count) {
  if (count >= kLanes<T>) return Store(v, to);
  if (MayMask(to)) return hn::BlendedStore(v, hn::FirstN(Tag<T>(), count), Tag<T>(), to);
  HWY_ALIGN T lanes[kLanes<T>];
  Store(v, lanes);
  for (int64_t i = 0; i < kLanes<T> - 1; ++i) {
    if (i < count) to[i] = lanes[i];
  }
}

// The first `count` lanes of `v`, then those of `rest`.
template <typename V>
HWY_INLINE V FirstLanes(V v, int64_t count, V rest) {
  const hn::DFromV<V> d;
  return hn::IfThenElse(hn::FirstN(d, std::min<int64_t>(count, hn::MaxLanes(d))), v, rest);
}

template <typename V>
HWY_INLINE auto SumOf(V v) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<V>(), v));
}

template <typename V>
HWY_INLINE auto MaxOf(V v) {
  return hn::GetLane(hn::MaxOfLanes(hn::DFromV<V>(), v));
}

// Calls body(i, lanes) for each vector of [0, count). For all but the last, `lanes` is a constant.
template <typename T, typename Body>
HWY_INLINE void ForEachVector(int64_t count, const Body& body) {
  int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) body(i, kLanes<T>);
  if (i < count) body(i, count - i);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Marks a lambda that is the body of a vector loop.
#define OARLOCK_INLINE __attribute__((always_inline))
