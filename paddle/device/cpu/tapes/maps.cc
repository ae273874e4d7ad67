#include "paddle/device/cpu/tapes/maps.h"

#include <algorithm>

#include "paddle/core/convert.h"
#include "paddle/core/shape.h"
#include "paddle/device/cpu/map_tile.h"
#include "paddle/device/cpu/tapes/kernels.h"
#include "paddle/device/cpu/truths.h"

namespace oarlock::cpu {
namespace {

constexpr int64_t kMostElements = 512;
constexpr int64_t kMostCast = 16;  // ConvertTile is slower to start, but uses vectors.

struct Conversion {
  DType from, to;
};

const Instruction* Converts(const Instruction* self) {
  const auto [from, to] = *static_cast<const Conversion*>(self->b);
  ConvertTile(self->a, from, self->out, to, self->count);
  return self->Next();
}

struct Expansion {
  Map::Input input;
  DDim dims;
  DType type;
  void* buffer;
};

const Instruction* Expands(const Instruction* self) {
  const auto& [input, dims, type, buffer] = *static_cast<const Expansion*>(self->out);
  LoadTile(input, dims, 0, self->count, type, buffer);
  return self->Next();
}

class Lowering {
 public:
  Lowering(Tape& tape, const Map& map)
      : tape_(tape),
        map_(map),
        steps_(map.expression->steps()),
        total_(map.outputs[0]->numel()),
        type_(WorkingType(map, DType::BOOL)),
        read_(steps_.size()),
        targets_(steps_.size()),
        operands_(steps_.size()),
        results_(map.outputs.size()) {}

  void Run() {
    SkipCopies();
    for (size_t s = steps_.size(); s-- > 0;) {
      if (!IsNeeded(s) || IsLeaf(steps_[s])) continue;
      for (const int operand : steps_[s].operands) read_[operand] = true;
    }
    for (size_t s = 0; s < steps_.size(); ++s) {
      const Expression::Step& step = steps_[s];
      if (!IsNeeded(s)) continue;
      operands_[s] = !IsLeaf(step)     ? Compute(s)
                     : step.input >= 0 ? Read(map_.inputs[step.input])
                                       : Constant(step.constant);
    }
    for (size_t i = 0; i < results_.size(); ++i) Give(operands_[results_[i]], *map_.outputs[i]);
  }

 private:
  struct Operand {
    const void* data;
    DType type;
    bool uniform;                  // It has one element, which stands for all.
    bool fixed;                    // It stays the same during a run of the tape.
    const void* vector = nullptr;  // Where whole vectors of it may be read.
  };

  static bool IsLeaf(const Expression::Step& step) { return step.input >= 0 || step.code == Code::kConstant; }
  static bool MayFail(Code code) { return code == Code::kDivide || code == Code::kModulo; }
  bool IsNeeded(size_t s) const { return read_[s] || targets_[s] != nullptr; }

  // A choice by a constant is a copy too. That is how one formula serves integers and floats.
  void SkipCopies() {
    std::vector<int> sources(steps_.size());
    for (int s = 0; s < std::ssize(steps_); ++s) {
      Expression::Step& step = steps_[s];
      sources[s] = s;
      if (!IsLeaf(step)) {
        for (int& operand : step.operands) operand = sources[operand];
        const Expression::Step& first = steps_[step.operands[0]];
        if (step.code == Code::kInput) sources[s] = step.operands[0];
        if (step.code == Code::kSelect && first.code == Code::kConstant) {
          const bool chosen = type_ == DType::FP32   ? ConstantAs<float>(first.constant) != 0
                              : type_ == DType::FP64 ? first.constant != 0
                                                     : ConstantAs<int64_t>(first.constant) != 0;
          sources[s] = step.operands[chosen ? 1 : 2];
        }
        read_[s] = type_ == DType::INT64 && MayFail(step.code);
      }
      if (step.result >= 0) targets_[results_[step.result] = sources[s]] = map_.outputs[step.result];
    }
  }

  void* Buffer(int64_t count) { return tape_.Allocate(count * SizeOfType(type_)); }
  void Add(const Instruction& instruction, bool fixed) {
    fixed ? tape_.AddPreparation(instruction) : tape_.Add(instruction);
  }

  Instruction Converting(const void* from, DType from_type, void* to, DType to_type, int64_t count) {
    if (from_type == to_type) return CopyInstruction(from, to, count * static_cast<int64_t>(SizeOfType(to_type)));
    if (const Instruction::Kernel cast = CastKernel(from_type, to_type); cast != nullptr && count <= kMostCast) {
      return {.run = cast, .out = to, .a = from, .count = count};
    }
    return {Converts, to,   from, new (tape_.Allocate(sizeof(Conversion))) Conversion{from_type, to_type},
            nullptr,  count};
  }

