#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

std::vector<Node*> AddedProduct(const Node& node, SoleMakers& makers) {
  static const Term kAddition = Term::Input(0) + Term::Input(1);
  if (!Computes(&node, kAddition)) {
    // The product cannot move past a reader of its shape.
    ForEachUse(node, [&](ValueId value) { makers.Forget(value); });
    return {};
  }
  for (const int input : {1, 0}) {
    if (Node* product = makers.Find<Product>(node.inputs[input])) return {product};
  }
  return {};
}

}  // namespace

void FoldSumsIntoProducts(Graph& graph) {
  JoinMakersWithReaders(graph, graph.CountUses(), Node::kProductSum, AddedProduct);
}

}  // namespace oarlock
