#include "paddle/plan/passes/rewriting.h"

#include <algorithm>
#include <utility>

#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

bool Same(const Term& a, const Term& b) {
  return a.code() == b.code() && a.input() == b.input() && a.constant() == b.constant() &&
         std::ranges::equal(a.operands(), b.operands(), Same);
}

void JoinIn(std::vector<Node>& block, const std::vector<int>& uses, Node::Kind kind, const ChooseMakers& choose,
            SoleMakers& makers) {
  for (Node& node : block) {
    if (HasBlock(node)) JoinIn(node.body, uses, kind, choose, makers);
    makers.Enter(block);
    const std::vector<Node*> chosen = choose(node, makers);
    if (chosen.empty()) {
      if (!node.outputs.empty() && uses[node.outputs[0]] == 1) makers.Add(node, block);
      continue;
    }
    Node joined{.kind = kind};
    for (Node* maker : chosen) joined.body.push_back(std::exchange(*maker, {}));
    joined.body.push_back(std::move(node));
    node = std::move(joined);
  }
  EraseTaken(block);
}

}  // namespace

bool Computes(const Node* node, const Term& formula) {
  const auto* elementwise = OpAs<Elementwise>(node);
  return elementwise != nullptr && Same(elementwise->expression().formulas()[0], formula);
}

bool IsPure(const Node& node) {
  return !(node.op && (node.op->Has(kRandom) || node.op->Has(kStateful))) && std::ranges::all_of(node.body, IsPure);
}

std::unordered_set<ValueId> NextsOf(const Node& loop) {
  std::unordered_set<ValueId> nexts;
  for (const Carried& carried : loop.carried) nexts.insert(carried.next);
  return nexts;
}

std::vector<bool> StoredValues(const Graph& graph) {
  std::vector<bool> stored(graph.values.size());
  for (const ValueId value : graph.to_scope) stored[value] = true;
  return stored;
}

std::unordered_set<ValueId> FixedWeights(const Graph& graph) {
  std::vector<const VarDesc*> written;
  written.reserve(graph.to_scope.size());
  for (const ValueId value : graph.to_scope) written.push_back(graph.values[value].var);
  std::ranges::sort(written);
  std::unordered_set<ValueId> weights;
  for (const ValueId value : graph.from_scope) {
    const Value& each = graph.values[value];
    if (each.persistable && !std::ranges::binary_search(written, each.var)) weights.insert(value);
  }
  return weights;
}

std::vector<int64_t> DeclaredShape(const Graph& graph, ValueId value) {
  const VarDesc* var = graph.values[value].var;
  return var != nullptr && var->GetType() == DType::LOD_TENSOR ? var->GetShape() : std::vector<int64_t>();
}

bool HaveOneRealType(const Graph& graph, ValueId a, ValueId b) {
  const VarDesc* x = graph.values[a].var;
  const VarDesc* y = graph.values[b].var;
  if (x == nullptr || y == nullptr || x->GetType() != DType::LOD_TENSOR || y->GetType() != DType::LOD_TENSOR)
    return false;
  return Contains(kReals, x->GetDataType()) && x->GetDataType() == y->GetDataType();
}

ValueId AddPrivateValue(Graph& graph) {
  graph.values.emplace_back();
  return static_cast<ValueId>(graph.values.size() - 1);
}

void EraseTaken(std::vector<Node>& nodes) {
  std::erase_if(nodes, [](const Node& node) { return node.kind == Node::kOp && !node.op; });
}

void JoinMakersWithReaders(Graph& graph, const std::vector<int>& uses, Node::Kind kind, const ChooseMakers& choose) {
  SoleMakers makers(graph.values.size());
  JoinIn(graph.nodes, uses, kind, choose, makers);
}

}  // namespace oarlock
