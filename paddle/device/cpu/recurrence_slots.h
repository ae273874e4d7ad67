// What the two passes over a recurrence share. A thread advances a few sequences together, longest first, and a
// sequence that ends hands its slot to the next one. So no row is padding, and the states stay in the first-level
// cache.
#if defined(OARLOCK_RECURRENCE_SLOTS_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OARLOCK_RECURRENCE_SLOTS_H_
#undef OARLOCK_RECURRENCE_SLOTS_H_
#else
#define OARLOCK_RECURRENCE_SLOTS_H_
#endif

#include "paddle/device/cpu/recurrence_work.h"
#include "paddle/device/cpu/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

template <typename V>
HWY_INLINE V Activate(Recurrence::Activation activation, V x) {
  if (activation == Recurrence::kSigmoid) return Apply<Code::kSigmoid>(x);
  if (activation == Recurrence::kTanh) return Apply<Code::kTanh>(x);
  return activation == Recurrence::kRelu ? Apply<Code::kMax>(x, hn::Zero(hn::DFromV<V>())) : x;
}

// The rows in flight lie in more places than the processor follows, so each step fetches what the next one will touch.
template <typename T>
HWY_INLINE void FetchLater(const T* element, int64_t distance) {
  __builtin_prefetch(element + distance, 0, 2);
}

// One thread's sequences in flight.
template <typename T>
class Slots {
 public:
  // Each sequence's states start as its row of `first`, and end in its row of `last`.
  Slots(const Recurrence& r, const Deal& deal, bool reverse, Recurrence::States first, Recurrence::States last)
      : r_(r),
        size_(r.size),
        width_(r.steps.hidden->dims()[1]),
        pitch_(RoundUp(std::max(size_, width_), kLanes<T>)),
        gates_pitch_(4 * pitch_ + kLanes<T>),
        stride_((reverse ? -1 : 1) * (r.interleaved ? r.sequences.count : 1)),
        deal_(deal),
        first_(first),
        last_(last),
        scratch_(deal.capacity() * (3 * pitch_ + gates_pitch_) * int64_t{sizeof(T)}) {
    hidden_ = scratch_.As<T>();
    inner_ = hidden_ + deal.capacity() * pitch_;
    spare_ = inner_ + deal.capacity() * pitch_;
    gates_ = spare_ + deal.capacity() * pitch_;
    // Lanes past the end of a row are computed and dropped; they must not be slow denormals.
    std::fill(spare_, gates_ + deal.capacity() * gates_pitch_, T{0});
  }

  // Calls step() until all this thread's sequences have ended.
  template <typename Step>
  void Run(int thread, const Step& step) {
    for (int64_t round = 0;;) {
      for (; count_ < deal_.capacity() && deal_.Sequence(thread, round) >= 0; ++round) {
        Start(deal_.Sequence(thread, round));
      }
      if (count_ == 0) return;
      step();
      Advance();
    }
  }

 protected:
  struct Place {
    int64_t sequence;
    int64_t row;
    int64_t left;  // Rows, this one included.
  };

  static T* RowOf(const Tensor* tensor, int64_t row, int64_t width) {
    return tensor != nullptr ? static_cast<T*>(tensor->raw()) + row * width : nullptr;
  }

  // Calls body(row, i, lanes) for each vector of each slot, where `row` is what describe(slot) gave.
  template <typename Describe, typename Body>
  HWY_INLINE void ForEachState(int64_t width, const Describe& describe, const Body& body) const {
    for (int64_t slot = 0; slot < count_; ++slot) {
      const auto row = describe(slot);
      ForEachVector<T>(width, [&](int64_t i, int64_t lanes) OARLOCK_INLINE { body(row, i, lanes); });
    }
  }

  const Recurrence& r_;
  const int64_t size_;
  const int64_t width_;  // Of the hidden state, which a projection changes.
  const int64_t pitch_, gates_pitch_;
  const int64_t stride_;  // From one row of a sequence to the next one visited.
  // Each has a row for each slot. The first two last from step to step.
  T *hidden_, *inner_, *spare_, *gates_;
  int64_t count_ = 0;
  Place places_[Deal::kMostSlots];

 private:
  void Start(int64_t sequence) {
    const int64_t slot = count_;
    const int64_t length = r_.sequences.Length(sequence);
    const int64_t begin = r_.interleaved ? sequence : r_.sequences.Begin(sequence);
    places_[slot] = {sequence, stride_ > 0 ? begin : begin - (length - 1) * stride_, length};
    const auto load = [&](const Tensor* from, int64_t width, T* state) {
      std::fill_n(state, pitch_, T{0});
      if (from != nullptr) std::copy_n(RowOf(from, sequence, width), width, state);
    };
    load(first_.hidden, width_, hidden_ + slot * pitch_);
    load(first_.cell, size_, inner_ + slot * pitch_);
    if (length == 0) return Finish(slot);
    ++count_;
  }

  void Finish(int64_t slot) {
    const int64_t sequence = places_[slot].sequence;
    if (last_.hidden != nullptr) std::copy_n(hidden_ + slot * pitch_, width_, RowOf(last_.hidden, sequence, width_));
    if (last_.cell != nullptr) std::copy_n(inner_ + slot * pitch_, size_, RowOf(last_.cell, sequence, size_));
  }

  // Moves each slot to its next row, and closes the gaps that ended sequences leave.
  void Advance() {
    for (int64_t slot = count_ - 1; slot >= 0; --slot) {
      places_[slot].row += stride_;
      if (--places_[slot].left > 0) continue;
      Finish(slot);
      if (slot == --count_) continue;
      places_[slot] = places_[count_];
      for (T* state : {hidden_, inner_}) std::copy_n(state + count_ * pitch_, pitch_, state + slot * pitch_);
    }
  }

  const Deal& deal_;
  const Recurrence::States first_, last_;
  const Scratch scratch_;
};

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
