#include <unordered_map>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/plan/steps/epilogue_step.h"
#include "paddle/program/mapping.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

// How often the node reads each value that it could take a few elements at a time.
std::unordered_map<ValueId, int> PiecewiseReads(const Graph& graph, const Node& node) {
  const bool elementwise = OpAs<Elementwise>(&node) != nullptr && !node.op->Has(kView) &&
                           HaveOneRealType(graph, node.inputs[0], node.outputs[0]);
  std::unordered_map<ValueId, int> reads;
  if (const auto* mapping = OpAs<Mapping>(&node); mapping != nullptr && mapping->MappedInput()) {
    reads[node.inputs[mapping->MappedInput().first]] = 1;
  } else if (elementwise || node.kind == Node::kChain) {
    ForEachUse(
        node, [&](ValueId value) { ++reads[value]; }, kElementsOnly);
  }
  return reads;
}

class Finder {
 public:
  explicit Finder(Graph& graph) : graph_(graph), uses_(graph.CountUses()) {
    for (Node& node : graph.nodes) {
      Attach(node);
      if (node.kind != Node::kSideBySide) Note(node);
      for (size_t i = 0; node.kind == Node::kSideBySide && i < node.body.size(); ++i) Note(node.body[i]);
    }
  }

 private:
  void Note(Node& node) {
    if (node.kind != Node::kProductSum && OpAs<Product>(&node) == nullptr) return;
    const ValueId result = (node.kind == Node::kProductSum ? node.body.back() : node).outputs[0];
    const int64_t count = Extent(paddle::framework::make_ddim(DeclaredShape(graph_, result)));
    if (count < 0 || count >= WaitingProductStep::kLeastElements) products_[result] = &node;
  }

  // Of several products, the last is the one that waits.
  void Attach(Node& reader) {
    if (products_.empty()) return;
    ValueId result = kNoValue;
    for (const auto& [value, reads] : PiecewiseReads(graph_, reader)) {
      if (reads == uses_[value] && products_.contains(value)) result = std::max(result, value);
    }
    if (result == kNoValue) return;
    Node epilogue{.kind = Node::kEpilogue, .pending = AddPrivateValue(graph_), .source = result};
    products_[result]->pending = epilogue.pending;
    epilogue.body.push_back(std::move(reader));
    reader = std::move(epilogue);
  }

  Graph& graph_;
  const std::vector<int> uses_;
  std::unordered_map<ValueId, Node*> products_;  // By their results, if those may be large.
};

}  // namespace

void AttachEpilogues(Graph& graph) { const Finder done(graph); }

}  // namespace oarlock
