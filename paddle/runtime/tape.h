// The record of eager calls, and the walk back through it.
#pragma once

#include "paddle/runtime/eager.h"

namespace oarlock {

// It may return another gradient, or null.
using GradientHook = std::function<Eager(const Eager&)>;

// The inputs' gradients from the outputs', as a user wrote it. Any may be null.
using CustomBackward = std::function<Eagers(const Eagers&)>;

struct TapeNode {
  // What happens to one output's gradient.
  struct Listener {
    int index;
    std::weak_ptr<EagerValue> keeper;
    std::shared_ptr<GradientHook> hook;
  };

  TapeNode();
  ~TapeNode();
  TapeNode(const TapeNode&) = delete;
  TapeNode& operator=(const TapeNode&) = delete;

  // The inputs' gradients, from the outputs'. Any may be null.
  Eagers Backward(const std::shared_ptr<TapeNode>& self, const Eagers& gradients, bool record) const;

  const uint64_t order = NextUniqueId();
  std::shared_ptr<EagerFunction::Derivation> derivation;
  CustomBackward custom;        // In place of a derivation.
  RecycledVector<Edge> inputs;  // None for a leaf.
  Eagers saved;
  DType factor_type = DType::FP32;  // Of the call, and so of its gradient.
  bool freed = false;
  std::vector<Listener> listeners;
};

// The value's place on the tape. One that has none becomes a leaf, which keeps its gradient.
const Edge& EdgeOf(const Eager& value);
bool IsLeaf(const EagerValue& value);
void KeepGradient(const Eager& value);
// A sparse embedding's gradient stays selected rows on its way to a leaf, and from there to an optimiser.
inline bool IsSparse(const Eager& gradient) { return gradient && gradient->value.IsType<SelectedRows>(); }
// Null if it has none, or has been cleared without `to_zero`.
const Eager& GradientOf(const Eager& value, bool may_be_sparse = false);
void ClearGradient(EagerValue& value, bool to_zero);
// Records that `outputs` came from `inputs`, in a way that `backward` differentiates.
void RecordCustom(const Eagers& inputs, const Eagers& outputs, CustomBackward backward);
// The hook runs until it is emptied.
std::shared_ptr<GradientHook> AddHook(const Eager& value, GradientHook hook);

struct BackwardOptions {
  bool retain_graph = false;
  bool create_graph = false;  // The gradients can be differentiated in turn.
  bool leaves_early = false;  // A leaf gets its gradient as soon as that is whole, and not at the end.
};

// A null seed stands for ones. Adds to the gradient of each leaf, and of each value that keeps one.
void Backward(const Eagers& roots, const Eagers& seeds, const BackwardOptions& options);
// Returns those values' gradients instead, null where there is none. None passes through `stopped`.
Eagers Gradients(const Eagers& roots, const Eagers& seeds, const Eagers& sources, const Eagers& stopped,
                 const BackwardOptions& options);

}  // namespace oarlock
