#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/op_kinds.h"
#include "paddle/program/summation.h"

namespace oarlock {
namespace {

std::vector<Node*> SummedMultiplication(const Node& node, const SoleMakers& makers) {
  const auto* sum = OpAs<Summation>(&node);
  if (sum == nullptr || !sum->Sums() || node.inputs.size() != 1) return {};
  Node* maker = makers.Find<Elementwise>(node.inputs[0]);
  if (!Computes(maker, Term::Input(0) * Term::Input(1)) || maker->inputs.size() != 2) return {};
  return OpAs<Elementwise>(maker)->MayRepeat(1) ? std::vector{maker} : std::vector<Node*>();
}

}  // namespace

void FindWeightedSums(Graph& graph) {
  JoinMakersWithReaders(graph, graph.CountUses(kShapesToo), Node::kWeightedSum, SummedMultiplication);
}

}  // namespace oarlock
