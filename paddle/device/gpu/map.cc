#include "paddle/core/small_list.h"
#include "paddle/device/cpu/map_tile.h"
#include "paddle/device/gpu/launch.h"
#include "paddle/device/gpu/map_form.h"
#include "paddle/device/gpu/map_thread.h"

namespace oarlock::gpu {
namespace {

// Counters, conditions, shapes and learning rates, whose inputs the host knows.
bool MapOnHost(Gpu& gpu, const Map& map, int64_t total) {
  constexpr int64_t kMostIntegers = 4;
  if (total > (Contains(kFloats, map.type) ? 1 : kMostIntegers)) return false;
  const std::vector<Expression::Step>& steps = map.expression->steps();
  const auto known = [&](const Expression::Step& step) {
    return step.input < 0 || gpu.Known(*map.inputs[step.input].tensor) != nullptr;
  };
  const auto free = [&](const Tensor* output) { return gpu.HostMayWrite(*output); };
  if (!std::all_of(steps.begin(), steps.end(), known) || !std::all_of(map.outputs.begin(), map.outputs.end(), free))
    return false;

  struct Room {
    Tensor tensor;
    alignas(Allocator::kAlignment) int64_t elements[kMostIntegers];
  };
  std::vector<Room> rooms(map.inputs.size() + map.outputs.size());
  const auto stand_in = [&](size_t index, const Tensor& tensor) {
    rooms[index].tensor.Resize(tensor.dims()).set_type(tensor.type());
    rooms[index].tensor.Hold(nullptr, rooms[index].elements);
    return &rooms[index].tensor;
  };
  std::vector<Map::Input> inputs(map.inputs.begin(), map.inputs.end());
  for (const Expression::Step& step : steps) {
    if (step.input < 0) continue;
    const Tensor& given = *map.inputs[step.input].tensor;
    inputs[step.input].tensor = stand_in(step.input, given);
    std::memcpy(rooms[step.input].elements, gpu.Known(given), Bytes(given));
  }
  std::vector<Tensor*> outputs(map.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = stand_in(inputs.size() + i, *map.outputs[i]);
  cpu::Launch(cpu::Cpu(), Map{map.expression, map.type, inputs, outputs});
  for (size_t i = 0; i < outputs.size(); ++i) gpu.Upload(outputs[i]->raw(), map.outputs[i]->raw(), Bytes(*outputs[i]));
  return true;
}

// Makes a Map's form, and its kernel's argument.
class MapLowering {
 public:
  MapLowering(Gpu& gpu, const Map& map, int64_t total) : gpu_(gpu), map_(map), total_(total) {
    form_.type = ArithmeticType(map.type);
    form_.wide = total > std::numeric_limits<int32_t>::max();
    FindAxes();
    form_.lanes = (form_.rank > 0 ? words_[kHeadWords] : total) % 4 == 0 ? 4 : 1;

    const std::vector<Expression::Step>& steps = map.expression->steps();
    const SmallList<int, 64> values(steps.size());
    for (size_t i = 0; i < steps.size(); ++i) values[i] = Lower(steps[i], values.begin());
    // After all reads, since an output may be an input.
    for (size_t i = 0; i < steps.size(); ++i) {
      if (steps[i].result >= 0) Write(*map.outputs[steps[i].result], values[i]);
    }
    form_.words = static_cast<int>(words_.size() - kHeadWords);
    if (form_.instructions.size() > kMostUnrolled) form_.lanes = 1;
  }

  void Enqueue() {
    constexpr int64_t kThreads = 256;
    const KernelHead head{may_divide_by_zero_ ? gpu_.ExpectFault() : gpu_.PossibleFault(), total_ / form_.lanes};
    std::memcpy(words_.data(), &head, sizeof(head));
    gpu_.queue().Push({gpu_.driver().Compile(form_), DivideUp(head.tasks, kThreads), kThreads}, words_.data(),
                      words_.size() * sizeof(int64_t));
  }

 private:
  using Instruction = MapForm::Instruction;
  static constexpr size_t kHeadWords = sizeof(KernelHead) / sizeof(int64_t);
  static constexpr size_t kMostUnrolled = 128;  // Longer formulas would run out of registers.

  bool IsStrided(const Tensor& input) const { return input.numel() != total_ && input.numel() != 1; }

  static bool Moves(const Map::Input& input, int axis) {
    const int own = axis - input.axis;
    return own >= 0 && own < input.tensor->dims().size() && input.tensor->dims()[own] != 1;
  }

  // Neighbouring axes merge if each input moves along both or neither.
  void FindAxes() {
    std::vector<const Map::Input*> strided;
    for (const Expression::Step& step : map_.expression->steps()) {
      if (step.input >= 0 && IsStrided(*map_.inputs[step.input].tensor)) strided.push_back(&map_.inputs[step.input]);
    }
    const DDim& dims = map_.outputs[0]->dims();
    for (int axis = dims.size() - 1; axis >= 0 && !strided.empty(); --axis) {
      if (dims[axis] == 1) continue;
      const auto alike = [&](const Map::Input* input) {
        return Moves(*input, axis) == Moves(*input, axes_[form_.rank - 1]);
      };
      if (form_.rank > 0 && std::all_of(strided.begin(), strided.end(), alike)) {
        words_.back() *= dims[axis];
      } else {
        axes_[form_.rank++] = axis;
        words_.push_back(dims[axis]);
      }
    }
  }

  int Append(const Instruction& instruction) {
    form_.instructions.push_back(instruction);
    return static_cast<int>(form_.instructions.size() - 1);
  }

  int NewWord(int64_t word) {
    words_.push_back(word);
    return static_cast<int>(words_.size() - 1 - kHeadWords);
  }

  int NewAddress(const void* address, DType type, bool packed) {
    if (packed && Bits(address) % std::min<size_t>(4 * SizeOfType(type), 16) != 0) form_.lanes = 1;
    return NewWord(static_cast<int64_t>(Bits(address)));
  }

  int Read(const Map::Input& input) {
    const Tensor& tensor = *input.tensor;
    const Access access = !IsStrided(tensor)       ? (tensor.numel() == 1 ? Access::kOne : Access::kWhole)
                          : Moves(input, axes_[0]) ? Access::kRows
                                                   : Access::kRepeated;
    const int word = NewAddress(gpu_.In(&tensor), tensor.type(), access == Access::kWhole || access == Access::kRows);
    int64_t stride = 1;
    for (int i = 0; IsStrided(tensor) && i < form_.rank; ++i) {
      NewWord(Moves(input, axes_[i]) ? std::exchange(stride, stride * words_[kHeadWords + i]) : 0);
    }
    return Append({Instruction::kRead, word, tensor.type(), static_cast<int>(access)});
  }

  int Constant(double value) {
    int64_t word = cpu::ConstantAs<int64_t>(value);
    if (form_.type != DType::INT64) Convert(&value, DType::FP64, &(word = 0), form_.type, 1);
    return Append({Instruction::kConstant, NewWord(word)});
  }

  bool IsNotZero(const Expression::Step& step) const {
    if (step.code == Code::kConstant) return cpu::ConstantAs<int64_t>(step.constant) != 0;
    const Tensor* input = step.input >= 0 ? map_.inputs[step.input].tensor : nullptr;
    const void* known = input != nullptr ? gpu_.Known(*input) : nullptr;
    if (known == nullptr) return false;
    std::vector<int64_t> values(input->numel());
    Convert(known, input->type(), values.data(), DType::INT64, input->numel());
    if (std::find(values.begin(), values.end(), 0) != values.end()) Raise({Fault::kDivision});
    return true;
  }

  int Lower(const Expression::Step& step, const int* values) {
    if (step.input >= 0) return Read(map_.inputs[step.input]);
    if (step.code == Code::kConstant) return Constant(step.constant);
    const int* operands = step.operands;
    if (step.code == Code::kInput) return values[operands[0]];
    if (form_.type == DType::INT64 && (step.code == Code::kDivide || step.code == Code::kModulo)) {
      may_divide_by_zero_ |= !IsNotZero(map_.expression->steps()[operands[1]]);
    }
    return Append({.kind = Instruction::kApply,
                   .what = static_cast<int>(step.code),
                   .operands = {values[operands[0]], values[operands[1]], values[operands[2]]}});
  }

  void Write(const Tensor& output, int value) {
    const int word = NewAddress(gpu_.Overwrite(output.raw(), Bytes(output)), output.type(), true);
    Append({.kind = Instruction::kWrite, .what = word, .type = output.type(), .operands = {value}});
  }

  Gpu& gpu_;
  const Map& map_;
  const int64_t total_;
  MapForm form_{};
  int axes_[DDim::kMaxRank] = {};  // The last of the outputs' axes in each merged one.
  std::vector<int64_t> words_ = std::vector<int64_t>(kHeadWords);
  bool may_divide_by_zero_ = false;
};

static_assert(DDim::kMaxRank <= MapThread<float, uint32_t, 1>::kMostAxes);

void Launch(Gpu& gpu, const Map& map) {
  const int64_t total = map.outputs[0]->numel();
  if (total > 0 && !MapOnHost(gpu, map, total)) MapLowering(gpu, map, total).Enqueue();
}
OARLOCK_ON_GPU(Map);

}  // namespace
}  // namespace oarlock::gpu
