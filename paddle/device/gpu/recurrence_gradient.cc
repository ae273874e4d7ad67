// The backward pass of the recurrent cells. The steps find only the gradients of the gates and the states; those of the
// weights follow from them, in one product for each matrix.
#include "paddle/device/gpu/recurrence_steps.h"

namespace oarlock::gpu {
namespace {

// The gradient before an activation, from the one after it and the activation's result.
template <typename T>
OARLOCK_KERNEL T Unactivate(Recurrence::Activation activation, T gradient, T y) {
  if (activation == Recurrence::kSigmoid) return gradient * y * (1 - y);
  if (activation == Recurrence::kTanh) return gradient * (1 - y * y);
  return activation != Recurrence::kRelu || y > 0 ? gradient : 0;
}

template <typename T>
OARLOCK_KERNEL T Unclip(T gradient, T y, double limit) {
  return limit <= 0 || std::abs(y) < static_cast<T>(limit) ? gradient : 0;
}

template <typename T>
struct BackwardCells {
  static constexpr bool kBackwards = true;

  OARLOCK_KERNEL void Run(Phase phase, const Unit& u) const {
    if (phase == kStart) return Start(u);
    if (phase == kFinish) return Finish(u);
    if (form.gru) return phase == kFirstPhase ? GruState(u) : GruReset(u);
    if (form.cudnn_gru) return CudnnGru(u);
    if (form.plain) return Plain(u);
    phase == kFirstPhase ? Unproject(u) : Lstm(u);
  }

  OARLOCK_KERNEL void Start(const Unit& u) const {
    if (u.i < form.width) Carried(u) = ElementOrZero(last_hidden_upstream, u.sequence * form.width + u.i);
    if (u.i < form.size) ToCell(u) = ElementOrZero(last_cell_upstream, u.sequence * form.size + u.i);
  }

  OARLOCK_KERNEL void Finish(const Unit& u) const {
    if (u.i < form.width && to_initial_hidden != nullptr)
      to_initial_hidden[u.sequence * form.width + u.i] = FromLater(u, u.length > 0);
    if (u.i < form.size && to_initial_cell != nullptr) to_initial_cell[u.sequence * form.size + u.i] = ToCell(u);
  }

  OARLOCK_KERNEL void GruState(const Unit& u) const {
    const T slope = HiddenSlope(u);
    const T update = Gate(u, 0);
    const T fresh = Gate(u, 2);
    const T old = KeepPrevious(u);
    const T chosen = slope * update;
    const T other = slope - chosen;
    EmitGru(u, 0, form.gate_activation, slope * (form.original ? old - fresh : fresh - old));
    EmitGru(u, 2, form.candidate_activation, form.original ? other : chosen);
    Carried(u) = form.original ? chosen : other;
  }

  OARLOCK_KERNEL void GruReset(const Unit& u) const {
    const T slope = spare[u.slot * form.size + u.i] + ElementOrZero(inner_upstream, u.row * form.size + u.i);
    const T old = Previous(u, hidden_steps, initial_hidden, form.width);
    EmitGru(u, 1, form.gate_activation, slope * old);
    Carried(u) += slope * Gate(u, 1);
    inner[u.row * form.size + u.i] = Gate(u, 1) * old;
  }

  OARLOCK_KERNEL void CudnnGru(const Unit& u) const {
    const int64_t at = u.row * form.size + u.i;
    const T slope = HiddenSlope(u);
    const T reset = Gate(u, 0);
    const T update = Gate(u, 1);
    const T fresh = Gate(u, 2);
    const T to_fresh = Unactivate(Recurrence::kTanh, slope - slope * update, fresh);
    Emit(u, 0, Unactivate(Recurrence::kSigmoid, to_fresh * cell_steps[at], reset));
    Emit(u, 1, Unactivate(Recurrence::kSigmoid, slope * (KeepPrevious(u) - fresh), update));
    // The candidate's sum reaches the state and the bias through the reset gate, but the input directly.
    inner[at] = Emit(u, 2, to_fresh * reset);
    to_input[GatePlace(u, 2)] = to_fresh;
    Carried(u) = slope * update;
  }

  OARLOCK_KERNEL void Plain(const Unit& u) const {
    KeepPrevious(u);
    Emit(u, 0, Unactivate(form.candidate_activation, HiddenSlope(u), hidden_steps[u.row * form.width + u.i]));
  }

  OARLOCK_KERNEL void Unproject(const Unit& u) const {
    const T state = hidden_steps[u.row * form.width + u.i];
    const T slope = Unactivate(form.projection_activation, Unclip(HiddenSlope(u), state, form.projection_clip), state);
    projected[u.row * form.width + u.i] = Carried(u) = slope;
    KeepPrevious(u);
  }

