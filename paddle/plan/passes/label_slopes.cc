#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/op_kinds.h"
#include "paddle/program/summation.h"
#include "paddle/program/weighted_labels.h"

namespace oarlock {
namespace {

// The makers of `r` and of the sum in (r - sum(y r)) y, where `r` is zero but at the labels.
std::vector<Node*> SlopeMakers(const Node& node, const SoleMakers& makers) {
  static const Term kSlope = (Term::Input(0) - Term::Input(2)) * Term::Input(1);
  if (node.inputs.size() != 3 || !Computes(&node, kSlope)) return {};
  Node* residual = makers.Find<WeightedLabels>(node.inputs[0]);
  Node* sum = makers.Find<Summation>(node.inputs[2]);
  if (residual == nullptr || !OpAs<WeightedLabels>(residual)->IsOneHot()) return {};
  if (sum == nullptr || !OpAs<Summation>(sum)->Sums() || sum->inputs.size() != 1) return {};
  Node* terms = makers.Find<Elementwise>(sum->inputs[0]);
  if (!Computes(terms, Term::Input(1) * Term::Input(0))) return {};
  if (terms->inputs != std::vector{node.inputs[0], node.inputs[1]}) return {};
  return {residual, terms, sum};
}

// The pattern itself reads a residual twice.
void DiscountResiduals(const std::vector<Node>& nodes, std::vector<int>& uses) {
  for (const Node& node : nodes) {
    if (OpAs<WeightedLabels>(&node) != nullptr) --uses[node.outputs[0]];
    DiscountResiduals(node.body, uses);
  }
}

}  // namespace

void FuseLabelSlopes(Graph& graph) {
  std::vector<int> uses = graph.CountUses(kShapesToo);
  DiscountResiduals(graph.nodes, uses);
  JoinMakersWithReaders(graph, uses, Node::kLabelSlope, SlopeMakers);
}

}  // namespace oarlock
