#include <algorithm>
#include <unordered_set>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

constexpr size_t kLookAhead = 64;

template <typename Test>
bool AnyOp(const Node& node, const Test& test) {
  return (node.op && test(*node.op)) || std::ranges::any_of(node.body, [&](const Node& n) { return AnyOp(n, test); });
}

bool OrderMatters(const Op& op) { return op.Has(kStateful) || op.Has(kRandom); }
bool IsProduct(const Op& op) { return dynamic_cast<const Product*>(&op) != nullptr; }

// A loop's cost is judged by its products, so it must have no other heavy work.
bool Suits(const Node& node) {
  if (node.kind != Node::kControlFlow || !AnyOp(node, IsProduct)) return false;
  return !AnyOp(node, [&](const Op& op) {
    const bool nested = &op != node.op.get() && dynamic_cast<const ControlFlow*>(&op) != nullptr;
    return nested || OrderMatters(op) || (op.Has(kHeavy) && !IsProduct(op));
  });
}

// Gathers the loops that can join the one at `first`. What they need goes before them, and what needs them after.
void Gather(std::vector<Node>& nodes, size_t first) {
  std::unordered_set<ValueId> unavailable;
  std::vector<size_t> before, loops, after;
  for (size_t i = first; i < std::min(nodes.size(), first + kLookAhead) && !AnyOp(nodes[i], OrderMatters); ++i) {
    bool waits = false;
    ForEachUse(nodes[i], [&](ValueId value) { waits |= unavailable.contains(value); });
    std::vector<size_t>& place = waits ? after : Suits(nodes[i]) ? loops : before;
    place.push_back(i);
    if (&place != &before) ForEachResult(nodes[i], [&](ValueId value) { unavailable.insert(value); });
  }
  if (loops.size() < 2) return;
  std::vector<Node> order;
  const auto take = [&](const std::vector<size_t>& places, std::vector<Node>& into) {
    for (const size_t i : places) {
      if (i <= loops.back()) into.push_back(std::move(nodes[i]));
    }
  };
  take(before, order);
  take(loops, order.emplace_back(Node{.kind = Node::kLoopsSideBySide}).body);
  take(after, order);
  order.resize(loops.back() + 1 - first);
  std::ranges::move(order, nodes.begin() + static_cast<int64_t>(first));
}

void Group(std::vector<Node>& nodes) {
  for (Node& node : nodes) {
    if (node.kind == Node::kControlFlow) Group(node.body);
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (Suits(nodes[i])) Gather(nodes, i);
  }
  EraseTaken(nodes);
}

}  // namespace

void GroupIndependentLoops(Graph& graph) { Group(graph.nodes); }

}  // namespace oarlock
