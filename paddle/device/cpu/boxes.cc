#include "paddle/device/cpu/boxes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/boxes.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

template <typename T, typename Row>
HWY_INLINE void ForEachRow(const Box& box, const Row& row) {
  const auto [a, b, c, d, unused] = box.axes;
  for (int64_t i = 0; i < a.count; ++i) {
    for (int64_t j = 0; j < b.count; ++j) {
      for (int64_t k = 0; k < c.count; ++k) {
        const T* from = static_cast<const T*>(box.from) + i * a.from + j * b.from + k * c.from;
        T* to = static_cast<T*>(box.to) + i * a.to + j * b.to + k * c.to;
        for (int64_t left = d.count; left > 0; --left, from += d.from, to += d.to) row(from, to);
      }
    }
  }
}

// The first `count` lanes of vectors of at most kMost. A narrow vector crosses fewer cache lines than a masked wide
// one.
template <typename T, int64_t kMost>
struct Part {
  static constexpr bool kMasks = !HWY_MEM_OPS_MIGHT_FAULT && kMost < kLanes<T>;
  static constexpr hn::CappedTag<T, kMasks ? kMost : kLanes<T>> kTag{};
  static constexpr int64_t kWidth = hn::MaxLanes(kTag);

  static HWY_INLINE auto Get(const T* from, int64_t count) {
    if constexpr (kMasks) {
      return count >= kWidth ? hn::LoadU(kTag, from) : hn::MaskedLoad(hn::FirstN(kTag, count), kTag, from);
    } else {
      return Load(from, count);
    }
  }

  static HWY_INLINE void Put(hn::Vec<decltype(kTag)> values, T* to, int64_t count) {
    if constexpr (kMasks) {
      count >= kWidth ? hn::StoreU(values, kTag, to) : hn::BlendedStore(values, hn::FirstN(kTag, count), kTag, to);
    } else {
      Store(values, to, count);
    }
  }
};

// Calls move(part, from, to, lanes) for each vector of each row. Short rows get loops that hold their masks.
template <typename T, typename Move>
HWY_NOINLINE void ForEachPiece(const Box& box, const Move& move) {
  const Box::Axis row = box.axes.back();
  const auto whole_rows = [&](auto part) OARLOCK_INLINE {
    ForEachRow<T>(box, [=](const T* from, T* to) OARLOCK_INLINE { move(part, from, to, row.count); });
  };
  if constexpr (Part<T, 4>::kMasks) {
    if (row.count <= 4) return whole_rows(Part<T, 4>());
  }
  if constexpr (Part<T, 8>::kMasks) {
    if (row.count <= 8) return whole_rows(Part<T, 8>());
  }
  if (row.count <= kLanes<T>) return whole_rows(Part<T, kLanes<T>>());
  ForEachRow<T>(box, [=](const T* from, T* to) OARLOCK_INLINE {
    ForEachVector<T>(row.count, [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
      move(Part<T, kLanes<T>>(), from + i * row.from, to + i * row.to, lanes);
    });
  });
}

template <typename T, bool kAdds>
void MoveRows(const Box& box) {
  const Box::Axis row = box.axes.back();
  if (row.from == 1 && row.to == 1) {
    return ForEachPiece<T>(box, []<typename P>(P, const T* from, T* to, int64_t lanes) OARLOCK_INLINE {
      P::Put(kAdds ? P::Get(from, lanes) + P::Get(to, lanes) : P::Get(from, lanes), to, lanes);
    });
  }
#if HWY_TARGET != HWY_SCALAR
  if (!kAdds && row.from == 2 && row.to == 1) {
    return ForEachPiece<T>(box, []<typename P>(P, const T* from, T* to, int64_t lanes) OARLOCK_INLINE {
      const int64_t reach = 2 * lanes - 1;
      const auto low = P::Get(from, reach);
      const auto high = reach > P::kWidth ? P::Get(from + P::kWidth, reach - P::kWidth) : low;
      P::Put(hn::ConcatEven(P::kTag, high, low), to, lanes);
    });
  }
  if (kAdds && row.from == 1 && row.to == 2) {
    return ForEachPiece<T>(box, []<typename P>(P, const T* from, T* to, int64_t lanes) OARLOCK_INLINE {
      const hn::RebindToSigned<std::remove_const_t<decltype(P::kTag)>> indices;
      const auto values = P::Get(from, lanes);
      for (int64_t i = 0, reach = 2 * lanes - 1; i < reach; i += P::kWidth) {
        const auto halves = hn::ShiftRight<1>(hn::Iota(indices, 0) + hn::Set(indices, i));
        const auto doubled = hn::TableLookupLanes(values, hn::IndicesFromVec(P::kTag, halves));
        P::Put(P::Get(to + i, reach - i) + hn::OddEven(hn::Zero(P::kTag), doubled), to + i, reach - i);
      }
    });
  }
#endif
  ForEachRow<T>(box, [=](const T* from, T* to) OARLOCK_INLINE {
    for (int64_t left = row.count; left > 0; --left, from += row.from, to += row.to) *to = kAdds ? *to + *from : *from;
  });
}

void MoveBox(const Box& box, bool adds) {
  if (box.type == DType::FP32) return adds ? MoveRows<float, true>(box) : MoveRows<float, false>(box);
  adds ? MoveRows<double, true>(box) : MoveRows<double, false>(box);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {
namespace {

HWY_EXPORT(MoveBox);

// Merges the axes that continue one another, so that the inner loops are as long as they can be.
void Move(const Box& box, bool adds) {
  Box merged{box.type, box.from, box.to};
  Box::Axis* inner = &merged.axes.back();
  for (auto axis = box.axes.rbegin(); axis != box.axes.rend(); ++axis) {
    if (axis->count <= 0) return;
    if (axis->count == 1) continue;
    if (inner->count == 1) {
      *inner = *axis;
    } else if (axis->from == inner->count * inner->from && axis->to == inner->count * inner->to) {
      inner->count *= axis->count;
    } else {
      *--inner = *axis;
    }
  }
  // Short rows leave little between the loops, so the longer of the two next ones goes inside.
  if (merged.axes[4].count <= 16 && merged.axes[2].count > merged.axes[3].count)
    std::swap(merged.axes[2], merged.axes[3]);
  HWY_DYNAMIC_DISPATCH(MoveBox)(merged, adds);
}

}  // namespace

void CopyBox(const Box& box) { Move(box, false); }
void AddBox(const Box& box) { Move(box, true); }

}  // namespace oarlock::cpu
#endif
