#include <unordered_map>
#include <unordered_set>

#include "paddle/plan/passes/passes.h"

namespace oarlock {
namespace {

class Liveness {
 public:
  explicit Liveness(const Graph& graph) : makers_(graph.values.size()), live_values_(graph.values.size()) {
    Index(graph.nodes, nullptr);
    pending_.insert(pending_.end(), graph.fetches.begin(), graph.fetches.end());
    pending_.insert(pending_.end(), graph.to_scope.begin(), graph.to_scope.end());
    while (!pending_.empty()) {
      const ValueId value = pending_.back();
      pending_.pop_back();
      if (IsDead(value) && value != kNoValue) Keep(value);
    }
  }

  bool IsDead(ValueId value) const { return value == kNoValue || !live_values_[value]; }

  void Sweep(std::vector<Node>& nodes) const {
    std::vector<Node> kept;
    for (Node& node : nodes) {
      if (!live_nodes_.contains(&node)) continue;
      std::erase_if(node.carried, [&](const Carried& each) { return IsDead(each.current) && IsDead(each.final); });
      Sweep(node.body);
      kept.push_back(std::move(node));
    }
    nodes = std::move(kept);
  }

 private:
  struct Maker {
    const Node* node = nullptr;
    const Carried* carried = nullptr;
  };

  void Index(const std::vector<Node>& nodes, const Node* parent) {
    for (const Node& node : nodes) {
      parents_[&node] = parent;
      for (const ValueId value : node.outputs) makers_[value] = {&node};
      for (const Carried& carried : node.carried) makers_[carried.current] = makers_[carried.final] = {&node, &carried};
      if (node.op->Has(kStateful)) Keep(&node);
      Index(node.body, &node);
    }
  }

  void Keep(ValueId value) {
    live_values_[value] = true;
    const Maker& maker = makers_[value];
    Keep(maker.node);
    if (maker.carried != nullptr) pending_.insert(pending_.end(), {maker.carried->initial, maker.carried->next});
  }

  void Keep(const Node* node) {
    for (; node != nullptr && live_nodes_.insert(node).second; node = parents_.at(node)) {
      pending_.insert(pending_.end(), node->inputs.begin(), node->inputs.end());
    }
  }

  std::vector<Maker> makers_;
  std::vector<bool> live_values_;
  std::unordered_map<const Node*, const Node*> parents_;
  std::unordered_set<const Node*> live_nodes_;
  std::vector<ValueId> pending_;
};

}  // namespace

void RemoveDeadCode(Graph& graph) {
  const Liveness liveness(graph);
  liveness.Sweep(graph.nodes);
  std::erase_if(graph.from_scope, [&](ValueId value) { return liveness.IsDead(value); });
  for (ValueId& feed : graph.feeds) {
    if (liveness.IsDead(feed)) feed = kNoValue;
  }
}

}  // namespace oarlock
