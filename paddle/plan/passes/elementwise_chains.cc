#include <algorithm>
#include <unordered_map>
#include <utility>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

constexpr size_t kLongest = 48;

// A chain runs where its last member stood. It stays open until some other node needs one of its results.
class Chains {
 public:
  Chains(const Graph& graph, std::vector<Node>& nodes) : graph_(graph), nodes_(nodes), members_(nodes.size()) {
    for (size_t i = 0; i < nodes.size(); ++i) Visit(i);
    std::vector<Node> fused;
    fused.reserve(nodes.size());
    std::vector<bool> taken(nodes.size());
    for (const std::vector<size_t>& members : members_) {
      for (const size_t member : members) taken[member] = members.size() > 1;
    }
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (!taken[i]) fused.push_back(std::move(nodes[i]));
      if (members_[i].size() < 2) continue;
      Node& chain = fused.emplace_back(Node{.kind = Node::kChain});
      std::ranges::sort(members_[i]);
      for (const size_t member : members_[i]) chain.body.push_back(std::move(nodes[member]));
    }
    nodes = std::move(fused);
  }

 private:
  // Declarations only suggest what will fuse. The step checks the real shapes.
  bool Alike(ValueId a, ValueId b, bool in_shape) const {
    if (!HaveOneRealType(graph_, a, b)) return false;
    const auto agree = [](int64_t m, int64_t n) { return m == n || (std::min(m, n) < 0 && std::max(m, n) != 1); };
    return !in_shape || std::ranges::equal(DeclaredShape(graph_, a), DeclaredShape(graph_, b), agree);
  }

  bool CanJoin(const Node& node) const {
    if (node.kind != Node::kOp || node.op->Has(kView) || node.inputs.size() > kLongest) return false;
    if (node.op->Has(kReshapes)) return open_.contains(node.inputs[0]) && Alike(node.inputs[0], node.outputs[0], true);
    return dynamic_cast<const Elementwise*>(node.op.get()) != nullptr && Alike(node.inputs[0], node.outputs[0], false);
  }

  void Visit(size_t i) {
    Node& node = nodes_[i];
    if (HasBlock(node)) Chains(graph_, node.body);
    const bool joins = CanJoin(node);
    if (joins) members_[i] = {i};
    // A chain that this node cannot join is closed first, though the node may read it through a fitting value too.
    ForEachUse(node, [&](ValueId value) {
      if (open_.contains(value) && (!joins || !Alike(value, node.outputs[0], true))) Close(open_[value]);
    });
    if (!joins) return;
    ForEachUse(node, [&](ValueId value) {
      if (const auto found = open_.find(value); found != open_.end() && found->second != i) Absorb(found->second, i);
    });
    if (i > 0 && ReadsWith(i - 1, node)) Absorb(i - 1, i);
    open_[node.outputs[0]] = i;
  }

  // Whether an open chain ends there that reads one of the node's whole operands, as the gradients of one op do.
  bool ReadsWith(size_t last, const Node& node) const {
    if (members_[last].empty() || !open_.contains(nodes_[last].outputs[0]) || node.op->Has(kReshapes)) return false;
    return Alike(nodes_[last].outputs[0], node.outputs[0], true) &&
           std::ranges::any_of(members_[last], [&](size_t member) {
             return std::ranges::any_of(node.inputs, [&](ValueId value) {
               return std::ranges::count(nodes_[member].inputs, value) > 0 && Alike(value, node.outputs[0], true);
             });
           });
  }

  void Absorb(size_t other, size_t into) {
    if (members_[other].size() + members_[into].size() > kLongest) return Close(other);
    for (const size_t member : std::exchange(members_[other], {})) {
      members_[into].push_back(member);
      open_[nodes_[member].outputs[0]] = into;
    }
  }

  void Close(size_t last) {
    for (const size_t member : members_[last]) open_.erase(nodes_[member].outputs[0]);
  }

  const Graph& graph_;
  std::vector<Node>& nodes_;
  std::vector<std::vector<size_t>> members_;  // Of each chain, at the place of its last one.
  std::unordered_map<ValueId, size_t> open_;  // The chain that makes a value.
};

}  // namespace

void FuseElementwiseChains(Graph& graph) { Chains(graph, graph.nodes); }

}  // namespace oarlock
