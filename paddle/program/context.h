#pragma once

#include "paddle/core/arena.h"
#include "paddle/device/device.h"
#include "paddle/program/op.h"

namespace oarlock {

using ValueId = int32_t;
constexpr ValueId kNoValue = -1;

// What an op's shape function and kernel see: its operands by slot, and the device.
class Context {
 public:
  static constexpr int kMemos = 2;

  struct Resources {
    Variable* values;
    Device* device = nullptr;  // Null while a program is being built.
    Arena* arena = nullptr;
  };

  Context(const Op& op, const Resources& resources, const ValueId* inputs, const ValueId* outputs,
          Memo* memos = nullptr)
      : op_(op), resources_(resources), inputs_(inputs), outputs_(outputs), memos_(memos) {}

  const Variable& Var(Input input) const { return resources_.values[inputs_[input.first]]; }
  Variable& Var(Output output) const { return resources_.values[outputs_[output.first]]; }
  const Tensor& operator[](Input input) const { return Var(input).Get<Tensor>(); }
  Tensor& operator[](Output output) const { return *Var(output).GetMutable<Tensor>(); }
  const TensorArray& Array(Input input) const;  // Empty if nothing has written it.
  TensorArray& Array(Output output) const { return *Var(output).GetMutable<TensorArray>(); }
  const RankTable& Table(Input input) const { return Var(input).Get<RankTable>(); }

  const Tensor* IfGiven(Input input) const { return input ? &(*this)[input] : nullptr; }
  // In Compute: null for an optional output that nothing uses.
  Tensor* IfWanted(Output output) const { return (*this)[output].IsInitialized() ? &(*this)[output] : nullptr; }

  bool building() const { return resources_.device == nullptr; }
  Device& device() const { return *resources_.device; }
  // kMemos of them, which last between runs.
  Memo* memos() const { return memos_; }
  // For a tensor that the op makes itself, such as an array's element.
  void Allocate(Tensor& tensor) const { resources_.arena->Allocate(tensor); }
  void Reclaim(Tensor& tensor) const { resources_.arena->Reclaim(tensor); }

  // Sets an output's type and shape.
  Tensor& Shape(Output output, DType type, const DDim& dims) const {
    Tensor& tensor = (*this)[output];
    tensor.Resize(dims).set_type(type);
    return tensor;
  }

  // Gives an output the type, shape and LoD of `model`.
  Tensor& ShapeLike(Output output, const Tensor& model) const {
    Tensor& tensor = Shape(output, model.type(), model.dims());
    tensor.ShareLoDWith(model);
    return tensor;
  }

  // In Infer: makes the output a view of `source`, with its LoD, and skips Compute.
  Tensor& Alias(Output output, const Tensor& source) {
    finished_ = true;
    return (*this)[output] = source;
  }
  bool finished() const { return finished_; }

  // Evaluates an expression in the type of input 0.
  void Apply(const Expression& expression, std::initializer_list<Map::Input> inputs,
             std::initializer_list<Tensor*> outputs) const {
    device().Run(Map{&expression, inputs.begin()->tensor->type(), inputs, outputs});
  }

  // The value of a tensor of one element, on the host; kUnknown while building.
  int64_t Integer(Input input) const;
  // All the elements of all the slot's tensors; each is kUnknown while building.
  std::vector<int64_t> Integers(Input input) const;
  // The offsets of the innermost LoD level; throws if there is none. Not while building.
  const std::vector<size_t>& Sequences(Input input) const;

  // These throw, naming the slots.
  void CheckTypes() const;
  void CheckSameType(Input a, Input b) const {
    OARLOCK_CHECK(!a || !b || (*this)[a].type() == (*this)[b].type(), SlotName(a), " is ", (*this)[a].type(), " but ",
                  SlotName(b), " is ", (*this)[b].type());
  }
  void CheckShape(Input input, const DDim& expected) const;  // Passes if the slot is empty.
  void CheckRank(Input input, int rank) const {
    OARLOCK_CHECK((*this)[input].dims().size() == rank, SlotName(input), " must have ", rank, " axes");
  }
  void CheckOneElement(Input input) const {
    OARLOCK_CHECK(!input || Agree(Extent((*this)[input].dims()), 1), SlotName(input), " must have one element");
  }
  void CheckRankAtLeast(Input input, int rank) const {
    OARLOCK_CHECK((*this)[input].dims().size() >= rank, SlotName(input), " must have at least ", rank, " axes");
  }

 private:
  const char* SlotName(Input input) const { return op_.inputs()[input.first].slot; }

  const Op& op_;
  const Resources& resources_;
  const ValueId* inputs_;
  const ValueId* outputs_;
  Memo* memos_;
  bool finished_ = false;
};

// A tensor for the length of one Compute. A heavy op cannot have one.
class Temporary : public Tensor {
 public:
  Temporary(const Context& c, DType type, const DDim& dims) : context_(c) {
    Resize(dims).set_type(type);
    c.Allocate(*this);
  }
  // A copy of host integers, as an int64 vector.
  Temporary(const Context& c, const std::vector<int64_t>& values) : Temporary(c, DType::INT64, {std::ssize(values)}) {
    c.device().Upload(values.data(), raw(), Bytes(*this));
  }
  ~Temporary() { context_.Reclaim(*this); }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;

 private:
  const Context& context_;
};

// The same elements in another shape, without LoD.
inline Tensor Reshaped(const Tensor& tensor, const DDim& dims) {
  Tensor view;
  view.ShareDataWith(tensor).Resize(dims);
  return view;
}

// The variable's element type, or its kind if it is no tensor.
inline DType TypeOf(const Variable& variable) {
  return variable.IsType<Tensor>() ? variable.Get<Tensor>().type() : variable.Type();
}

}  // namespace oarlock