  Operand Constant(double constant) {
    void* data = Buffer(1);
    const auto integer = ConstantAs<int64_t>(constant);
    Contains(kReals, type_) ? Convert(&constant, DType::FP64, data, type_, 1)
                            : Convert(&integer, DType::INT64, data, type_, 1);
    return {data, type_, true, true};
  }

  Operand Read(const Map::Input& input) {
    const Tensor& tensor = *input.tensor;
    const int64_t count = tensor.numel();
    Operand operand{tensor.raw(), type_, count == 1, !tape_.Owns(tensor.raw())};
    if (count != 1 && count != total_) {
      const Expansion expansion{{tape_.KeepView(&tensor), input.axis}, map_.outputs[0]->dims(), type_, Buffer(total_)};
      Add({.run = Expands, .out = &tape_.Keep(expansion), .count = total_}, operand.fixed);
      operand.data = expansion.buffer;
    } else if (tensor.type() != type_) {
      void* converted = Buffer(count);
      Add(Converting(tensor.raw(), tensor.type(), converted, type_, count), operand.fixed);
      operand.data = converted;
    }
    return operand;
  }

  const void* Vectors(Operand& operand) {
    if (operand.vector != nullptr) return operand.vector;
    if (!operand.uniform && (tape_.Owns(operand.data) || total_ * sizeof(float) % Allocator::kAlignment == 0)) {
      return operand.data;
    }
    void* buffer = Buffer(operand.uniform ? 1 : total_);
    Add(operand.uniform ? Instruction{SplatKernel(), buffer, operand.data}
                        : Converting(operand.data, type_, buffer, type_, total_),
        operand.fixed);
    return operand.vector = buffer;
  }

  Operand Compute(size_t s) {
    const Code code = steps_[s].code;
    Operand &a = operands_[steps_[s].operands[0]], &b = operands_[steps_[s].operands[1]],
            &c = operands_[steps_[s].operands[2]];
    const bool uniform = a.uniform && b.uniform && c.uniform;
    const int64_t count = uniform ? 1 : total_;
    const bool vectors =
        type_ == DType::FP32 && VectorKernel(code) != nullptr && (!uniform || code >= Code::kFirstCostly);
    const Tensor* target = count == total_ ? targets_[s] : nullptr;
    const bool truth = !vectors && target != nullptr && !read_[s] && target->type() == DType::BOOL &&
                       ScalarKernel(code, type_, DType::BOOL, count) != nullptr;
    const DType type = truth ? DType::BOOL : type_;
    void* out = target != nullptr && target->type() == type ? target->raw() : Buffer(count);
    const auto data = [&](Operand& operand) { return vectors ? Vectors(operand) : operand.data; };
    const auto mask = [](const Operand& operand) { return static_cast<int8_t>(operand.uniform ? 0 : -1); };
    const bool fixed = a.fixed && b.fixed && c.fixed && target == nullptr && !MayFail(code);
    Add({vectors ? VectorKernel(code) : ScalarKernel(code, type_, type, count), out, data(a), data(b), data(c), count,
         mask(a), mask(b), mask(c)},
        fixed);
    return {out, type, uniform, fixed, vectors ? out : nullptr};
  }

  void Give(const Operand& result, const Tensor& output) {
    if (result.data == output.raw()) return;
    if (!result.uniform || total_ == 1) {
      return tape_.Add(Converting(result.data, result.type, output.raw(), output.type(), total_));
    }
    Tensor one;
    one.Resize({1}).set_type(result.type);
    Borrow(one, result.data, Bytes(one));
    const Expansion expansion{{tape_.KeepView(&one)}, output.dims(), output.type(), output.raw()};
    tape_.Add({.run = Expands, .out = &tape_.Keep(expansion), .count = total_});
  }

  Tape& tape_;
  const Map& map_;
  std::vector<Expression::Step> steps_;
  const int64_t total_;
  const DType type_;
  std::vector<bool> read_;              // By a step that is needed. One that may fail counts as read.
  std::vector<const Tensor*> targets_;  // An output that is to have the step's elements.
  std::vector<Operand> operands_;
  std::vector<int> results_;  // The step that gives each.
};

}  // namespace

bool AddSteps(Tape& tape, const Map& map) {
  // Whole vectors are written, and in the order of the steps, so each output must have a buffer to itself.
  const auto alone = [&](const Tensor* output) {
    const auto shares = [&](const Map::Input& input) { return input.tensor->storage() == output->storage(); };
    return output->OwnsStorageAlone() && &output->storage()->allocator() == &tape &&
           std::ranges::none_of(map.inputs, shares);
  };
  if (map.outputs[0]->numel() > kMostElements || !std::ranges::all_of(map.outputs, alone)) return false;
  Lowering(tape, map).Run();
  return true;
}

}  // namespace oarlock::cpu
