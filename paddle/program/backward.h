#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "paddle/program/context.h"

namespace oarlock {

// A value that a gradient maker can hand to further ops. The default one is no value, and leaves a slot empty.
struct Ref {
  explicit operator bool() const { return id >= 0; }
  int id = -1;
};
using Refs = std::vector<Ref>;

// What Op::Gradient sees of one op: its operands, its outputs' gradients, and a way to emit ops. A program's backward
// pass implements it by appending ops.
class Backward {
 public:
  struct Argument {
    Argument(std::string name, Ref ref) : slot(std::move(name)), refs(ref ? 1 : 0, ref) {}
    Argument(std::string name, Refs list) : slot(std::move(name)), refs(std::move(list)) {}
    std::string slot;
    Refs refs;
  };
  using Arguments = std::vector<Argument>;
  using Attrs = std::map<std::string, paddle::framework::Attribute>;
  using Results = std::vector<std::pair<std::string, int>>;  // Output slots, and how many values each gets.

  virtual ~Backward() = default;

  virtual const Op& op() const = 0;
  // All the op's attributes, for an op that takes the same ones.
  virtual Attrs attrs() const = 0;
  // The operands as Infer sees them while a program is being built.
  virtual const Context& shapes() const = 0;
  virtual const Variable& Declared(Ref ref) const = 0;

  // The forward values. Only those that reach an emitted op are kept for the backward pass.
  virtual Ref operator[](Input input) = 0;
  virtual Ref operator[](Output output) = 0;
  Refs All(Input input);

  // Whether any gradient reaches the output. A maker runs only if one reaches some output.
  virtual bool Has(Output output) const = 0;
  // The output's gradient: a dense tensor, of zeros if none reaches it. An array's may lack entries, or be nothing.
  virtual Ref Grad(Output output) = 0;
  virtual bool Wants(Input input) const = 0;
  // Adds to the input's gradient, if it is wanted.
  virtual void Set(Input input, Ref gradient) = 0;
  // Takes away the gradient that the input has so far, so that an array's can be updated at the cost of one entry.
  virtual Ref Take(Input input) = 0;

  // Emits an op, and returns its results in order.
  virtual Refs Emit(const std::string& type, const Arguments& arguments, const Attrs& attrs,
                    const Results& results) = 0;
  Ref Call(const std::string& type, const Arguments& arguments, const Attrs& attrs = {}, const char* result = "Out") {
    return Emit(type, arguments, attrs, {{result, 1}})[0];
  }

  // Emits the op <type>_grad with this op's attributes. Each of its slots is filled by name: "X" or "Out" with the
  // forward value, the input "Out@GRAD" with that gradient. Its outputs "X@GRAD" become the inputs' gradients.
  void Delegate();

  // Term::Input(i) stands for operands[i], which repeats as by an elementwise op whose `axis` is axes[i], or else 0.
  Ref Formula(const Term& formula, const Refs& operands, const std::vector<int>& axes = {});
  // Sums a gradient over the axes along which `like` was repeated.
  Ref SumTo(Ref gradient, Ref like, int axis = -1);
  // The same elements with the shape and LoD of `like`.
  Ref ReshapeLike(Ref value, Ref like) { return Call("reshape_like", {{"X", value}, {"Like", like}}); }
  Ref Cast(Ref value, DType type) {
    return TypeOf(Declared(value)) == type ? value : Call("cast", {{"X", value}}, {{"out_dtype", int{type}}});
  }
  Ref Zeros(Ref like) { return Call("fill_zeros_like", {{"X", like}}); }
};

}  // namespace oarlock
