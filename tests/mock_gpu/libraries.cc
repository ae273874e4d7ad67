#include "tests/mock_gpu/libraries.h"

#include <algorithm>
#include <numeric>

#include "paddle/core/shape.h"
#include "paddle/device/convolution.h"
#include "paddle/device/gpu/map_form.h"
#include "paddle/device/gpu/map_thread.h"

namespace oarlock::gpu {
namespace {

// A dense float64 copy on the host of [outer, middle, inner] elements with these strides.
class Dense {
 public:
  Dense(int64_t type, const void* data, const DDim& sizes, const std::array<int64_t, 3>& strides)
      : type_(static_cast<DType>(type)), data_(const_cast<void*>(data)), strides_(strides) {
    tensor.Resize(sizes).set_type(DType::FP64);
    AllocateDurable(tensor);
  }

  double* values() const { return static_cast<double*>(tensor.raw()); }
  void Load() {
    ForEach([](auto& stored, double& value) { value = Converted<double>(stored); });
  }
  void Store() {
    ForEach([]<typename Stored>(Stored& stored, double& value) { stored = Converted<Stored>(value); });
  }

  Tensor tensor;

 private:
  template <typename Visit>
  void ForEach(const Visit& visit) {
    const DDim sizes = tensor.dims();
    double* value = values();
    WithStored(type_, [&]<typename Stored>(Stored) {
      for (int64_t i = 0; i < sizes[0]; ++i) {
        for (int64_t j = 0; j < sizes[1]; ++j) {
          Stored* row = static_cast<Stored*>(data_) + i * strides_[0] + j * strides_[1];
          for (int64_t k = 0; k < sizes[2]; ++k) visit(row[k * strides_[2]], *value++);
        }
      }
    });
  }

  DType type_;
  void* data_;
  std::array<int64_t, 3> strides_;
};

// op(X), which is [rows, columns].
Dense MatricesOf(const ProductCall& call, const ProductCall::Operand& x, int64_t rows, int64_t columns) {
  const bool turned = x.transposed != 0;
  OARLOCK_CHECK(x.pitch >= (turned ? columns : rows), "BLAS: a leading dimension is too small");
  return {&x == &call.c ? call.type : call.factor_type,
          x.data,
          {call.batch, rows, columns},
          {x.step, turned ? x.pitch : 1, turned ? 1 : x.pitch}};
}

template <typename T, typename Index, int kLanes>
class MapInterpreter final : public MockEntry {
 public:
  explicit MapInterpreter(MapForm form) : form_(std::move(form)) {}

  void Run(const KernelCall& call, const uint64_t* argument) const override {
    using Thread = MapThread<T, Index, kLanes>;
    using Instruction = MapForm::Instruction;
    const auto& head = *reinterpret_cast<const KernelHead*>(argument);
    const auto* words = reinterpret_cast<const int64_t*>(&head + 1);
    OARLOCK_CHECK(call.blocks * call.threads >= head.tasks, "a Map has too few threads");
    for (const Instruction& each : form_.instructions) {
      if (each.kind != Instruction::kRead && each.kind != Instruction::kWrite) continue;
      const auto access = static_cast<Access>(each.access);
      const size_t lanes = access == Access::kOne || access == Access::kRepeated ? 1 : form_.lanes;
      OARLOCK_CHECK(words[each.what] % std::min<size_t>(lanes * SizeOfType(static_cast<DType>(each.type)), 16) == 0,
                    "a Map's operand is misaligned");
    }
    std::vector<typename Thread::Value> v(form_.instructions.size());
    for (int64_t task = head.tasks; task-- > 0;) {
      const Thread thread(head.fault, words, form_.rank, task);
      auto* value = v.data();
      for (const auto& [kind, what, type, access, operands] : form_.instructions) {
        *value++ = kind == Instruction::kRead ? thread.Read(what, static_cast<DType>(type), static_cast<Access>(access))
                   : kind == Instruction::kConstant ? thread.Constant(what)
                   : kind == Instruction::kApply
                       ? thread.Apply(static_cast<Code>(what), v[operands[0]], v[operands[1]], v[operands[2]])
                       : thread.Write(what, static_cast<DType>(type), v[operands[0]]);
      }
    }
  }