  OARLOCK_KERNEL void Lstm(const Unit& u) const {
    // Emits a gate's gradient, and returns what passes through its peephole.
    const auto emit = [&](int64_t index, T slope, T cell) {
      slope = Emit(u, index, Unactivate(form.gate_activation, slope, Gate(u, index)));
      if (!form.peepholes) return T{0};
      peeped[(u.row * 3 + index - 1) * form.size + u.i] = slope * cell;
      return slope * bias[(index + cpu::LstmGates::kToPeephole) * form.size + u.i];
    };
    const int64_t at = u.row * form.size + u.i;
    const T cell = cell_steps[at];
    const T old = Previous(u, cell_steps, initial_cell, form.size);
    const T fresh = Gate(u, form.at.candidate);
    const T output = Gate(u, cpu::LstmGates::kOutput);
    const T squashed = Activate(form.cell_activation, cell);
    const T slope = form.projects ? spare[u.slot * form.size + u.i] : HiddenSlope(u);
    form.projects ? inner[at] = output * squashed : KeepPrevious(u);
    T to_cell =
        ToCell(u) + ElementOrZero(inner_upstream, at) + Unactivate(form.cell_activation, slope * output, squashed);
    to_cell = Unclip(to_cell + emit(cpu::LstmGates::kOutput, slope * squashed, cell), cell, form.cell_clip);
    Emit(u, form.at.candidate, Unactivate(form.candidate_activation, to_cell * Gate(u, form.at.input), fresh));
    const T peeping = emit(form.at.input, to_cell * fresh, old) + emit(form.at.forget, to_cell * old, old);
    ToCell(u) = to_cell * Gate(u, form.at.forget) + peeping;
  }

  OARLOCK_KERNEL T FromLater(const Unit& u, bool has_later) const {
    return has_later ? (form.gru || form.cudnn_gru ? Carried(u) : 0) + through_weights[u.slot * form.width + u.i]
                     : Carried(u);
  }
  OARLOCK_KERNEL T HiddenSlope(const Unit& u) const {
    return FromLater(u, u.step + 1 < u.length) + ElementOrZero(hidden_upstream, u.row * form.width + u.i);
  }
  OARLOCK_KERNEL T Previous(const Unit& u, const T* steps, const T* initial, int64_t width) const {
    return u.step > 0 ? steps[(u.row - form.stride) * width + u.i] : ElementOrZero(initial, u.sequence * width + u.i);
  }
  OARLOCK_KERNEL T KeepPrevious(const Unit& u) const {
    return previous[u.row * form.width + u.i] = Previous(u, hidden_steps, initial_hidden, form.width);
  }
  OARLOCK_KERNEL int64_t GatePlace(const Unit& u, int64_t index) const {
    return u.row * form.gates_width + index * form.size + u.i;
  }
  OARLOCK_KERNEL T Gate(const Unit& u, int64_t index) const { return gates[GatePlace(u, index)]; }
  // Hands on the gradient of a gate's sum.
  OARLOCK_KERNEL T Emit(const Unit& u, int64_t index, T slope) const {
    return to_input[GatePlace(u, index)] = slopes[u.slot * form.gates_width + index * form.size + u.i] = slope;
  }
  OARLOCK_KERNEL void EmitGru(const Unit& u, int64_t index, Recurrence::Activation activation, T slope) const {
    Emit(u, index, Unactivate(activation, slope + ElementOrZero(gates_upstream, GatePlace(u, index)), Gate(u, index)));
  }
  OARLOCK_KERNEL T& Carried(const Unit& u) const { return carried[u.slot * form.width + u.i]; }
  OARLOCK_KERNEL T& ToCell(const Unit& u) const { return to_cells[u.slot * form.size + u.i]; }

