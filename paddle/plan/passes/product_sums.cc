#include <unordered_map>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

bool IsAddition(const Node& node) {
  const auto* elementwise = dynamic_cast<const Elementwise*>(node.op.get());
  return elementwise != nullptr && elementwise->expression().IsAddition();
}

void Fold(std::vector<Node>& nodes, const std::vector<int>& uses) {
  std::unordered_map<ValueId, Node*> products;  // That have one use.
  for (Node& node : nodes) {
    if (node.kind == Node::kControlFlow) Fold(node.body, uses);
    if (dynamic_cast<const Product*>(node.op.get()) != nullptr && uses[node.outputs[0]] == 1) {
      products[node.outputs[0]] = &node;
    }
    if (!IsAddition(node)) {
      // The product cannot move past a reader of its shape.
      ForEachUse(node, [&](ValueId value) { products.erase(value); });
      continue;
    }
    auto product = products.find(node.inputs[1]);
    if (product == products.end()) product = products.find(node.inputs[0]);
    if (product == products.end()) continue;
    Node joined{.kind = Node::kProductSum};
    joined.body.push_back(std::exchange(*product->second, {}));
    joined.body.push_back(std::move(node));
    node = std::move(joined);
  }
  std::erase_if(nodes, [](const Node& node) { return node.kind == Node::kOp && !node.op; });
}

}  // namespace

void FoldSumsIntoProducts(Graph& graph) { Fold(graph.nodes, graph.CountUses()); }

}  // namespace oarlock
