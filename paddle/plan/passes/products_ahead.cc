#include <unordered_map>
#include <utility>

#include "paddle/plan/loops/product_ahead_step.h"
#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/op_kinds.h"
#include "paddle/program/rearrangements.h"

namespace oarlock {
namespace {

class Finder {
 public:
  Finder(Graph& graph, Node& loop) : graph_(graph) {
    for (const Carried& carried : loop.carried) varying_.insert(carried.current);
    for (Node& node : loop.body) {
      LookAhead(node);
      ForEachResult(node, [&](ValueId value) { varying_.insert(value); });
      if (node.kind != Node::kOp || !node.op->Has(kView) || node.inputs.empty() || node.outputs.empty()) continue;
      if (const ValueId array = ArrayBehind(node.inputs[0]); array != kNoValue) arrays_[node.outputs[0]] = array;
    }
  }

 private:
  // The array from outside the loop that the value is, or that views lead back to. The step checks the elements.
  ValueId ArrayBehind(ValueId value) const {
    if (const auto found = arrays_.find(value); found != arrays_.end()) return found->second;
    const VarDesc* var = value != kNoValue && !varying_.contains(value) ? graph_.values[value].var : nullptr;
    return var != nullptr && var->GetType() == DType::LOD_TENSOR_ARRAY ? value : kNoValue;
  }

  // Whether the weight and the bias stay the same, and the shapes may be such that the weight is what takes the time.
  bool Suits(const Node& node) const {
    const Node& product = node.kind == Node::kProductSum ? node.body[0] : node;
    if (OpAs<Product>(&product) == nullptr || varying_.contains(product.inputs[1])) return false;
    for (size_t i = 0; node.kind == Node::kProductSum && i < 2; ++i) {
      if (varying_.contains(node.body[1].inputs[i])) return false;
    }
    const std::vector<int64_t> left = DeclaredShape(graph_, product.inputs[0]);
    const int64_t weights = Extent(paddle::framework::make_ddim(DeclaredShape(graph_, product.inputs[1])));
    return !left.empty() && left[0] <= ProductAheadStep::kMostRows && weights >= ProductAheadStep::kLeastWeights;
  }

  void LookAhead(Node& node) {
    const bool joined = node.kind == Node::kAssembledProduct && OpAs<Junction>(&node.body.front()) != nullptr;
    const Node& product = joined ? node.body.back() : node;
    if (!Suits(product)) return;
    const Node& first = node.body.empty() ? node : node.body.front();
    for (const ValueId part : std::span(first.inputs).first(joined ? first.inputs.size() : 1)) {
      if (!arrays_.contains(part)) continue;
      Node ahead{
          .kind = Node::kProductAhead, .pending = AddPrivateValue(graph_), .source = arrays_[part], .part = part};
      if (joined) ahead.body = std::move(node.body);
      if (!joined) ahead.body.push_back(std::move(node));
      node = std::move(ahead);
      return;
    }
  }

  Graph& graph_;
  std::unordered_set<ValueId> varying_;
  std::unordered_map<ValueId, ValueId> arrays_;
};

void Visit(Graph& graph, std::vector<Node>& nodes) {
  for (Node& node : nodes) {
    if (node.kind != Node::kControlFlow) continue;
    Visit(graph, node.body);
    const Finder done(graph, node);
  }
}

}  // namespace

void MultiplyInputsAhead(Graph& graph) { Visit(graph, graph.nodes); }

}  // namespace oarlock
