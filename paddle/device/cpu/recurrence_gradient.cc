// The backward pass of the recurrent cells. The loop over time finds only the gradients of the gates and the states;
// those of the weights follow from them, in one product for each matrix.

#include "paddle/device/cpu/recurrence_work.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/recurrence_gradient.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/recurrence_slots.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

// The gradient before an activation, from the one after it and the activation's result.
template <typename V>
HWY_INLINE V Unactivate(Recurrence::Activation activation, V gradient, V y) {
  const V one = Splat(hn::TFromV<V>{1});
  if (activation == Recurrence::kSigmoid) return gradient * y * (one - y);
  if (activation == Recurrence::kTanh) return gradient * hn::NegMulAdd(y, y, one);
  return activation == Recurrence::kRelu ? hn::IfThenElseZero(y > hn::Zero(hn::DFromV<V>()), gradient) : gradient;
}

template <typename T>
HWY_INLINE Vec<T> Unclip(Vec<T> gradient, Vec<T> y, T limit) {
  return limit > 0 ? hn::IfThenElseZero(hn::Abs(y) < Splat(limit), gradient) : gradient;
}

// A gradient that vanishes along a sequence becomes 0 before its products can be denormal, and so slow.
template <typename V>
HWY_INLINE V Settle(V gradient) {
  using Limits = std::numeric_limits<hn::TFromV<V>>;
  return hn::IfThenZeroElse(hn::Abs(gradient) < Splat(Limits::min() / Limits::epsilon()), gradient);
}

template <typename T>
HWY_INLINE Vec<T> LoadOrZero(const T* row, int64_t i, int64_t lanes) {
  return row != nullptr ? Load(row + i, lanes) : Splat(T{0});
}

// What the loop leaves for the products after it, with a row for each row of the input.
template <typename T>
struct Trail {
  T* previous;   // The hidden state before the step.
  T* inner;      // What the second matrix multiplied, if there is one; in cuDNN's GRU, the gradient of `steps.cell`.
  T* projected;  // The gradient of that product, in an LSTM.
};

// `hidden_` and `inner_` carry the gradients of the hidden state and the cell. `spare_` has that of what the second
// matrix multiplied.
template <typename T>
class BackwardSlots : public Slots<T> {
  using Base = Slots<T>;
  using Base::r_, Base::size_, Base::width_, Base::pitch_, Base::gates_pitch_, Base::hidden_, Base::inner_,
      Base::spare_, Base::gates_, Base::count_, Base::RowOf;

 public:
  // The parts of the bias's gradient are added to `bias`, `bias_pitch` apart.
  BackwardSlots(const RecurrenceGradient& g, const Deal& deal, const Trail<T>& trail, T* bias, int64_t bias_pitch)
      : Base(g.forward, deal, !g.forward.reverse, g.last, g.initial),
        g_(g),
        trail_(trail),
        bias_(bias),
        bias_pitch_(bias_pitch) {}

  void Step(const StateProduct& first, const StateProduct& second) {
    if (r_.cell == Recurrence::kCudnnGru) return StepCudnnGru(first);
    if (r_.cell == Recurrence::kCudnnPlain) return StepPlain(first);
    r_.IsGru() ? StepGru(first, second) : StepLstm(first, second);
  }

