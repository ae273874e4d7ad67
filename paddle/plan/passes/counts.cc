#include <unordered_map>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/counting.h"

namespace oarlock {
namespace {

void CountIn(std::vector<Node>& nodes, const std::vector<int>& uses) {
  std::unordered_map<ValueId, Node*> widened;  // That have one use.
  for (Node& node : nodes) {
    CountIn(node.body, uses);
    if (const auto* conversion = OpAs<Conversion>(&node)) {
      if (conversion->Target() == DType::INT64 && uses[node.outputs[0]] == 1) widened[node.outputs[0]] = &node;
    } else if (const auto* sum = OpAs<Counting>(&node); sum != nullptr && widened.contains(node.inputs[0])) {
      if (std::unique_ptr<Op> form = sum->CountingForm(*node.desc)) {
        node.op = std::move(form);
        node.inputs = std::exchange(*widened[node.inputs[0]], {}).inputs;
      }
    }
  }
  EraseTaken(nodes);
}

}  // namespace

void CountWithoutCopies(Graph& graph) { CountIn(graph.nodes, graph.CountUses(kShapesToo)); }

}  // namespace oarlock
