#include <algorithm>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/op_kinds.h"
#include "paddle/program/rearrangements.h"

namespace oarlock {

void NarrowProducts(Graph& graph) {
  const std::vector<int> uses = graph.CountUses(kShapesToo);
  JoinMakersWithReaders(graph, uses, Node::kPartialProduct, [&](const Node& node, const SoleMakers& makers) {
    const auto* cut = OpAs<Cut>(&node);
    const bool wasteful =
        cut != nullptr && std::ranges::any_of(node.outputs, [&](ValueId part) { return uses[part] == 0; });
    Node* product = wasteful ? makers.Find<Product>(node.inputs[cut->Whole().first]) : nullptr;
    return product != nullptr ? std::vector{product} : std::vector<Node*>();
  });
}

}  // namespace oarlock
