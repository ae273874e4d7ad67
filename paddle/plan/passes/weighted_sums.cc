#include <unordered_map>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/program/op_kinds.h"
#include "paddle/program/summation.h"

namespace oarlock {
namespace {

bool IsMultiplication(const Node& node) {
  const auto* elementwise = dynamic_cast<const Elementwise*>(node.op.get());
  if (elementwise == nullptr || node.inputs.size() != 2 || !elementwise->MayRepeat(1)) return false;
  const Term& formula = elementwise->expression().formulas()[0];
  const auto is_input = [&](int i) {
    return formula.operands()[i].code() == Code::kInput && formula.operands()[i].input() == i;
  };
  return formula.code() == Code::kMultiply && is_input(0) && is_input(1);
}

void Weigh(std::vector<Node>& nodes, const std::vector<int>& uses) {
  std::unordered_map<ValueId, Node*> multiplications;  // That have one use.
  for (Node& node : nodes) {
    if (node.kind == Node::kControlFlow) Weigh(node.body, uses);
    if (IsMultiplication(node) && uses[node.outputs[0]] == 1) multiplications[node.outputs[0]] = &node;
    const auto* sum = dynamic_cast<const Summation*>(node.op.get());
    if (sum == nullptr || !sum->Sums() || node.inputs.size() != 1 || !multiplications.contains(node.inputs[0]))
      continue;
    Node joined{.kind = Node::kWeightedSum};
    joined.body.push_back(std::exchange(*multiplications[node.inputs[0]], {}));
    joined.body.push_back(std::move(node));
    node = std::move(joined);
  }
  std::erase_if(nodes, [](const Node& node) { return node.kind == Node::kOp && !node.op; });
}

}  // namespace

void FindWeightedSums(Graph& graph) { Weigh(graph.nodes, graph.CountUses(kShapesToo)); }

}  // namespace oarlock
