#include "paddle/plan/passes/passes.h"

namespace oarlock {
namespace {

void Mark(std::vector<Node>& nodes) {
  for (Node& node : nodes) {
    node.replays = node.kind == Node::kControlFlow;
    Mark(node.body);
  }
}

}  // namespace

void AllowReplays(Graph& graph) { Mark(graph.nodes); }

}  // namespace oarlock
