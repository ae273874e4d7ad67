#include "paddle/program/row_gradients.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "paddle/plan/passes/passes.h"

namespace oarlock {
namespace {

// A small table is cheaper to fill than its rows are to sort.
bool IsLargeTensor(const VarDesc* var) {
  constexpr int64_t kLeast = 1 << 16;
  return var != nullptr && var->GetType() == DType::LOD_TENSOR &&
         Extent(paddle::framework::make_ddim(var->GetShape())) >= kLeast;
}

void UseRowForm(Node& node) { node.op = dynamic_cast<const HasRowForm&>(*node.op).RowForm(*node.desc); }

}  // namespace

void KeepGradientsAsRows(Graph& graph) {
  const std::vector<int> uses = graph.CountUses(kShapesToo);
  std::unordered_set<ValueId> welcome;  // Values whose only reader takes rows.
  for (const Node& node : graph.nodes) {
    const auto* reader = dynamic_cast<const ReadsRows*>(node.op.get());
    const Input input = reader != nullptr ? reader->RowsOrTensor() : Input();
    if (input && uses[node.inputs[input.first]] == 1) welcome.insert(node.inputs[input.first]);
  }

  std::unordered_map<ValueId, Node*> sources;  // That have one use.
  const auto is_tensor = [&](ValueId value) { return !sources.contains(value); };
  for (Node& node : graph.nodes) {
    if (dynamic_cast<const FillsRows*>(node.op.get()) != nullptr) {
      const ValueId result = node.outputs[0];
      if (uses[result] != 1 || !IsLargeTensor(graph.values[result].var)) continue;
      welcome.contains(result) ? UseRowForm(node) : void(sources[result] = &node);
    } else if (dynamic_cast<const AddsTerms*>(node.op.get()) != nullptr &&
               !std::ranges::all_of(node.inputs, is_tensor)) {
      // Tensors go first, so that rows are added to one of them in place. One stays if the reader needs a tensor.
      auto term = std::stable_partition(node.inputs.begin(), node.inputs.end(), is_tensor);
      if (term == node.inputs.begin() && !welcome.contains(node.outputs[0])) ++term;
      for (; term != node.inputs.end(); ++term) UseRowForm(*sources.at(*term));
      UseRowForm(node);
    }
  }
}

}  // namespace oarlock
