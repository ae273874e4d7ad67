// The forward pass of the recurrent cells.

#include "paddle/device/cpu/recurrence_work.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/recurrence.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/recurrence_slots.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

template <typename T>
HWY_INLINE Vec<T> Clip(Vec<T> x, T limit) {
  return limit > 0 ? Apply<Code::kMin>(Apply<Code::kMax>(x, Splat(-limit)), Splat(limit)) : x;
}

// `inner_` is an LSTM's cell, or a GRU's state after its reset gate. `spare_` is a GRU's update gate, or an LSTM's
// state before its projection.
template <typename T>
class ForwardSlots : public Slots<T> {
  using Base = Slots<T>;
  using Base::r_, Base::size_, Base::width_, Base::pitch_, Base::gates_pitch_, Base::hidden_, Base::inner_,
      Base::spare_, Base::gates_, Base::count_, Base::RowOf;

 public:
  ForwardSlots(const Recurrence& r, const Deal& deal) : Base(r, deal, r.reverse, r.initial, r.last) {}

  void Step(const StateProduct& first, const StateProduct& second) {
    if (r_.cell == Recurrence::kCudnnGru) return StepCudnnGru(first);
    if (r_.cell == Recurrence::kCudnnPlain) return StepPlain(first);
    r_.IsGru() ? StepGru(first, second) : StepLstm(first, second);
  }

 private:
  void StepPlain(const StateProduct& sums) {
    const Recurrence::Activation activation = r_.candidate_activation;
    sums.Multiply(hidden_, pitch_, count_, gates_, gates_pitch_);
    ForEachRow(size_, [=](const Row& row, int64_t i, int64_t lanes)
                          OARLOCK_INLINE { row.Emit(Activate(activation, row.Sum(0, i, lanes)), i, lanes); });
  }