 private:
  MapForm form_;
};

template <typename T>
std::unique_ptr<MockEntry> InterpreterIn(const MapForm& form) {
  OARLOCK_CHECK(!form.wide, "the mock has no room for so many elements");
  if (form.lanes == 1) return std::make_unique<MapInterpreter<T, uint32_t, 1>>(form);
  return std::make_unique<MapInterpreter<T, uint32_t, 4>>(form);
}

}  // namespace

void Execute(const ProductCall& call) {
  const auto [m, n, k] = std::array{call.m, call.n, call.k};
  OARLOCK_CHECK(m > 0 && n > 0 && k > 0 && call.batch > 0, "BLAS: a product is empty");
  OARLOCK_CHECK(call.batch == 1 || (call.bias == nullptr && call.c.step != 0),
                "BLAS: a batch has a bias, or one output");
  Dense a = MatricesOf(call, call.a, m, k), b = MatricesOf(call, call.b, k, n), c = MatricesOf(call, call.c, m, n);
  Dense bias(call.type, call.bias, {call.bias != nullptr ? call.batch : 0, m, n}, {0, 1, 0});
  for (Dense* operand : {&a, &b, &bias}) operand->Load();
  if (call.beta != 0) c.Load();
  for (int64_t i = 0; i < c.tensor.numel(); ++i) {
    c.values()[i] = (call.beta != 0 ? call.beta * c.values()[i] : 0) + (call.bias != nullptr ? bias.values()[i] : 0);
  }
  for (int64_t i = 0; i < call.batch; ++i) {
    double* result = c.values() + i * m * n;
    cpu::Launch(cpu::Cpu(), Gemm{DType::FP64,
                                 m,
                                 k,
                                 n,
                                 {a.values() + i * m * k, k},
                                 {b.values() + i * k * n, n},
                                 result,
                                 n,
                                 call.alpha,
                                 result,
                                 n});
  }
  c.Store();
}

void Execute(const ConvolutionCall& call) {
  const ConvolutionCall::Shape& s = call.shape;
  Convolution convolution{
      static_cast<Convolution::Part>(s.writes), {}, {}, {}, s.batch, s.channels, s.filters, s.groups};
  for (int i = 0; i < 3; ++i) {
    convolution.axes[i] = {s.size[i], s.places[i], s.taps[i], s.stride[i], s.dilation[i], s.padding[i]};
    const int64_t spare = s.size[i] + 2 * s.padding[i] - (s.taps[i] - 1) * s.dilation[i] - 1;
    OARLOCK_CHECK(s.padding[i] >= 0 && spare >= 0 && s.places[i] == 1 + spare / s.stride[i],
                  "cuDNN: the output has another size");
  }
  const auto operand = [&](const void* data, int64_t count, int64_t channels, const int64_t* sizes) {
    const int64_t area = sizes[0] * sizes[1] * sizes[2];
    OARLOCK_CHECK(count * channels * area > 0, "cuDNN: a tensor is empty");
    const bool last = s.channels_last != 0;
    return Dense(s.type, data, {count, channels, area}, {channels * area, last ? 1 : area, last ? channels : 1});
  };
  Dense parts[] = {operand(call.input, s.batch, s.channels, s.size),
                   operand(call.filter, s.filters, s.channels / s.groups, s.taps),
                   operand(call.output, s.batch, s.filters, s.places)};
  convolution.input = &parts[0].tensor;
  convolution.filter = &parts[1].tensor;
  convolution.output = &parts[2].tensor;
  for (const int64_t other : {1, 2}) parts[(s.writes + other) % 3].Load();
  cpu::Launch(cpu::Cpu(), convolution);
  parts[s.writes].Store();
}

void Execute(const SortCall& call) {
  OARLOCK_CHECK(call.bits > 0 && call.bits <= 64 && call.workspace != nullptr, "CUB: bad arguments");
  std::vector<int64_t> order(call.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return call.keys[i] << (64 - call.bits); });
  for (int64_t i = 0; i < call.count; ++i) {
    call.sorted_keys[i] = call.keys[order[i]];
    call.sorted_values[i] = call.values[order[i]];
  }
}

std::unique_ptr<MockEntry> Interpreter(const MapForm& form) {
  return form.type == DType::FP32   ? InterpreterIn<float>(form)
         : form.type == DType::FP64 ? InterpreterIn<double>(form)
                                    : InterpreterIn<int64_t>(form);
}

}  // namespace oarlock::gpu
