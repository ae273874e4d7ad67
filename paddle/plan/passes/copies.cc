#include <numeric>
#include <unordered_set>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"

namespace oarlock {
namespace {

class Forwarding {
 public:
  explicit Forwarding(Graph& graph) : sources_(graph.values.size()), stored_(StoredValues(graph)) {
    std::iota(sources_.begin(), sources_.end(), 0);
    Rewrite(graph.nodes, {});
    for (ValueId& value : graph.fetches) Replace(value);
  }

 private:
  void Replace(ValueId& value) const {
    if (value != kNoValue) value = sources_[value];
  }

  // A turn's results are moved at its end, so each must stay a value of its own that the body makes.
  void Rewrite(std::vector<Node>& nodes, const std::unordered_set<ValueId>& results) {
    std::unordered_set<ValueId> movable;
    for (Node& node : nodes) {
      for (ValueId& value : node.inputs) Replace(value);
      Rewrite(node.body, NextsOf(node));
      for (Carried& carried : node.carried) {
        Replace(carried.initial);
        Replace(carried.next);
      }
      const bool copy = node.op->Has(kCopy) && !stored_[node.outputs[0]];
      if (copy && (!results.contains(node.outputs[0]) || movable.erase(node.inputs[0]) > 0)) {
        sources_[node.outputs[0]] = node.inputs[0];
        node.op = nullptr;
        continue;
      }
      ForEachResult(node, [&](ValueId value) {
        if (!results.empty() && !results.contains(value)) movable.insert(value);
      });
    }
    std::erase_if(nodes, [](const Node& node) { return !node.op; });
  }

  std::vector<ValueId> sources_;
  const std::vector<bool> stored_;
};

}  // namespace

void ForwardCopies(Graph& graph) { const Forwarding done(graph); }

}  // namespace oarlock
