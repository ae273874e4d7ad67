#include "paddle/device/cpu/tapes/recorder.h"

#include <algorithm>
#include <cstring>

#include "paddle/device/along_axis.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/tapes/kernels.h"
#include "paddle/device/cpu/tapes/maps.h"
#include "paddle/device/labels.h"
#include "paddle/device/normalization.h"
#include "paddle/device/strided_copy.h"

namespace oarlock::cpu {
namespace {

using Copies = std::span<const RowCopy>;

template <typename Primitive>
const Instruction* Launches(const Instruction* self) {
  try {
    Launch(Cpu(), *static_cast<const Primitive*>(self->out));
  } catch (const EnforceNotMet&) {
    return self;
  }
  return self->Next();
}

// Replaces what a primitive points to by copies that last as long as the tape.
class Keeper {
 public:
  explicit Keeper(Tape& tape) : tape_(tape) {}

  template <typename... Parts>
  void All(Parts&... parts) {
    ((*this)(parts), ...);
  }

  void operator()(const Tensor*& tensor) { tensor = tape_.KeepView(tensor); }
  void operator()(Tensor*& tensor) { tensor = tape_.KeepView(tensor); }
  void operator()(const Walk*& walk) { walk = &tape_.Keep(*walk); }
  void operator()(Map::Input& input) { All(input.tensor); }
  void operator()(RowCopy& copy) { tape_.Follow(copy.from); }

  template <typename T>
  void operator()(std::span<const T>& list) {
    auto& kept = tape_.Keep(std::vector<T>(list.begin(), list.end()));
    for (T& each : kept) All(each);
    list = kept;
  }

  void operator()(Segments& runs) {
    if (runs.offsets != nullptr)
      runs.offsets = tape_.Keep(std::vector(runs.offsets, runs.offsets + runs.count + 1)).data();
  }

  void operator()(Map& p) {
    p.expression = &tape_.Keep(*p.expression);
    All(p.inputs, p.outputs);
  }

  void operator()(Gemm& p) {
    tape_.Follow(p.a.data);
    tape_.Follow(p.b.data, &p.b_storage);
    tape_.Follow(p.addend);
    if (p.memo != nullptr) p.memo = &tape_.Keep(Memo());
  }

  void operator()(Gather& p) { All(p.table, p.indices, p.output); }
  void operator()(ScatterAdd& p) { All(p.rows, p.indices, p.table); }
  void operator()(Reduction& p) { All(p.input, p.segments, p.output); }
  void operator()(Softmax& p) { All(p.input, p.segments, p.output); }
  void operator()(SoftmaxWithTotals& p) { All(p.softmax, p.peaks, p.log_totals); }
  void operator()(LabelCost& p) { All(p.labels.values, p.scores, p.output); }
  void operator()(LabelResidual& p) { All(p.labels.values, p.weights, p.base, p.output); }
  void operator()(StridedCopy& p) { All(p.from, p.from_walk, p.to, p.to_walk); }
  void operator()(GatherAlong& p) { All(p.table, p.positions.indices, p.output); }
  void operator()(AddAlong& p) { All(p.terms, p.positions.indices, p.table); }
  void operator()(Sort& p) { All(p.input, p.values, p.positions); }
  void operator()(RunningSum& p) { All(p.input, p.output); }
  void operator()(Normalization& p) {
    All(p.input, p.scale, p.bias, p.upstream, p.output, p.mean, p.variance, p.scale_gradient, p.bias_gradient);
  }

 private:
  Tape& tape_;
};

// These add the tape's own kernels in place of a primitive, where it has them.
template <typename Primitive>
bool AddDirectly(Tape& /*tape*/, const Primitive& /*primitive*/) {
  return false;
}

bool AddDirectly(Tape& tape, const Map& map) { return map.outputs[0]->numel() == 0 || AddSteps(tape, map); }

bool AddDirectly(Tape& tape, const Copies& copies) {
  if (std::ranges::any_of(copies, [](const RowCopy& copy) { return copy.rows != 1; })) return false;
  for (const RowCopy& copy : copies) tape.AddCopy(copy.from, copy.to, copy.bytes);
  return true;
}

bool AddDirectly(Tape& tape, const Reduction& reduction) {
  constexpr int64_t kMostRuns = 4;
  const auto& [kind, input, runs, width, output, empty] = reduction;
  const bool positions = kind == Reduction::kArgMax || kind == Reduction::kArgMin;
  const Instruction::Kernel kernel = RunKernel(kind);
  if (kernel == nullptr || width != 1 || runs.offsets != nullptr || runs.length == 0 || runs.count > kMostRuns ||
      Bytes(*input) > Tape::kLargestBuffer || input->type() != DType::FP32 ||
      output->type() != (positions ? DType::INT64 : DType::FP32)) {
    return false;
  }
  for (int64_t run = 0; run < runs.count; ++run) {
    tape.Add({.run = kernel,
              .out = BytesOf(*output) + run * SizeOfType(output->type()),
              .a = BytesOf(*input) + runs.Begin(run) * sizeof(float),
              .count = runs.length});
  }
  return true;
}

template <typename Primitive>
bool AddIf(Tape& tape, const std::type_info& type, const void* erased) {
  if (type != typeid(Primitive)) return false;
  const auto& primitive = *static_cast<const Primitive*>(erased);
  if (AddDirectly(tape, primitive)) return true;
  Primitive& kept = tape.Keep(primitive);
  Keeper(tape).All(kept);
  tape.Add({.run = Launches<Primitive>, .out = &kept});
  return true;
}

template <typename... Primitives>
bool AddOneOf(Tape& tape, const std::type_info& type, const void* primitive) {
  return (AddIf<Primitives>(tape, type, primitive) || ...);
}

}  // namespace

void TapeRecorder::Dispatch(const std::type_info& type, const void* primitive) {
  if (!AddOneOf<Map, Gemm, Copies, Gather, ScatterAdd, Reduction, Softmax, SoftmaxWithTotals, LabelCost, LabelResidual,
                StridedCopy, GatherAlong, AddAlong, Sort, RunningSum, Normalization>(tape_, type, primitive)) {
    throw Unrecordable();
  }
}

void TapeRecorder::Fill(Tensor& tensor, const void* value, DType type) {
  Tensor constant = tensor;
  Borrow(constant, tape_.Allocate(Bytes(tensor)), Bytes(tensor));
  CpuDevice().Fill(constant, value, type);
  tape_.AddCopy(constant.raw(), tensor.raw(), Bytes(tensor));
}

void TapeRecorder::Upload(const void* from, void* to, size_t bytes) {
  if (bytes > 0) tape_.AddCopy(std::memcpy(tape_.Allocate(bytes), from, bytes), to, bytes);
}

}  // namespace oarlock::cpu
