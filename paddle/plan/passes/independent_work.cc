#include <unordered_set>

#include "paddle/plan/passes/passes.h"

namespace oarlock {
namespace {

// Moving work further up than this would keep too many results alive at once.
constexpr size_t kLookAhead = 16;

// Ops of one type tend to cost about the same, and so to share threads evenly. Null if the node is not heavy.
const OpInfo* HeavyType(const Node& node) {
  if (node.kind == Node::kProductSum) return HeavyType(node.body[0]);
  return node.kind == Node::kOp && node.op->Has(kHeavy) ? &node.op->info() : nullptr;
}

void Group(std::vector<Node>& nodes) {
  std::vector<Node> grouped;
  grouped.reserve(nodes.size());
  std::vector<bool> moved(nodes.size());
  for (size_t first = 0; first < nodes.size(); ++first) {
    if (moved[first]) continue;
    if (nodes[first].kind == Node::kControlFlow) Group(nodes[first].body);
    const OpInfo* type = HeavyType(nodes[first]);
    if (type == nullptr) {
      grouped.push_back(std::move(nodes[first]));
      continue;
    }
    Node group{.kind = Node::kSideBySide};
    std::unordered_set<ValueId> unavailable;
    for (size_t i = first; i < std::min(nodes.size(), first + kLookAhead); ++i) {
      if (moved[i]) continue;
      bool joins = HeavyType(nodes[i]) == type;
      if (joins) ForEachUse(nodes[i], [&](ValueId value) { joins &= !unavailable.contains(value); });
      ForEachResult(nodes[i], [&](ValueId value) { unavailable.insert(value); });
      if (joins) group.body.push_back(std::move(nodes[i]));
      moved[i] = joins;
    }
    grouped.push_back(std::move(group.body.size() > 1 ? group : group.body[0]));
  }
  nodes = std::move(grouped);
}

}  // namespace

void GroupIndependentWork(Graph& graph) { Group(graph.nodes); }

}  // namespace oarlock
