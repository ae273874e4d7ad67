#include <unordered_set>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"

namespace oarlock {
namespace {

// Moves the body's small constants to `outside`.
void Hoist(const Graph& graph, Node& loop, std::vector<Node>& outside) {
  constexpr int64_t kLargest = 1024;  // A branch that does not run should not cost a large fill.
  const std::unordered_set<ValueId> nexts = NextsOf(loop);
  std::vector<Node> body;
  for (Node& node : loop.body) {
    if (node.kind == Node::kControlFlow) Hoist(graph, node, outside);
    bool constant = node.kind == Node::kOp && node.inputs.empty() && node.outputs.size() == 1 && IsPure(node) &&
                    !nexts.contains(node.outputs[0]);
    if (constant) {
      const VarDesc* var = graph.values[node.outputs[0]].var;
      const int64_t count = var != nullptr ? Extent(paddle::framework::make_ddim(var->GetShape())) : kUnknown;
      constant = count >= 0 && count <= kLargest;
    }
    (constant ? outside : body).push_back(std::move(node));
  }
  loop.body = std::move(body);
}

}  // namespace

void HoistConstants(Graph& graph) {
  std::vector<Node> nodes;
  nodes.reserve(graph.nodes.size());
  for (Node& node : graph.nodes) {
    if (node.kind == Node::kControlFlow) Hoist(graph, node, nodes);
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace oarlock