 private:
  void StepPlain(const StateProduct& sums) {
    const Recurrence::Activation activation = r_.candidate_activation;
    ForEachRow(size_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      row.KeepPrevious(i, lanes);
      row.Emit(0, Unactivate(activation, row.HiddenSlope(i, lanes), Load(row.state + i, lanes)), i, lanes);
    });
    sums.Multiply(gates_, gates_pitch_, count_, hidden_, pitch_);
  }

  void StepCudnnGru(const StateProduct& gates) {
    ForEachRow(size_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> slope = row.HiddenSlope(i, lanes);
      const Vec<T> reset = row.Gate(0, i, lanes);
      const Vec<T> update = row.Gate(1, i, lanes);
      const Vec<T> fresh = row.Gate(2, i, lanes);
      const Vec<T> kept = slope * update;
      const Vec<T> to_fresh = Unactivate(Recurrence::kTanh, slope - kept, fresh);
      row.Emit(0, Unactivate(Recurrence::kSigmoid, to_fresh * Load(row.cell + i, lanes), reset), i, lanes);
      row.Emit(1, Unactivate(Recurrence::kSigmoid, slope * (row.KeepPrevious(i, lanes) - fresh), update), i, lanes);
      // The candidate's sum reaches the state and the bias through the reset gate, but the input directly.
      row.Emit(2, to_fresh * reset, i, lanes);
      Store(to_fresh * reset, row.trail.inner + i, lanes);
      Store(to_fresh, row.slopes_output + 2 * row.size + i, lanes);
      Store(kept, row.hidden + i);
    });
    gates.Multiply(gates_, gates_pitch_, count_, hidden_, pitch_, true);
  }

  void StepGru(const StateProduct& gates, const StateProduct& candidate) {
    const Recurrence::Activation gate_activation = r_.gate_activation;
    const Recurrence::Activation candidate_activation = r_.candidate_activation;
    const bool original = r_.cell == Recurrence::kOriginalGru;
    ForEachRow(size_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> slope = row.HiddenSlope(i, lanes);
      const Vec<T> update = row.Gate(0, i, lanes);
      const Vec<T> fresh = row.Gate(2, i, lanes);
      const Vec<T> old = row.KeepPrevious(i, lanes);
      const Vec<T> chosen = slope * update;
      const Vec<T> other = slope - chosen;
      const Vec<T> to_update = slope * (original ? old - fresh : fresh - old);
      row.Emit(0, Unactivate(gate_activation, to_update + row.GateUpstream(0, i, lanes), update), i, lanes);
      const Vec<T> to_fresh = (original ? other : chosen) + row.GateUpstream(2, i, lanes);
      row.Emit(2, Unactivate(candidate_activation, to_fresh, fresh), i, lanes);
      Store(original ? chosen : other, row.hidden + i);
    });
    candidate.Multiply(gates_ + 2 * size_, gates_pitch_, count_, spare_, pitch_);
    ForEachRow(size_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> slope = Load(row.spare + i) + LoadOrZero(row.inner_upstream, i, lanes);
      const Vec<T> reset = row.Gate(1, i, lanes);
      const Vec<T> old = LoadOrZero(row.old_hidden, i, lanes);
      row.Emit(1, Unactivate(gate_activation, hn::MulAdd(slope, old, row.GateUpstream(1, i, lanes)), reset), i, lanes);
      Store(hn::MulAdd(slope, reset, Load(row.hidden + i)), row.hidden + i);
      Store(reset * old, row.trail.inner + i, lanes);
    });
    gates.Multiply(gates_, gates_pitch_, count_, hidden_, pitch_, true);
  }

  void StepLstm(const StateProduct& gates, const StateProduct& projection) {
    const Recurrence::Activation gate_activation = r_.gate_activation;
    const Recurrence::Activation candidate_activation = r_.candidate_activation;
    const Recurrence::Activation cell_activation = r_.cell_activation;
    const bool peepholes = r_.cell == Recurrence::kPeepholeLstm;
    const bool projects = r_.projection != nullptr;
    const auto cell_clip = static_cast<T>(r_.cell_clip);
    const LstmGates at(r_.cell);
    if (projects) Unproject(projection);
    ForEachRow(size_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      // Emits a gate's gradient, and adds what passes through its peephole to `to_cell`.
      const auto emit = [&](int64_t index, Vec<T> slope, Vec<T> gate, Vec<T> cell, Vec<T> to_cell) OARLOCK_INLINE {
        slope = Unactivate(gate_activation, slope, gate);
        row.Emit(index, slope, i, lanes);
        if (!peepholes) return to_cell;
        row.AddToBias(index + LstmGates::kToPeephole, slope * cell, i);
        return hn::MulAdd(slope, Load(row.bias + (index + LstmGates::kToPeephole) * row.size + i, lanes), to_cell);
      };
      const Vec<T> cell = Load(row.cell + i, lanes);
      if (row.old_cell != nullptr) FetchLater(row.old_cell + i, row.to_next_state);
      const Vec<T> old = LoadOrZero(row.old_cell, i, lanes);
      const Vec<T> fresh = row.Gate(at.candidate, i, lanes);
      const Vec<T> input = row.Gate(at.input, i, lanes);
      const Vec<T> forget = row.Gate(at.forget, i, lanes);
      const Vec<T> output = row.Gate(LstmGates::kOutput, i, lanes);
      const Vec<T> squashed = Activate(cell_activation, cell);
      const Vec<T> slope = projects ? Load(row.spare + i) : row.HiddenSlope(i, lanes);
      projects ? Store(output * squashed, row.trail.inner + i, lanes) : void(row.KeepPrevious(i, lanes));

      Vec<T> to_cell = Settle(Load(row.inner + i)) + LoadOrZero(row.inner_upstream, i, lanes);
      to_cell = to_cell + Unactivate(cell_activation, slope * output, squashed);
      to_cell = Unclip(emit(LstmGates::kOutput, slope * squashed, output, cell, to_cell), cell, cell_clip);
      row.Emit(at.candidate, Unactivate(candidate_activation, to_cell * input, fresh), i, lanes);
      const Vec<T> to_old = emit(at.input, to_cell * fresh, input, old, to_cell * forget);
      Store(emit(at.forget, to_cell * old, forget, old, to_old), row.inner + i);
    });
    gates.Multiply(gates_, gates_pitch_, count_, hidden_, pitch_);
  }

  // One slot at its present row.
  struct Row {
    HWY_INLINE Vec<T> Gate(int64_t index, int64_t i, int64_t lanes) const {
      FetchLater(gates + index * size + i, to_next_gates);
      return Load(gates + index * size + i, lanes);
    }
    HWY_INLINE Vec<T> GateUpstream(int64_t index, int64_t i, int64_t lanes) const {
      return LoadOrZero(gates_upstream, index * size + i, lanes);
    }
    HWY_INLINE Vec<T> HiddenSlope(int64_t i, int64_t lanes) const {
      if (hidden_upstream != nullptr) FetchLater(hidden_upstream + i, to_next_state);
      return Settle(Load(hidden + i)) + LoadOrZero(hidden_upstream, i, lanes);
    }

    HWY_INLINE Vec<T> KeepPrevious(int64_t i, int64_t lanes) const {
      const Vec<T> old = LoadOrZero(old_hidden, i, lanes);
      if (old_hidden != nullptr) FetchLater(old_hidden + i, to_next_state);
      FetchLater(trail.previous + i, to_next_state);
      Store(old, trail.previous + i, lanes);
      return old;
    }

    HWY_INLINE void AddToBias(int64_t index, Vec<T> slope, int64_t i) const {
      T* sum = bias_sums + index * bias_pitch + i;
      Store(Load(sum) + slope, sum);
    }

    // Hands on the gradient of a gate's sum.
    HWY_INLINE void Emit(int64_t index, Vec<T> slope, int64_t i, int64_t lanes) const {
      Store(slope, slopes + index * size + i, lanes);
      FetchLater(slopes_output + index * size + i, to_next_gates);
      Store(slope, slopes_output + index * size + i, lanes);
      AddToBias(index, slope, i);
    }

    int64_t size, bias_pitch, to_next_gates, to_next_state;
    const T *bias, *gates, *state, *cell, *old_hidden, *old_cell;
    const T *hidden_upstream, *inner_upstream, *gates_upstream;
    T *hidden, *inner, *spare, *slopes, *slopes_output, *bias_sums;
    Trail<T> trail;
  };

  void Unproject(const StateProduct& projection) {
    const Recurrence::Activation activation = r_.projection_activation;
    const auto clip = static_cast<T>(r_.projection_clip);
    ForEachRow(width_, [=](const Row& row, int64_t i, int64_t lanes) OARLOCK_INLINE {
      const Vec<T> state = Load(row.state + i, lanes);
      const Vec<T> slope = Unactivate(activation, Unclip(row.HiddenSlope(i, lanes), state, clip), state);
      Store(slope, row.hidden + i);
      Store(slope, row.trail.projected + i, lanes);
      row.KeepPrevious(i, lanes);
    });
    projection.Multiply(hidden_, pitch_, count_, spare_, pitch_);
  }

  template <typename Body>
  HWY_INLINE void ForEachRow(int64_t width, const Body& body) {
    const int64_t input_width = r_.GateCount() * size_;
    const Tensor* inner_upstream = r_.IsGru() ? g_.reset_hidden : g_.steps.cell;
    const auto describe = [&](int64_t slot) OARLOCK_INLINE {
      const auto [sequence, row, left] = this->places_[slot];
      const bool starts = left == 1;
      const Recurrence::States& old = starts ? r_.initial : r_.steps;
      const int64_t old_row = starts ? sequence : row + this->stride_;
      return Row{size_,
                 bias_pitch_,
                 this->stride_ * input_width,
                 this->stride_ * width_,
                 RowOf(r_.bias, 0, 0),
                 RowOf(r_.gates, row, input_width),
                 RowOf(r_.steps.hidden, row, width_),
                 RowOf(r_.steps.cell, row, size_),
                 RowOf(old.hidden, old_row, width_),
                 RowOf(old.cell, old_row, size_),
                 RowOf(g_.steps.hidden, row, width_),
                 RowOf(inner_upstream, row, size_),
                 RowOf(g_.gates, row, input_width),
                 hidden_ + slot * pitch_,
                 inner_ + slot * pitch_,
                 spare_ + slot * pitch_,
                 gates_ + slot * gates_pitch_,
                 RowOf(g_.input, row, input_width),
                 bias_,
                 {trail_.previous + row * width_, trail_.inner != nullptr ? trail_.inner + row * size_ : nullptr,
                  trail_.projected != nullptr ? trail_.projected + row * width_ : nullptr}};
    };
    this->ForEachState(width, describe, body);
  }

  const RecurrenceGradient& g_;
  const Trail<T> trail_;
  T* const bias_;
  const int64_t bias_pitch_;
};

