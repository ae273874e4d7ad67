#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/op_kinds.h"
#include "paddle/program/rearrangements.h"

namespace oarlock {
namespace {

std::vector<Node*> Assembly(const Node& node, const SoleMakers& makers) {
  const Node& product = node.kind == Node::kProductSum ? node.body[0] : node;
  if (OpAs<Product>(&product) == nullptr) return {};
  if (Node* repetition = makers.Find<Repetition>(product.inputs[0])) return {repetition};
  Node* junction = makers.Find<Junction>(product.inputs[0]);
  if (junction == nullptr) return {};
  for (const ValueId part : junction->inputs) {
    if (Node* repetition = makers.Find<Repetition>(part)) return {repetition, junction};
  }
  return {junction};
}

}  // namespace

void MultiplyBeforeAssembling(Graph& graph) {
  JoinMakersWithReaders(graph, graph.CountUses(kShapesToo), Node::kAssembledProduct, Assembly);
}

}  // namespace oarlock
