#include "paddle/plan/listing.h"

namespace oarlock {
namespace {

std::string Names(const Graph& graph, const std::vector<ValueId>& values) {
  std::string text;
  for (const ValueId value : values) {
    if (!text.empty()) text += ", ";
    text += value == kNoValue ? "nothing" : Join({graph.values[value].name, "#", value});
  }
  return text;
}

std::string Heading(const Graph& graph, const Node& node) {
  switch (node.kind) {
    case Node::kProductSum: return "one product";
    case Node::kImageNetwork: return "image network";
    case Node::kAttention: return "attention";
    case Node::kLoopsSideBySide:
    case Node::kSideBySide: return "side by side";
    case Node::kChain: return "one pass";
    case Node::kPartialProduct: return "partial product";
    case Node::kAssembledProduct: return "product of parts";
    case Node::kWeightedSum: return "weighted sum";
    case Node::kDeferredProduct: return "deferred product";
    case Node::kHoisted: return Join({"once, if ", node.op->type(), "(", Names(graph, node.inputs), ") runs"});
    case Node::kFolded: return "kept between runs";
    case Node::kLabelSlope: return "slope at the labels";
    case Node::kProductAhead: return Join({"product ahead, over ", Names(graph, {node.source})});
    case Node::kEpilogue: return Join({"epilogue of ", Names(graph, {node.source})});
    case Node::kOp:
    case Node::kControlFlow: break;
  }
  const std::string call = Join({node.op->type(), "(", Names(graph, node.inputs), ")"});
  if (node.replays) return call + ", with replay";
  return node.outputs.empty() ? call : Join({Names(graph, node.outputs), " = ", call});
}

void List(const Graph& graph, const std::vector<Node>& nodes, const std::string& indent, std::string& text) {
  for (const Node& node : nodes) {
    text += Join({indent, Heading(graph, node), node.body.empty() ? "\n" : ":\n"});
    for (const Carried& each : node.carried) {
      text += Join({indent, "  carries ", Names(graph, {each.current}), " from ", Names(graph, {each.initial}),
                    " through ", Names(graph, {each.next}), " to ", Names(graph, {each.final}), "\n"});
    }
    List(graph, node.body, indent + "  ", text);
  }
}

}  // namespace

std::string Listing(const Graph& graph) {
  std::string text = Join({"  feeds ", Names(graph, graph.feeds), "\n"});
  List(graph, graph.nodes, "  ", text);
  return Join({text, "  fetches ", Names(graph, graph.fetches), "\n"});
}

}  // namespace oarlock