// Sets a matrix's gradient, from the rows that it multiplied and the gradients of those products.
void SumOuterProducts(const WeightMatrix& gradient, int64_t rows, Matrix factors, Matrix slopes) {
  if (gradient.tensor == nullptr) return;
  const WeightMatrix stored = gradient.transposed ? gradient.Transposed() : gradient;
  if (gradient.transposed) std::swap(factors, slopes);
  Launch(Cpu(),
         Gemm{stored.tensor->type(), stored.k, rows, stored.n, factors.Transposed(), slopes, stored.data(), stored.n});
}

template <typename T>
void RecurBackwards(const RecurrenceGradient& g) {
  constexpr int64_t kMostBiasParts = 7;
  const Recurrence& r = g.forward;
  const int64_t rows = r.sequences.Rows();
  const int64_t width = r.steps.hidden->dims()[1];
  Scratch previous, inner, projected;
  const auto rows_of = [&](Scratch& scratch, int64_t columns) {
    return static_cast<T*>(scratch.Allocate(rows * columns * int64_t{sizeof(T)}));
  };
  const Trail<T> trail{rows_of(previous, width), r.GateCount() == 3 || r.projection ? rows_of(inner, r.size) : nullptr,
                       r.projection ? rows_of(projected, width) : nullptr};

  const StateProduct first(WeightMatrix::First(r, r.weight).Transposed(), rows, &r.memos[0]);
  const StateProduct second(WeightMatrix::Second(r, r.weight, r.projection).Transposed(), rows, &r.memos[1]);
  const Deal deal(r);
  const int64_t bias_pitch = RoundUp(r.size, Allocator::kAlignment / sizeof(T));
  const int64_t thread_pitch = kMostBiasParts * bias_pitch;
  const Scratch bias_sums(deal.threads() * thread_pitch * int64_t{sizeof(T)});
  OnThreads(deal.threads(), [&](int thread) {
    T* sums = bias_sums.As<T>() + thread * thread_pitch;
    std::fill_n(sums, thread_pitch, T{0});
    BackwardSlots<T> slots(g, deal, trail, sums, bias_pitch);
    slots.Run(thread, [&] { slots.Step(first, second); });
  });

  if (g.bias != nullptr) {
    T* bias = static_cast<T*>(g.bias->raw());
    std::fill_n(bias, g.bias->numel(), T{0});
    for (int thread = 0; thread < deal.threads(); ++thread) {
      for (int64_t part = 0; part * r.size < g.bias->numel(); ++part) {
        const T* sums = bias_sums.As<T>() + thread * thread_pitch + part * bias_pitch;
        std::transform(sums, sums + r.size, bias + part * r.size, bias + part * r.size, std::plus());
      }
    }
  }
  const T* slopes = static_cast<const T*>(g.input->raw());
  const int64_t input_width = r.GateCount() * r.size;
  if (r.cell == Recurrence::kCudnnGru) {
    SumOuterProducts({g.weight, 0, width, 2 * width, true}, rows, {trail.previous, width}, {slopes, input_width});
    return SumOuterProducts({g.weight, 2 * width * width, width, width, true}, rows, {trail.previous, width},
                            {trail.inner, width});
  }
  SumOuterProducts(WeightMatrix::First(r, g.weight), rows, {trail.previous, width}, {slopes, input_width});
  SumOuterProducts(WeightMatrix::Second(r, g.weight, g.projection), rows, {trail.inner, r.size},
                   r.IsGru() ? Matrix{slopes + 2 * r.size, input_width} : Matrix{trail.projected, width});
}

void RecurrenceGradientImpl(const RecurrenceGradient& g) {
  g.input->type() == DType::FP32 ? RecurBackwards<float>(g) : RecurBackwards<double>(g);
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(RecurrenceGradientImpl);

void Launch(Cpu /*on*/, const RecurrenceGradient& gradient) { HWY_DYNAMIC_DISPATCH(RecurrenceGradientImpl)(gradient); }

}  // namespace oarlock::cpu
#endif
