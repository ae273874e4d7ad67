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

// Calls move(from, to, lanes) for each vector of each row. Rows of one vector get a loop that holds its mask.
template <typename T, typename Move>
HWY_NOINLINE void ForEachPiece(const Box& box, const Move& move) {
  const Box::Axis row = box.axes.back();
  if (row.count < kLanes<T>) {
    return ForEachRow<T>(box, [=](const T* from, T* to) OARLOCK_INLINE { move(from, to, row.count); });
  }
  ForEachRow<T>(box, [=](const T* from, T* to) OARLOCK_INLINE {
    ForEachVector<T>(
        row.count, [=](int64_t i, int64_t lanes) OARLOCK_INLINE { move(from + i * row.from, to + i * row.to, lanes); });
  });
}

template <typename T, bool kAdds>
void MoveRows(const Box& box) {
  const Box::Axis row = box.axes.back();
  if (row.from == 1 && row.to == 1) {
    return ForEachPiece<T>(box, [](const T* from, T* to, int64_t lanes) OARLOCK_INLINE {
      Store(kAdds ? Load(from, lanes) + Load(to, lanes) : Load(from, lanes), to, lanes);
    });
  }
#if HWY_TARGET != HWY_SCALAR
  constexpr int64_t kWidth = kLanes<T>;
  if (!kAdds && row.from == 2 && row.to == 1) {
    return ForEachPiece<T>(box, [](const T* from, T* to, int64_t lanes) OARLOCK_INLINE {
      const int64_t reach = 2 * lanes - 1;
      const Vec<T> low = Load(from, reach);
      Store(hn::ConcatEven(Tag<T>(), reach > kWidth ? Load(from + kWidth, reach - kWidth) : low, low), to, lanes);
    });
  }
  if (kAdds && row.from == 1 && row.to == 2) {
    return ForEachPiece<T>(box, [](const T* from, T* to, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> values = Load(from, lanes);
      for (int64_t i = 0, reach = 2 * lanes - 1; i < reach; i += kWidth) {
        const auto halves =
            hn::ShiftRight<1>(hn::Iota(hn::RebindToSigned<Tag<T>>(), 0) + hn::Set(hn::RebindToSigned<Tag<T>>(), i));
        const Vec<T> doubled = hn::TableLookupLanes(values, hn::IndicesFromVec(Tag<T>(), halves));
        Store(Load(to + i, reach - i) + hn::OddEven(Splat(T{0}), doubled), to + i, reach - i);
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
  HWY_DYNAMIC_DISPATCH(MoveBox)(merged, adds);
}

}  // namespace

void CopyBox(const Box& box) { Move(box, false); }
void AddBox(const Box& box) { Move(box, true); }

}  // namespace oarlock::cpu
#endif
