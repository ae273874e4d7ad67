// An op is declared once, as a class. Its members name its slots and attributes, and hold them parsed; Infer is its
// shape function and Compute its kernel. docs/adding_an_op.md has an example.
#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "paddle/core/error.h"
#include "paddle/fluid/framework/attribute.h"

namespace oarlock {

class Backward;
class Binder;
class Context;
struct OpInfo;

// A slot's place among an op's operands.
template <typename Side>
struct Slot {
  Slot operator[](int index) const { return {first + index, 1}; }
  explicit operator bool() const { return count > 0; }

  int first = 0;
  int count = 0;
};

using Input = Slot<struct InputSide>;
using Output = Slot<struct OutputSide>;

enum Arity : uint8_t { kOne, kOptional, kMany, kAnyNumber };

// What happens to an attribute that an op leaves out.
enum Presence : uint8_t { kAdded, kNotAdded, kRequired };

// One variable in one slot.
struct Operand {
  const char* slot;
  std::string variable;   // Empty for an optional output that the program leaves out.
  TypeSet types = 0;      // That an input accepts.
  bool optional = false;  // An output that is not allocated unless it is used.
  int updates = -1;       // For an input that an output starts as: that output. It has no `types` if it has no slot.
  int donates = -1;       // For an input whose storage an output may take over: that output.
  bool shape_only = false;
};

// What passes may assume of an op.
enum Trait : uint8_t {
  kView = 1,           // Infer gives the outputs their values, at no cost in elements; there is no kernel.
  kRandom = 2,         // Equal inputs may give other results.
  kStateful = 4,       // It runs even if nothing uses its outputs.
  kHeavy = 8,          // Estimate tells its cost, and Compute may run on another thread: it does not allocate.
  kFlat = 16,          // No gradient passes through it.
  kCopy = 32,          // Its only output is its only input.
  kReshapes = 64,      // Its only output has the shape and LoD of input 1, and is input 0 if that has the same shape.
  kAccumulates = 128,  // It adds its other inputs to input 0, which may be nothing.
};

// Roughly what a kernel will cost, and between how many threads it could share that itself.
struct Work {
  int64_t cycles = 0;
  int64_t parts = 1;
};

class Op {
 public:
  explicit Op(Binder& binder);
  virtual ~Op() = default;
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;

  // Checks the inputs and sets each output's type, shape and LoD. It also runs while the program is being built, on
  // tensors that have no elements, whose sizes may be kUnknown and whose LoD levels are empty.
  virtual void Infer(Context& c) const = 0;
  // Fills the outputs, which have been allocated.
  virtual void Compute(Context& /*c*/) const {}
  virtual Work Estimate(Context& /*c*/) const { return {}; }
  // Emits the ops that give the inputs' gradients. By default that is the op <type>_grad: see Backward::Delegate.
  virtual void Gradient(Backward& b) const;

  const OpInfo& info() const { return *info_; }
  const std::string& type() const;
  const std::string& origin() const { return origin_; }  // The user's line. A loaded op has none.
  const std::vector<Operand>& inputs() const { return inputs_; }
  const std::vector<Operand>& outputs() const { return outputs_; }
  bool Has(Trait trait) const { return (traits_ & trait) != 0; }

  // Rethrows the error with the op's type, its inputs as `c` has them, and the user's line.
  [[noreturn]] void Blame(const EnforceNotMet& error, const Context* c) const;

  // The rest declares the op, and may be called only while it is being constructed.

  Input In(const char* slot, TypeSet types = kTensors, Arity arity = kOne);
  // An input of which only the type, shape and LoD are read, so that its elements need not be kept.
  Input ShapeIn(const char* slot, Arity arity = kOne);
  Output Out(const char* slot, Arity arity = kOne);
  // An output that gets the storage of `donor` if nothing else needs it, be it a weight in the scope.
  Output InPlace(const char* slot, Input donor, Arity arity = kOne);
  // An output that starts with its variable's previous value, if there is one.
  Output Updated(const char* slot);
  // An output that starts with the value of `from`, which is moved, and so unreadable, if nothing else needs it.
  Output Updated(const char* slot, Input from);
  // Slots that programs may fill, and that the op neither reads nor writes.
  void IgnoreInputs(std::initializer_list<const char*> slots);
  void IgnoreOutputs(std::initializer_list<const char*> slots);
  void Add(Trait trait) { traits_ |= trait; }

  // T decides the type under which the attribute is saved.
  template <typename T>
  T Attr(const char* name, const T& fallback) {
    return Bind(name, fallback, kAdded).template As<T>();
  }
  template <typename T>
  T Required(const char* name) {
    return Bind(name, T{}, kRequired).template As<T>();
  }
  // An attribute that Paddle 1.8 lacks, so that new ops get it only if it is given.
  template <typename T>
  T Optional(const char* name) {
    return Bind(name, T{}, kNotAdded).template As<T>();
  }
  // The position of a string attribute's value among `choices`.
  int Choice(const char* name, const char* fallback, std::initializer_list<const char*> choices);
  // An element type. Where `fallback` is -1, "not given" becomes RAW.
  DType TypeAttr(const char* name, int fallback = DType::FP32);
  int BlockAttr(const char* name);
  // What the program declares for an output, without elements.
  Variable Declared(Output output) const;
  std::shared_ptr<std::atomic<uint64_t>> Draws() const;

 private:
  paddle::framework::Attribute Bind(const char* name, const paddle::framework::Attribute& fallback, Presence presence);

  Binder* binder_;
  const OpInfo* info_;
  std::string origin_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
  uint8_t traits_ = 0;
};

}  // namespace oarlock
