// The forward pass of the recurrent cells.
#include "paddle/device/gpu/recurrence_steps.h"

namespace oarlock::gpu {
namespace {

template <typename T>
struct ForwardCells {
  static constexpr bool kBackwards = false;

  OARLOCK_KERNEL void Run(Phase phase, const Unit& u) const {
    if (phase == kStart) return Start(u);
    if (phase == kFinish) return Finish(u);
    if (form.gru) return phase == kFirstPhase ? GruGates(u) : GruState(u);
    if (form.cudnn_gru) return CudnnGru(u);
    if (form.plain) return Emit(u, Activate(form.candidate_activation, GateSum(u, 0)));
    if (phase == kFirstPhase) return Lstm(u);
    Emit(u, Clip(Activate(form.projection_activation, sums[u.slot * sums_pitch + u.i]), form.projection_clip));
  }

  OARLOCK_KERNEL void Start(const Unit& u) const {
    if (u.i < form.width) Hidden(u) = ElementOrZero(initial_hidden, u.sequence * form.width + u.i);
    if (u.i < form.size) Inner(u) = ElementOrZero(initial_cell, u.sequence * form.size + u.i);
  }

  OARLOCK_KERNEL void Finish(const Unit& u) const {
    if (u.i < form.width && last_hidden != nullptr) last_hidden[u.sequence * form.width + u.i] = Hidden(u);
    if (u.i < form.size && last_cell != nullptr) last_cell[u.sequence * form.size + u.i] = Inner(u);
  }

  OARLOCK_KERNEL void GruGates(const Unit& u) const {
    SetInner(u, Gate(u, 1, form.gate_activation) * Hidden(u));
    Spare(u) = Gate(u, 0, form.gate_activation);
  }

  OARLOCK_KERNEL void GruState(const Unit& u) const {
    const T fresh = Gate(u, 2, form.candidate_activation);
    const T old = Hidden(u);
    Emit(u, form.original ? fresh + Spare(u) * (old - fresh) : old + Spare(u) * (fresh - old));
  }

  OARLOCK_KERNEL void CudnnGru(const Unit& u) const {
    const int64_t column = 2 * form.size + u.i;
    const T carried = sums[u.slot * sums_pitch + column] + bias[column];
    SetInner(u, carried);
    const T sum = input[u.row * form.gates_width + column] + Gate(u, 0, Recurrence::kSigmoid) * carried;
    const T fresh = Keep(u, 2, Activate(Recurrence::kTanh, sum));
    Emit(u, fresh + Gate(u, 1, Recurrence::kSigmoid) * (Hidden(u) - fresh));
  }

  OARLOCK_KERNEL void Lstm(const Unit& u) const {
    const auto gate = [&](int64_t index, T cell) {
      const int64_t peephole = (index + cpu::LstmGates::kToPeephole) * form.size + u.i;
      return Gate(u, index, form.gate_activation, form.peepholes ? cell * bias[peephole] : 0);
    };
    const T old = Inner(u);
    const T fresh = Gate(u, form.at.candidate, form.candidate_activation);
    const T cell = Clip(gate(form.at.forget, old) * old + gate(form.at.input, old) * fresh, form.cell_clip);
    SetInner(u, cell);
    const T next = gate(cpu::LstmGates::kOutput, cell) * Activate(form.cell_activation, cell);
    form.projects ? void(Spare(u) = next) : Emit(u, next);
  }

  OARLOCK_KERNEL T GateSum(const Unit& u, int64_t index) const {
    const int64_t column = index * form.size + u.i;
    return input[u.row * form.gates_width + column] + ElementOrZero(bias, column) + sums[u.slot * sums_pitch + column];
  }
  OARLOCK_KERNEL T Keep(const Unit& u, int64_t index, T gate) const {
    if (gates != nullptr) gates[u.row * form.gates_width + index * form.size + u.i] = gate;
    return gate;
  }
  OARLOCK_KERNEL T Gate(const Unit& u, int64_t index, Recurrence::Activation activation, T extra = 0) const {
    return Keep(u, index, Activate(activation, GateSum(u, index) + extra));
  }

  static OARLOCK_KERNEL T Clip(T x, double limit) {
    const auto edge = static_cast<T>(limit);
    return limit > 0 ? Evaluate(Code::kMin, Evaluate(Code::kMax, x, -edge), edge) : x;
  }
  OARLOCK_KERNEL void Emit(const Unit& u, T state) const { hidden_steps[u.row * form.width + u.i] = Hidden(u) = state; }
  OARLOCK_KERNEL void SetInner(const Unit& u, T state) const {
    Inner(u) = state;
    if (inner_steps != nullptr) inner_steps[u.row * form.size + u.i] = state;
  }
  OARLOCK_KERNEL T& Hidden(const Unit& u) const { return hidden[u.slot * form.width + u.i]; }
  OARLOCK_KERNEL T& Inner(const Unit& u) const { return inner[u.slot * form.size + u.i]; }
  OARLOCK_KERNEL T& Spare(const Unit& u) const { return spare[u.slot * form.size + u.i]; }

  CellForm form;
  const T *input, *bias, *initial_hidden, *initial_cell;
  T *gates, *hidden_steps, *inner_steps, *last_hidden, *last_cell;
  // A row for each slot. `inner` is an LSTM's cell, or a GRU's state after its reset gate. `spare` is a GRU's update
  // gate, or an LSTM's state before its projection.
  T *hidden, *inner, *spare, *sums;
  int64_t sums_pitch;
  StateProduct<T> products[2];
  int64_t widths[2];
};

template <typename T>
void Recur(Gpu& gpu, const Recurrence& r) {
  const CellForm form(r);
  const int64_t count = r.sequences.count;
  const int64_t pitch = std::max(form.gates_width, form.width);
  ForwardCells<T> cells{form,
                        gpu.In<T>(r.input),
                        gpu.In<T>(r.bias),
                        gpu.In<T>(r.initial.hidden),
                        gpu.In<T>(r.initial.cell),
                        gpu.Out<T>(r.gates),
                        gpu.Out<T>(r.steps.hidden),
                        gpu.Out<T>(form.gru ? r.reset_hidden : r.steps.cell),
                        gpu.Out<T>(r.last.hidden),
                        gpu.Out<T>(r.last.cell),
                        gpu.Scratch<T>(count * form.width),
                        gpu.Scratch<T>(count * form.size),
                        gpu.Scratch<T>(count * form.size),
                        gpu.Scratch<T>(count * pitch),
                        pitch};
  cells.products[0] =
      ProductWith(gpu, cpu::WeightMatrix::First(r, r.weight), cells.hidden, form.width, cells.sums, pitch);
  cells.products[1] =
      ProductWith(gpu, cpu::WeightMatrix::Second(r, r.weight, r.projection), form.gru ? cells.inner : cells.spare,
                  form.size, cells.sums + (form.gru ? 2 * form.size : 0), pitch);
  cells.widths[0] = form.size;
  cells.widths[1] = cells.products[1].n;
  RunSteps<T>(gpu, r, cells);
}

void Launch(Gpu& gpu, const Recurrence& recurrence) {
  WithReal(recurrence.weight->type(), [&]<typename T>(T) { Recur<T>(gpu, recurrence); });
}
OARLOCK_ON_GPU(Recurrence);

}  // namespace
}  // namespace oarlock::gpu
