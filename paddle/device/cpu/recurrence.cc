// Recurrent cells on ragged batches. A thread advances a few sequences together, longest first, and a sequence that
// ends hands its slot to the next one. So no row is padding, and the states stay in the first-level cache.

#include <numeric>

#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/gemm.h"
#include "paddle/device/recurrence.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/recurrence.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

constexpr int64_t kMostSlots = 16 * kTileRows;

template <typename V>
HWY_INLINE V Activate(Recurrence::Activation activation, V x) {
  if (activation == Recurrence::kSigmoid) return Apply<Code::kSigmoid>(x);
  if (activation == Recurrence::kTanh) return Apply<Code::kTanh>(x);
  return activation == Recurrence::kRelu ? Apply<Code::kMax>(x, hn::Zero(hn::DFromV<V>())) : x;
}

// The state's product with `gates` gates' worth of the weight, which start `offset` elements into it.
class StateProduct {
 public:
  StateProduct(const Recurrence& r, int64_t offset, int64_t gates, Memo* memo)
      : gemm_{.type = r.weight->type(),
              .m = 0,
              .k = r.hidden->dims()[1],
              .n = gates * r.hidden->dims()[1],
              .a = {},
              .b = {},
              .c = nullptr,
              .c_stride = 0,
              .b_storage = r.weight->storage(),
              .memo = memo},
        layout_(gemm_.type, gemm_.k, gemm_.n) {
    gemm_.b = {BytesOf(*r.weight) + offset * SizeOfType(gemm_.type), gemm_.n};
    if (gates > 0) panels_ = PanelsFor(gemm_, layout_, r.sequences.Rows(), scratch_);
  }

  void Multiply(const void* state, int64_t state_pitch, int64_t rows, void* result, int64_t result_pitch) const {
    Gemm gemm = gemm_;
    gemm.a = {state, state_pitch};
    gemm.c = result;
    gemm.c_stride = result_pitch;
    ParallelFor(layout_.count(), ProductCycles(rows, gemm.k, gemm.n),
                [&](int64_t begin, int64_t end) { MultiplyPanels(gemm, panels_, 0, rows, begin, end); });
  }

 private:
  Gemm gemm_;
  PanelLayout layout_;
  Scratch scratch_;
  Panels panels_{};
};

// One thread's sequences in flight.
template <typename T>
class Slots {
 public:
  Slots(const Recurrence& r, int64_t capacity)
      : r_(r),
        size_(r.hidden->dims()[1]),
        pitch_(RoundUp(size_, kLanes<T>)),
        gates_pitch_(4 * pitch_ + kLanes<T>),
        scratch_(capacity * (3 * pitch_ + gates_pitch_) * int64_t{sizeof(T)}),
        hidden_(scratch_.As<T>()),
        inner_(hidden_ + capacity * pitch_),
        update_(inner_ + capacity * pitch_),
        gates_(update_ + capacity * pitch_) {
    // Lanes past the last gate are computed and dropped; they must not be slow denormals.
    std::fill_n(gates_, capacity * gates_pitch_, T{0});
  }

  int64_t count() const { return count_; }

  void Start(int64_t sequence) {
    const int64_t slot = count_++;
    left_[slot] = r_.sequences.Length(sequence);
    row_[slot] = r_.sequences.Begin(sequence) + (r_.reverse ? left_[slot] - 1 : 0);
    for (const auto& [initial, state] : {std::pair{r_.initial_hidden, hidden_}, std::pair{r_.initial_cell, inner_}}) {
      std::fill_n(state + slot * pitch_, pitch_, T{0});
      if (initial != nullptr) std::copy_n(Data(initial) + sequence * size_, size_, state + slot * pitch_);
    }
  }

  // Moves each slot to its next row, and closes the gaps that ended sequences leave.
  void Advance() {
    for (int64_t slot = count_ - 1; slot >= 0; --slot) {
      row_[slot] += r_.reverse ? -1 : 1;
      if (--left_[slot] > 0 || slot == --count_) continue;
      row_[slot] = row_[count_];
      left_[slot] = left_[count_];
      for (T* state : {hidden_, inner_}) std::copy_n(state + count_ * pitch_, pitch_, state + slot * pitch_);
    }
  }

