// Eager mode. Every call runs a small prepared program, and its gradient is the program that autodiff derives from
// that one, so ops, shape functions and gradient makers are those of graphs. One thread at a time may use these.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "paddle/program/descs.h"
#include "paddle/runtime/recycling.h"
#include "paddle/runtime/session.h"

namespace oarlock {

struct TapeNode;
struct EagerValue;
using Eager = std::shared_ptr<EagerValue>;
using Eagers = RecycledVector<Eager>;

// One output of a recorded call, or a leaf.
struct Edge {
  std::shared_ptr<TapeNode> node;
  int index = 0;
};

// Its elements never change while anything else refers to them: an in-place op gives it new ones. So what the tape has
// saved cannot go stale.
struct EagerValue {
  EagerValue() {}  // NOLINT(modernize-use-equals-default): that would first fill it with zeros.
  ~EagerValue();
  EagerValue(const EagerValue&) = delete;
  EagerValue& operator=(const EagerValue&) = delete;

  Variable value;
  Edge origin;
  Eager gradient;
  bool gradient_is_zero = false;  // While there is none: it was cleared, and its zeros are made only if they are read.
  bool stop_gradient = true;
  bool persistable = false;
};

// Whether this thread's calls are recorded.
bool& GradientsEnabled();

// Where a call runs if none of its inputs is on a GPU. Setting it throws if the place cannot be used.
Place EagerPlace();
void SetEagerPlace(const Place& place);

// Hands the buffers that this thread keeps for later calls back to the system.
void FreeIdleEagerMemory();

// A program as a function from some of its variables to others.
class EagerFunction {
 public:
  using Execute = void (*)(Session&);
  enum Kind : uint8_t {
    kOneOp,     // Its variables are not declared: each call's types and ranks count.
    kDeclared,  // Any block 0, with loops and branches.
    kPullback,  // A backward program, which gives the same results if it is run again.
  };

  EagerFunction(std::unique_ptr<ProgramDesc> program, std::vector<std::string> inputs, std::vector<std::string> outputs,
                Kind kind, Execute execute = nullptr);
  ~EagerFunction();

  // No gradient passes through these variables, outputs included. Call it before the first Call.
  void StopGradients(std::set<std::string> names) { stopped_ = std::move(names); }

  // Records the call if an input needs a gradient.
  Eagers Call(std::span<const Eager> inputs);

  struct Derivation;

 private:
  class Runner;

  const std::shared_ptr<Derivation>& DerivationFor(std::span<const Eager> inputs);

  std::shared_ptr<const ProgramDesc> program_;
  std::vector<std::string> inputs_, outputs_;
  std::set<std::string> stopped_;
  Kind kind_;
  Execute execute_;
  std::unique_ptr<Runner> plain_;
  std::vector<std::pair<std::vector<uint64_t>, std::shared_ptr<Derivation>>> derivations_;
  bool needs_sizes_ = false;  // Its op cannot be declared with unknown sizes.
};

// A function of one op. Each slot has a number of variables; the function's inputs and outputs are those, in order.
using SlotCounts = std::vector<std::pair<std::string, int>>;
std::shared_ptr<EagerFunction> FunctionOfOp(const std::string& type, const SlotCounts& inputs,
                                            const SlotCounts& outputs, const std::map<std::string, Attribute>& attrs);

Eager ZerosLike(const Eager& value);

}  // namespace oarlock
