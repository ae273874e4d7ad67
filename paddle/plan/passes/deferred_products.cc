#include <unordered_map>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

void Defer(Graph& graph, std::vector<Node>& nodes, const std::vector<int>& uses) {
  for (Node& loop : nodes) {
    if (loop.kind != Node::kControlFlow) continue;
    Defer(graph, loop.body, uses);
    std::unordered_map<ValueId, Node*> makers;
    for (Node& node : loop.body) {
      if (node.kind == Node::kOp && node.outputs.size() == 1 && uses[node.outputs[0]] == 1)
        makers[node.outputs[0]] = &node;
    }
    for (const Carried& carried : loop.carried) {
      // Nothing may look at the total while part of it is pending: it only passes from addition to addition.
      std::vector<Node*> additions;
      ValueId total = carried.next;
      for (; makers.contains(total) && makers[total]->op->Has(kAccumulates); total = makers[total]->inputs[0]) {
        additions.push_back(makers[total]);
      }
      if (total != carried.current || uses[total] != 1) continue;
      for (Node* addition : additions) {
        const auto term = addition->inputs.size() == 2 ? makers.find(addition->inputs[1]) : makers.end();
        if (term == makers.end() || dynamic_cast<const Product*>(term->second->op.get()) == nullptr) continue;
        Node deferred{.kind = Node::kDeferredProduct, .pending = AddPrivateValue(graph), .total = carried.final};
        deferred.body.push_back(std::exchange(*term->second, {}));
        deferred.body.push_back(std::move(*addition));
        makers.erase(deferred.body[1].outputs[0]);
        *addition = std::move(deferred);
      }
    }
    EraseTaken(loop.body);
  }
}

}  // namespace

void DeferProductsInLoops(Graph& graph) { Defer(graph, graph.nodes, graph.CountUses(kShapesToo)); }

}  // namespace oarlock