  void StepGru(const StateProduct& gates, const StateProduct& candidate) {
    const Recurrence::Activation gate_activation = r_.gate_activation;
    const Recurrence::Activation candidate_activation = r_.candidate_activation;
    const bool original = r_.cell == Recurrence::kOriginalGru;
    gates.Multiply(hidden_, pitch_, count_, gates_, gates_pitch_);
    ForEachState(3, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      Store(Activate(gate_activation, row.Gate(1, i, lanes)) * Load(row.hidden + i), row.inner + i);
      Store(Activate(gate_activation, row.Gate(0, i, lanes)), row.update + i);
    });
    candidate.Multiply(inner_, pitch_, count_, gates_ + 2 * size_, gates_pitch_);
    ForEachState(3, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> fresh = Activate(candidate_activation, row.Gate(2, i, lanes));
      const Vec<T> old = Load(row.hidden + i);
      const Vec<T> update = Load(row.update + i);
      const Vec<T> next = original ? hn::MulAdd(update, old - fresh, fresh) : hn::MulAdd(update, fresh - old, old);
      row.Emit(next, i, lanes);
    });
  }

  void StepLstm(const StateProduct& gates) {
    const Recurrence::Activation gate_activation = r_.gate_activation;
    const Recurrence::Activation candidate_activation = r_.candidate_activation;
    const Recurrence::Activation cell_activation = r_.cell_activation;
    const bool peepholes = r_.cell == Recurrence::kPeepholeLstm;
    gates.Multiply(hidden_, pitch_, count_, gates_, gates_pitch_);
    ForEachState(4, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      const auto gate = [&](int index, Vec<T> cell) OARLOCK_INLINE {
        Vec<T> sum = row.Gate(index, i, lanes);
        if (peepholes) sum = hn::MulAdd(cell, Load(row.bias + (3 + index) * row.size + i, lanes), sum);
        return Activate(gate_activation, sum);
      };
      const Vec<T> old = Load(row.inner + i);
      const Vec<T> fresh = Activate(candidate_activation, row.Gate(0, i, lanes));
      const Vec<T> cell = hn::MulAdd(gate(2, old), old, gate(1, old) * fresh);
      Store(FirstLanes(cell, lanes, Splat(T{0})), row.inner + i);
      if (row.cell_output != nullptr) Store(cell, row.cell_output + i, lanes);
      row.Emit(gate(3, cell) * Activate(cell_activation, cell), i, lanes);
    });
  }

 private:
  // One slot at its present row.
  struct Row {
    HWY_INLINE Vec<T> Gate(int index, int64_t i, int64_t lanes) const {
      const int64_t at = index * size + i;
      const Vec<T> given = Load(input + at, lanes);
      return (bias != nullptr ? given + Load(bias + at, lanes) : given) + Load(gates + at);
    }

    HWY_INLINE void Emit(Vec<T> state, int64_t i, int64_t lanes) const {
      Store(state, hidden + i);
      Store(state, hidden_output + i, lanes);
    }

    int64_t size;
    const T *input, *bias, *gates;
    T *hidden, *inner, *update, *hidden_output, *cell_output;
  };

  static T* Data(const Tensor* tensor, int64_t offset = 0) {
    return tensor != nullptr ? static_cast<T*>(tensor->raw()) + offset : nullptr;
  }

  template <typename Body>
  HWY_INLINE void ForEachState(int64_t gates, const Body& body) {
    for (int64_t slot = 0; slot < count_; ++slot) {
      const int64_t at = row_[slot] * size_;
      const int64_t state = slot * pitch_;
      const Row row{size_,
                    Data(r_.input, at * gates),
                    Data(r_.bias),
                    gates_ + slot * gates_pitch_,
                    hidden_ + state,
                    inner_ + state,
                    update_ + state,
                    Data(r_.hidden, at),
                    Data(r_.cells, at)};
      ForEachVector<T>(row.size, [&](int64_t i, int64_t lanes) OARLOCK_INLINE { body(row, i, lanes); });
    }
  }

  const Recurrence& r_;
  const int64_t size_, pitch_, gates_pitch_;
  const Scratch scratch_;
  T* const hidden_;
  T* const inner_;  // An LSTM's cell; a GRU's state after its reset gate.
  T* const update_;
  T* const gates_;
  int64_t count_ = 0;
  int64_t row_[kMostSlots];
  int64_t left_[kMostSlots];
};

template <typename T>
void Recur(const Recurrence& r) {
  const int64_t size = r.hidden->dims()[1];
  const bool gru = r.cell == Recurrence::kGru || r.cell == Recurrence::kOriginalGru;
  const StateProduct gates(r, 0, gru ? 2 : 4, &r.memos[0]);
  const StateProduct candidate(r, 2 * size * size, gru ? 1 : 0, &r.memos[1]);

  const int64_t count = r.sequences.count;
  const Scratch scratch(count * int64_t{sizeof(int64_t)});
  auto* order = scratch.As<int64_t>();
  std::iota(order, order + count, 0);
  std::sort(order, order + count, [&](int64_t a, int64_t b) {
    return std::pair(r.sequences.Length(b), a) < std::pair(r.sequences.Length(a), b);
  });

  // A weight that does not fit the second-level cache is read from further away, for more sequences at a time.
  const bool cached = r.weight->numel() * sizeof(T) <= 512 * 1024;
  const int64_t parts = cached ? count : count / (2 * kTileRows);
  const int threads = ThreadsFor(r.sequences.Rows() * (r.weight->numel() / 32 + 4 * size), parts);
  const int64_t capacity = std::min(cached ? 2 * kTileRows : kMostSlots, DivideUp(count, threads));
  OnThreads(threads, [&](int thread) {
    Slots<T> slots(r, capacity);
    // Sequences are dealt to the threads forwards, then backwards, which evens out their rows.
    int64_t round = 0;
    const auto dealt = [&] { return round * threads + (round % 2 == 0 ? thread : threads - 1 - thread); };
    while (true) {
      for (; slots.count() < capacity && dealt() < count && r.sequences.Length(order[dealt()]) > 0; ++round) {
        slots.Start(order[dealt()]);
      }
      if (slots.count() == 0) return;
      gru ? slots.StepGru(gates, candidate) : slots.StepLstm(gates);
      slots.Advance();
    }
  });
}

void RecurrenceImpl(const Recurrence& r) { r.input->type() == DType::FP32 ? Recur<float>(r) : Recur<double>(r); }

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(RecurrenceImpl);

void Launch(Cpu /*on*/, const Recurrence& recurrence) {
  if (recurrence.hidden->numel() > 0) HWY_DYNAMIC_DISPATCH(RecurrenceImpl)(recurrence);
}

}  // namespace oarlock::cpu
#endif
