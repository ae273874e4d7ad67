// What the two passes over a recurrence share. Sequences take slots, longest first, and a step is two products of the
// slots' states, each with an elementwise phase. Small weights stay in the caches, so one kernel takes each sequence
// from end to end. Larger ones get a BLAS call for each product.
#pragma once

#include "paddle/device/cpu/recurrence_work.h"
#include "paddle/device/gpu/launch.h"
#include "paddle/device/precision.h"
#include "paddle/device/strided_copy.h"

namespace oarlock::gpu {

template <typename T>
OARLOCK_KERNEL T Activate(Recurrence::Activation activation, T x) {
  if (activation == Recurrence::kSigmoid) return Evaluate(Code::kSigmoid, x);
  if (activation == Recurrence::kTanh) return Evaluate(Code::kTanh, x);
  return activation == Recurrence::kRelu ? Evaluate(Code::kMax, x, T{0}) : x;
}

template <typename T>
OARLOCK_KERNEL T ElementOrZero(const T* data, int64_t index) {
  return data != nullptr ? data[index] : 0;
}

struct Slot {
  int64_t sequence, first_row, length;
};

// A Recurrence without its tensors.
struct CellForm {
  explicit CellForm(const Recurrence& r)
      : gru(r.IsGru()),
        cudnn_gru(r.cell == Recurrence::kCudnnGru),
        plain(r.cell == Recurrence::kCudnnPlain),
        original(r.cell == Recurrence::kOriginalGru),
        peepholes(r.cell == Recurrence::kPeepholeLstm),
        projects(r.projection != nullptr),
        gate_activation(r.gate_activation),
        candidate_activation(r.candidate_activation),
        cell_activation(r.cell_activation),
        projection_activation(r.projection_activation),
        cell_clip(r.cell_clip),
        projection_clip(r.projection_clip),
        at(r.cell),
        size(r.size),
        width(r.steps.hidden->dims()[1]),
        gates_width(r.GateCount() * r.size),
        stride((r.reverse ? -1 : 1) * (r.interleaved ? r.sequences.count : 1)) {}

  bool gru, cudnn_gru, plain, original, peepholes, projects;
  Recurrence::Activation gate_activation, candidate_activation, cell_activation, projection_activation;
  double cell_clip, projection_clip;
  cpu::LstmGates at;
  int64_t size, width, gates_width;
  int64_t stride;  // From the row of one step to that of the next.
};

// One unit of one slot at one step.
struct Unit {
  int64_t slot, sequence, step, length, row, i;
};

// result[slot] = state[slot] x matrix. Without a matrix, n is 0.
template <typename T>
struct StateProduct {
  const T* state;
  int64_t state_pitch;
  T* result;
  int64_t result_pitch;
  const T* matrix;
  int64_t k, n;
  bool transposed;
};

template <typename T>
StateProduct<T> ProductWith(Gpu& gpu, const cpu::WeightMatrix& w, const T* state, int64_t state_pitch, T* result,
                            int64_t result_pitch) {
  if (w.tensor == nullptr) return {};
  return {state, state_pitch, result, result_pitch, gpu.In<T>(w.tensor) + w.offset, w.k, w.n, w.transposed};
}

enum Phase : int { kFirstPhase, kSecondPhase, kStart, kFinish };

// `Cells` has the products, the phases' widths, and Run(phase, unit). Its phases precede their products if kBackwards.
template <typename Cells>
struct PhaseOfAll {
  OARLOCK_KERNEL void operator()(int64_t task) const {
    const int64_t slot = task / width;
    const Slot own = slots[slot];
    if (phase < kStart && step >= own.length) return;
    cells.Run(phase,
              {slot, own.sequence, step, own.length, own.first_row + step * cells.form.stride, task - slot * width});
  }
  Cells cells;
  const Slot* slots;
  Phase phase;
  int64_t step, width;
};

template <typename T, typename Cells>
struct WholeSequence {
  OARLOCK_KERNEL void operator()(const Team& team, int64_t slot) const {
    const Slot own = slots[slot];
    const auto run = [&](Phase phase, int64_t step, int64_t width) {
      for (int64_t i = team.lane(); i < width; i += team.size()) {
        cells.Run(phase, {slot, own.sequence, step, own.length, own.first_row + step * cells.form.stride, i});
      }
      if (width > 0) team.Sync();
    };
    const int64_t widest = std::max(cells.form.size, cells.form.width);
    run(kStart, 0, widest);
    for (int64_t turn = 0; turn < 2 * own.length; ++turn) {
      const auto phase = static_cast<Phase>(turn % 2);
      if (!Cells::kBackwards) Multiply(team, cells.products[phase], slot);
      run(phase, Cells::kBackwards ? own.length - 1 - turn / 2 : turn / 2, cells.widths[phase]);
      if (Cells::kBackwards) Multiply(team, cells.products[phase], slot);
    }
    run(kFinish, 0, widest);
  }

