#include <deque>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"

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

  // It meets the nodes in the order in which Index did.
  void Sweep(std::vector<Node>& nodes) {
    for (Node& node : nodes) {
      const bool live = entries_[swept_++].live;
      std::erase_if(node.carried, [&](const Carried& each) { return IsDead(each.current) && IsDead(each.final); });
      Sweep(node.body);
      if (!live) node = {};
    }
    EraseTaken(nodes);
  }

 private:
  struct Entry {
    const Node* node;
    Entry* parent;
    bool live = false;
  };

  struct Maker {
    Entry* entry = nullptr;
    const Carried* carried = nullptr;
  };

  void Index(const std::vector<Node>& nodes, Entry* parent) {
    for (const Node& node : nodes) {
      Entry* entry = &entries_.emplace_back(Entry{&node, parent});
      for (const ValueId value : node.outputs) makers_[value] = {entry};
      for (const Carried& carried : node.carried) makers_[carried.current] = makers_[carried.final] = {entry, &carried};
      if (node.op->Has(kStateful)) Keep(entry);
      Index(node.body, entry);
    }
  }

  void Keep(ValueId value) {
    live_values_[value] = true;
    const Maker& maker = makers_[value];
    Keep(maker.entry);
    if (maker.carried != nullptr) pending_.insert(pending_.end(), {maker.carried->initial, maker.carried->next});
  }

  void Keep(Entry* entry) {
    for (; entry != nullptr && !std::exchange(entry->live, true); entry = entry->parent) {
      pending_.insert(pending_.end(), entry->node->inputs.begin(), entry->node->inputs.end());
    }
  }

  std::vector<Maker> makers_;
  std::vector<bool> live_values_;
  std::deque<Entry> entries_;
  size_t swept_ = 0;
  std::vector<ValueId> pending_;
};

}  // namespace

void RemoveDeadCode(Graph& graph) {
  Liveness liveness(graph);
  liveness.Sweep(graph.nodes);
  std::erase_if(graph.from_scope, [&](ValueId value) { return liveness.IsDead(value); });
  for (ValueId& feed : graph.feeds) {
    if (liveness.IsDead(feed)) feed = kNoValue;
  }
}

}  // namespace oarlock
