#include <algorithm>
#include <unordered_map>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/program/op_kinds.h"
#include "paddle/program/rearrangements.h"

namespace oarlock {
namespace {

void Narrow(std::vector<Node>& nodes, const std::vector<int>& uses) {
  std::unordered_map<ValueId, Node*> products;  // That have one use.
  for (Node& node : nodes) {
    if (node.kind == Node::kControlFlow) Narrow(node.body, uses);
    if (dynamic_cast<const Product*>(node.op.get()) != nullptr && uses[node.outputs[0]] == 1) {
      products[node.outputs[0]] = &node;
    }
    const auto* cut = dynamic_cast<const Cut*>(node.op.get());
    if (cut == nullptr || std::ranges::all_of(node.outputs, [&](ValueId part) { return uses[part] > 0; })) continue;
    const auto product = products.find(node.inputs[cut->Whole().first]);
    if (product == products.end()) continue;
    Node joined{.kind = Node::kPartialProduct};
    joined.body.push_back(std::exchange(*product->second, {}));
    joined.body.push_back(std::move(node));
    node = std::move(joined);
  }
  std::erase_if(nodes, [](const Node& node) { return node.kind == Node::kOp && !node.op; });
}

}  // namespace

void NarrowProducts(Graph& graph) { Narrow(graph.nodes, graph.CountUses(kShapesToo)); }

}  // namespace oarlock