  // Adjacent threads read adjacent weights. If there are threads to spare, several share a column's sum.
  OARLOCK_KERNEL void Multiply(const Team& team, const StateProduct<T>& p, int64_t slot) const {
    const auto n = static_cast<int>(p.n);
    if (n == 0) return;
    const int parts = std::clamp(team.size() / n, 1, 8);
    const T* state = p.state + slot * p.state_pitch;
    T* result = p.result + slot * p.result_pitch;
    T* sums = parts == 1 ? result : partial_sums + slot * kLargestTeam;
    for (int task = team.lane(); task < parts * n; task += team.size()) {
      const int part = task / n;
      const T* column = p.matrix + (task - part * n);
      const int end = static_cast<int>(p.k) * (part + 1) / parts;
      T sum = 0;
      OARLOCK_UNROLL(16)
      for (int k = static_cast<int>(p.k) * part / parts; k < end; ++k) sum += state[k] * column[k * n];
      sums[task] = sum;
    }
    team.Sync();
    if (parts == 1) return;
    if (team.lane() < n) {
      T sum = 0;
      for (int part = 0; part < parts; ++part) sum += sums[part * n + team.lane()];
      result[team.lane()] = sum;
    }
    team.Sync();
  }

  Cells cells;
  const Slot* slots;
  T* partial_sums;
};

inline std::vector<Slot> SlotsOf(const Recurrence& r, int64_t stride) {
  std::vector<Slot> slots(r.sequences.count);
  for (int64_t i = 0; i < r.sequences.count; ++i) {
    const int64_t begin = r.interleaved ? i : r.sequences.Begin(i);
    const int64_t length = r.sequences.Length(i);
    slots[i] = {i, stride > 0 ? begin : begin - (length - 1) * stride, length};
  }
  std::stable_sort(slots.begin(), slots.end(), [](const Slot& a, const Slot& b) { return a.length > b.length; });
  return slots;
}

// A [k, n] copy of a matrix that is stored as [n, k].
inline const void* Untransposed(Gpu& gpu, DType type, const void* matrix, int64_t k, int64_t n) {
  Tensor stored;
  Tensor turned = gpu.Scratch(type, {k, n});
  stored.Resize({n, k}).set_type(type);
  stored.Hold(nullptr, const_cast<void*>(matrix));
  const Walk from{0, 2, {{k, 1}, {n, k}}};
  const Walk to = from.Dense();
  gpu.Run(StridedCopy{&stored, &from, &turned, &to});
  return gpu.In(&turned);
}

template <typename T, typename Cells>
void RunStepByStep(Gpu& gpu, const Cells& cells, const std::vector<Slot>& slots) {
  // Stretches of steps are batches of their own, and hold nothing that tells one ragged batch from a similar one, so
  // their graphs serve both.
  constexpr int64_t kStretch = 16;
  constexpr int64_t kSlotGrain = 32;
  const FactorTypeGuard whole(DType::FP32);  // Or each step would round the weights again.
  const int64_t count = std::ssize(slots);
  Slot* table = gpu.Scratch<Slot>(count);
  CopyBytes(gpu, gpu.Staged(slots), table, count * sizeof(Slot));
  const auto run = [&](Phase phase, int64_t step, int64_t active, int64_t width) {
    ForEach(gpu, active * width, PhaseOfAll<Cells>{cells, table, phase, step, width});
  };
  const auto multiply = [&](const StateProduct<T>& p, int64_t active) {
    const Matrix matrix = p.transposed ? Matrix{p.matrix, 1, p.k} : Matrix{p.matrix, p.n};
    gpu.Run(Gemm{kDTypeOf<T>, active, p.k, p.n, {p.state, p.state_pitch}, matrix, p.result, p.result_pitch});
  };
  const int64_t widest = std::max(cells.form.size, cells.form.width);
  const int64_t steps = slots[0].length;
  run(kStart, 0, count, widest);
  for (int64_t turn = 0; turn < steps; ++turn) {
    const int64_t step = Cells::kBackwards ? steps - 1 - turn : turn;
    if (steps > kStretch && (Cells::kBackwards ? step + 1 : step) % kStretch == 0) gpu.queue().Flush();
    const auto longer = [&](const Slot& slot) { return slot.length > step / kStretch * kStretch; };
    const int64_t live = std::partition_point(slots.begin(), slots.end(), longer) - slots.begin();
    const int64_t active = std::min(count, DivideUp(live, kSlotGrain) * kSlotGrain);
    for (const Phase phase : {kFirstPhase, kSecondPhase}) {
      if (!Cells::kBackwards) multiply(cells.products[phase], active);
      run(phase, step, active, cells.widths[phase]);
      if (Cells::kBackwards) multiply(cells.products[phase], active);
    }
  }
  run(kFinish, 0, count, widest);
}

template <typename T, typename Cells>
void RunSteps(Gpu& gpu, const Recurrence& r, Cells cells) {
  constexpr int64_t kMostCachedBytes = int64_t{512} << 10;
  constexpr int64_t kMostTeams = 512;
  if (r.sequences.count == 0) return;
  const std::vector<Slot> slots = SlotsOf(r, cells.form.stride);
  const int64_t weights = cells.products[0].k * cells.products[0].n + cells.products[1].k * cells.products[1].n;
  if (weights * static_cast<int64_t>(sizeof(T)) > kMostCachedBytes || r.sequences.count > kMostTeams) {
    return RunStepByStep<T>(gpu, cells, slots);
  }
  for (StateProduct<T>& p : cells.products) {
    if (p.transposed) p.matrix = static_cast<const T*>(Untransposed(gpu, kDTypeOf<T>, p.matrix, p.k, p.n));
  }
  ForTeams(gpu, r.sequences.count, std::max<int64_t>(weights / 16, 256),
           WholeSequence<T, Cells>{cells, gpu.Staged(slots), gpu.Scratch<T>(r.sequences.count * kLargestTeam)});
}

}  // namespace oarlock::gpu
