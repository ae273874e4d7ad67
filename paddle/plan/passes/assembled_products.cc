#include <algorithm>
#include <unordered_map>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/program/op_kinds.h"
#include "paddle/program/rearrangements.h"

namespace oarlock {
namespace {

template <typename Kind>
bool Is(const Node& node) {
  return dynamic_cast<const Kind*>(node.op.get()) != nullptr;
}

void Assemble(std::vector<Node>& nodes, const std::vector<int>& uses) {
  std::unordered_map<ValueId, Node*> makers;  // Of the values that have one use.
  for (Node& node : nodes) {
    if (node.kind == Node::kControlFlow) Assemble(node.body, uses);
    if ((Is<Junction>(node) || Is<Repetition>(node)) && uses[node.outputs[0]] == 1) makers[node.outputs[0]] = &node;
    const Node& product = node.kind == Node::kProductSum ? node.body[0] : node;
    if (!Is<Product>(product) || !makers.contains(product.inputs[0])) continue;
    Node& left = *makers[product.inputs[0]];
    Node joined{.kind = Node::kAssembledProduct};
    if (Is<Junction>(left)) {
      const auto repeated = std::ranges::find_if(
          left.inputs, [&](ValueId part) { return makers.contains(part) && Is<Repetition>(*makers[part]); });
      if (repeated != left.inputs.end()) joined.body.push_back(std::exchange(*makers[*repeated], {}));
    }
    joined.body.push_back(std::exchange(left, {}));
    joined.body.push_back(std::move(node));
    node = std::move(joined);
  }
  std::erase_if(nodes, [](const Node& node) { return node.kind == Node::kOp && !node.op; });
}

}  // namespace

void MultiplyBeforeAssembling(Graph& graph) { Assemble(graph.nodes, graph.CountUses(kShapesToo)); }

}  // namespace oarlock