  CellForm form;
  const T *bias, *gates, *hidden_steps, *cell_steps, *initial_hidden, *initial_cell;
  const T *hidden_upstream, *inner_upstream, *gates_upstream, *last_hidden_upstream, *last_cell_upstream;
  T *to_input, *to_initial_hidden, *to_initial_cell;
  // A row for each row of the input: the hidden state before the step, what the second matrix multiplied, the gradient
  // of that product in an LSTM, and the terms of the peepholes' gradient.
  T *previous, *inner, *projected, *peeped;
  // A row for each slot. The hidden state's gradient is what a GRU carries past its weights, and what comes through
  // them.
  T *carried, *through_weights, *to_cells, *slopes, *spare;
  StateProduct<T> products[2];
  int64_t widths[2];
};

// Sets a matrix's gradient, from the rows that it multiplied and the gradients of those products.
void SumOuterProducts(Gpu& gpu, const cpu::WeightMatrix& to, int64_t rows, const Matrix& factors,
                      const Matrix& slopes) {
  if (to.tensor == nullptr) return;
  const DType type = to.tensor->type();
  gpu.Run(to.transposed ? Gemm{type, to.n, rows, to.k, slopes.Transposed(), factors, to.data(), to.k}
                        : Gemm{type, to.k, rows, to.n, factors.Transposed(), slopes, to.data(), to.n});
}

void SumRowsInto(Gpu& gpu, const Tensor& terms, int64_t rows, int64_t width, const Tensor& bias, int64_t offset) {
  Tensor part = bias;
  part.Resize({width});
  part.Hold(part.Release(), BytesOf(bias) + offset * SizeOfType(bias.type()));
  gpu.Run(Reduction{Reduction::kSum, &terms, Segments::Even(1, rows), width, &part});
}

template <typename T>
void RecurBackwards(Gpu& gpu, const RecurrenceGradient& g) {
  using cpu::WeightMatrix;
  const Recurrence& r = g.forward;
  const CellForm form(r);
  const int64_t count = r.sequences.count;
  const int64_t rows = r.sequences.Rows();
  const Tensor peeped = gpu.Scratch(kDTypeOf<T>, DDim{form.peepholes ? rows : 0, 3 * form.size});
  const Tensor inner = gpu.Scratch(kDTypeOf<T>, DDim{r.GateCount() == 3 || form.projects ? rows : 0, form.size});
  BackwardCells<T> cells{form,
                         gpu.In<T>(r.bias),
                         gpu.In<T>(r.gates),
                         gpu.In<T>(r.steps.hidden),
                         gpu.In<T>(r.steps.cell),
                         gpu.In<T>(r.initial.hidden),
                         gpu.In<T>(r.initial.cell),
                         gpu.In<T>(g.steps.hidden),
                         gpu.In<T>(form.gru ? g.reset_hidden : g.steps.cell),
                         gpu.In<T>(g.gates),
                         gpu.In<T>(g.last.hidden),
                         gpu.In<T>(g.last.cell),
                         gpu.Out<T>(g.input),
                         gpu.Out<T>(g.initial.hidden),
                         gpu.Out<T>(g.initial.cell),
                         gpu.Scratch<T>(rows * form.width),
                         gpu.Out<T>(&inner),
                         gpu.Scratch<T>(form.projects ? rows * form.width : 0),
                         gpu.Out<T>(&peeped),
                         gpu.Scratch<T>(count * form.width),
                         gpu.Scratch<T>(count * form.width),
                         gpu.Scratch<T>(count * form.size),
                         gpu.Scratch<T>(count * form.gates_width),
                         gpu.Scratch<T>(count * form.size)};
  cells.products[0] = ProductWith(gpu, WeightMatrix::Second(r, r.weight, r.projection).Transposed(),
                                  form.gru ? cells.slopes + 2 * form.size : cells.carried,
                                  form.gru ? form.gates_width : form.width, cells.spare, form.size);
  cells.products[1] = ProductWith(gpu, WeightMatrix::First(r, r.weight).Transposed(), cells.slopes, form.gates_width,
                                  cells.through_weights, form.width);
  cells.widths[0] = cells.products[0].k;
  cells.widths[1] = form.size;
  RunSteps<T>(gpu, r, cells);

  if (g.bias != nullptr) {
    Tensor bias = *g.bias;
    if (bias.numel() > form.gates_width && !form.peepholes) gpu.Fill(bias, 0);
    SumRowsInto(gpu, *g.input, rows, form.gates_width, bias, 0);
    if (form.peepholes) SumRowsInto(gpu, peeped, rows, 3 * form.size, bias, form.gates_width);
    if (form.cudnn_gru) SumRowsInto(gpu, inner, rows, form.size, bias, 2 * form.size);
  }
  if (form.cudnn_gru) {
    const int64_t size = form.size;
    SumOuterProducts(gpu, {g.weight, 0, size, 2 * size, true}, rows, {cells.previous, size},
                     {cells.to_input, 3 * size});
    return SumOuterProducts(gpu, {g.weight, 2 * size * size, size, size, true}, rows, {cells.previous, size},
                            {cells.inner, size});
  }
  SumOuterProducts(gpu, WeightMatrix::First(r, g.weight), rows, {cells.previous, form.width},
                   {cells.to_input, form.gates_width});
  SumOuterProducts(
      gpu, WeightMatrix::Second(r, g.weight, g.projection), rows, {cells.inner, form.size},
      form.gru ? Matrix{cells.to_input + 2 * form.size, form.gates_width} : Matrix{cells.projected, form.width});
}

void Launch(Gpu& gpu, const RecurrenceGradient& gradient) {
  WithReal(gradient.input->type(), [&]<typename T>(T) { RecurBackwards<T>(gpu, gradient); });
}
OARLOCK_ON_GPU(RecurrenceGradient);

}  // namespace
}  // namespace oarlock::gpu