  void StepCudnnGru(const StateProduct& gates) {
    gates.Multiply(hidden_, pitch_, count_, gates_, gates_pitch_);
    ForEachRow(size_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> reset = row.Gate(0, Recurrence::kSigmoid, row.Sum(0, i, lanes), i, lanes);
      const Vec<T> update = row.Gate(1, Recurrence::kSigmoid, row.Sum(1, i, lanes), i, lanes);
      const int64_t at = 2 * row.size + i;
      const Vec<T> carried = Load(row.gates + at) + Load(row.bias + at, lanes);
      if (row.inner_output != nullptr) Store(carried, row.inner_output + i, lanes);
      const Vec<T> sum = hn::MulAdd(reset, carried, Load(row.input + at, lanes));
      const Vec<T> fresh = row.Gate(2, Recurrence::kTanh, sum, i, lanes);
      row.Emit(hn::MulAdd(update, Load(row.hidden + i) - fresh, fresh), i, lanes);
    });
  }

  void StepGru(const StateProduct& gates, const StateProduct& candidate) {
    const Recurrence::Activation gate_activation = r_.gate_activation;
    const Recurrence::Activation candidate_activation = r_.candidate_activation;
    const bool original = r_.cell == Recurrence::kOriginalGru;
    gates.Multiply(hidden_, pitch_, count_, gates_, gates_pitch_);
    ForEachRow(size_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> reset = row.Gate(1, gate_activation, row.Sum(1, i, lanes), i, lanes) * Load(row.hidden + i);
      Store(reset, row.inner + i);
      if (row.inner_output != nullptr) Store(reset, row.inner_output + i, lanes);
      Store(row.Gate(0, gate_activation, row.Sum(0, i, lanes), i, lanes), row.spare + i);
    });
    candidate.Multiply(inner_, pitch_, count_, gates_ + 2 * size_, gates_pitch_);
    ForEachRow(size_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> fresh = row.Gate(2, candidate_activation, row.Sum(2, i, lanes), i, lanes);
      const Vec<T> old = Load(row.hidden + i);
      const Vec<T> update = Load(row.spare + i);
      const Vec<T> next = original ? hn::MulAdd(update, old - fresh, fresh) : hn::MulAdd(update, fresh - old, old);
      row.Emit(next, i, lanes);
    });
  }

  void StepLstm(const StateProduct& gates, const StateProduct& projection) {
    const Recurrence::Activation gate_activation = r_.gate_activation;
    const Recurrence::Activation candidate_activation = r_.candidate_activation;
    const Recurrence::Activation cell_activation = r_.cell_activation;
    const bool peepholes = r_.cell == Recurrence::kPeepholeLstm;
    const bool projects = r_.projection != nullptr;
    const auto cell_clip = static_cast<T>(r_.cell_clip);
    const LstmGates at(r_.cell);
    gates.Multiply(hidden_, pitch_, count_, gates_, gates_pitch_);
    ForEachRow(size_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      const auto gate = [&](int64_t index, Vec<T> cell) OARLOCK_INLINE {
        Vec<T> sum = row.Sum(index, i, lanes);
        if (peepholes)
          sum = hn::MulAdd(cell, Load(row.bias + (index + LstmGates::kToPeephole) * row.size + i, lanes), sum);
        return row.Gate(index, gate_activation, sum, i, lanes);
      };
      const Vec<T> old = Load(row.inner + i);
      const Vec<T> fresh = row.Gate(at.candidate, candidate_activation, row.Sum(at.candidate, i, lanes), i, lanes);
      const Vec<T> cell = Clip(hn::MulAdd(gate(at.forget, old), old, gate(at.input, old) * fresh), cell_clip);
      Store(FirstLanes(cell, lanes, Splat(T{0})), row.inner + i);
      if (row.inner_output != nullptr) Store(cell, row.inner_output + i, lanes);
      const Vec<T> next = gate(LstmGates::kOutput, cell) * Activate(cell_activation, cell);
      projects ? Store(next, row.spare + i) : row.Emit(next, i, lanes);
    });
    if (projects) Project(projection);
  }

  // One slot at its present row.
  struct Row {
    HWY_INLINE Vec<T> Sum(int64_t index, int64_t i, int64_t lanes) const {
      const int64_t at = index * size + i;
      FetchLater(input + at, to_next_gates);
      const Vec<T> given = Load(input + at, lanes);
      return (bias != nullptr ? given + Load(bias + at, lanes) : given) + Load(gates + at);
    }

    HWY_INLINE Vec<T> Gate(int64_t index, Recurrence::Activation activation, Vec<T> sum, int64_t i,
                           int64_t lanes) const {
      const Vec<T> gate = Activate(activation, sum);
      if (gates_output == nullptr) return gate;
      FetchLater(gates_output + index * size + i, to_next_gates);
      Store(gate, gates_output + index * size + i, lanes);
      return gate;
    }

    HWY_INLINE void Emit(Vec<T> state, int64_t i, int64_t lanes) const {
      Store(state, hidden + i);
      FetchLater(hidden_output + i, to_next_state);
      Store(state, hidden_output + i, lanes);
    }

    int64_t size, to_next_gates, to_next_state;
    const T *input, *bias, *gates;
    T *hidden, *inner, *spare, *hidden_output, *inner_output, *gates_output;
  };

  void Project(const StateProduct& projection) {
    const Recurrence::Activation activation = r_.projection_activation;
    const auto clip = static_cast<T>(r_.projection_clip);
    projection.Multiply(spare_, pitch_, count_, gates_, gates_pitch_);
    ForEachRow(width_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      row.Emit(Clip(Activate(activation, Load(row.gates + i)), clip), i, lanes);
    });
  }

  template <typename Body>
  HWY_INLINE void ForEachRow(int64_t width, const Body& body) {
    const int64_t input_width = r_.GateCount() * size_;
    const Tensor* inner_output = r_.IsGru() ? r_.reset_hidden : r_.steps.cell;
    const auto describe = [&](int64_t slot) OARLOCK_INLINE {
      const int64_t row = this->places_[slot].row;
      return Row{size_,
                 this->stride_ * input_width,
                 this->stride_ * width_,
                 RowOf(r_.input, row, input_width),
                 RowOf(r_.bias, 0, 0),
                 gates_ + slot * gates_pitch_,
                 hidden_ + slot * pitch_,
                 inner_ + slot * pitch_,
                 spare_ + slot * pitch_,
                 RowOf(r_.steps.hidden, row, width_),
                 RowOf(inner_output, row, size_),
                 RowOf(r_.gates, row, input_width)};
    };
    this->ForEachState(width, describe, body);
  }
};

template <typename T>
void Recur(const Recurrence& r) {
  const StateProduct first(WeightMatrix::First(r, r.weight), r.sequences.Rows(), &r.memos[0]);
  const StateProduct second(WeightMatrix::Second(r, r.weight, r.projection), r.sequences.Rows(), &r.memos[1]);
  const Deal deal(r);
  OnThreads(deal.threads(), [&](int thread) {
    ForwardSlots<T> slots(r, deal);
    slots.Run(thread, [&] { slots.Step(first, second); });
  });
}

void RecurrenceImpl(const Recurrence& r) { r.weight->type() == DType::FP32 ? Recur<float>(r) : Recur<double>(r); }

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(RecurrenceImpl);

void Launch(Cpu /*on*/, const Recurrence& recurrence) { HWY_DYNAMIC_DISPATCH(RecurrenceImpl)(recurrence); }

}  // namespace oarlock::cpu
#endif
