#include <algorithm>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"

namespace oarlock {
namespace {

// The nodes that read nothing but fixed weights and each other's results.
std::vector<Node*> ConstantNodes(Graph& graph) {
  std::vector<bool> constants(graph.values.size());
  for (const ValueId value : FixedWeights(graph)) constants[value] = true;
  const std::vector<bool> stored = StoredValues(graph);
  std::vector<Node*> nodes;
  for (Node& node : graph.nodes) {
    bool constant = !HasBlock(node) && IsPure(node);
    // The members of a joined node read each other's results.
    ForEachResult(node, [&](ValueId value) { constants[value] = true, constant &= !stored[value]; });
    ForEachUse(node, [&](ValueId value) { constant &= constants[value]; });
    ForEachResult(node, [&](ValueId value) { constants[value] = constant; });
    if (constant) nodes.push_back(&node);
  }
  return nodes;
}

// Handing out a kept result takes as long as a view, a fill or a few numbers do.
bool IsWorthKeeping(const Graph& graph, const Node& node) {
  if (node.op && (node.op->Has(kView) || node.inputs.empty())) return false;
  bool large = false;
  const auto weigh = [&](ValueId value) {
    const int64_t count = Extent(paddle::framework::make_ddim(DeclaredShape(graph, value)));
    large |= count < 0 || count > 8;
  };
  ForEachUse(node, weigh, kElementsOnly);
  ForEachResult(node, weigh);
  return large;
}

}  // namespace

void FoldConstants(Graph& graph) {
  const std::vector<Node*> constants = ConstantNodes(graph);
  std::unordered_set<ValueId> needed;
  Node folded{.kind = Node::kFolded};
  for (size_t i = constants.size(); i-- > 0;) {
    bool joins = IsWorthKeeping(graph, *constants[i]);
    ForEachResult(*constants[i], [&](ValueId value) { joins |= needed.contains(value); });
    if (!joins) continue;
    ForEachUse(*constants[i], [&](ValueId value) { needed.insert(value); });
    folded.body.push_back(std::exchange(*constants[i], {}));
  }
  if (folded.body.empty()) return;
  std::ranges::reverse(folded.body);
  EraseTaken(graph.nodes);
  graph.nodes.insert(graph.nodes.begin(), std::move(folded));
}

}  // namespace oarlock
