#include <algorithm>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"

namespace oarlock {
namespace {

// The loop's test of whether it has a first turn, with no body yet. It has no op unless the turns change what is
// tested: a branch has nothing to gain.
Node FirstTest(const Node& loop) {
  Node test{.kind = Node::kHoisted, .desc = loop.desc, .inputs = loop.inputs};
  for (const Carried& carried : loop.carried) std::ranges::replace(test.inputs, carried.current, carried.initial);
  if (test.inputs != loop.inputs && std::ranges::count(test.inputs, kNoValue) == 0) test.op = loop.op;
  return test;
}

std::vector<Node*> Invariants(Node& loop) {
  std::unordered_set<ValueId> varying;
  for (const Carried& carried : loop.carried) varying.insert(carried.current);
  const std::unordered_set<ValueId> nexts = NextsOf(loop);
  std::vector<Node*> invariants;
  for (Node& node : loop.body) {
    // An inner loop might never end, where an earlier op would have failed.
    bool stays = node.kind == Node::kControlFlow || !IsPure(node);
    if (!stays) ForEachUse(node, [&](ValueId value) { stays |= varying.contains(value); });
    ForEachResult(node, [&](ValueId value) { stays |= nexts.contains(value); });
    stays ? ForEachResult(node, [&](ValueId value) { varying.insert(value); }) : invariants.push_back(&node);
  }
  return invariants;
}

void Hoist(std::vector<Node>& nodes) {
  if (std::ranges::none_of(nodes, HasBlock)) return;
  std::vector<Node> rewritten;
  rewritten.reserve(nodes.size());
  for (Node& node : nodes) {
    Hoist(node.body);
    if (Node hoisted = FirstTest(node); hoisted.op) {
      const std::vector<Node*> invariants = Invariants(node);
      if (!std::ranges::all_of(invariants, [](const Node* each) { return each->op->Has(kView); })) {
        for (Node* invariant : invariants) hoisted.body.push_back(std::exchange(*invariant, {}));
        EraseTaken(node.body);
        rewritten.push_back(std::move(hoisted));
      }
    }
    rewritten.push_back(std::move(node));
  }
  nodes = std::move(rewritten);
}

}  // namespace

void HoistInvariants(Graph& graph) { Hoist(graph.nodes); }

}  // namespace oarlock
