#include <unordered_map>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/plan/steps/attention_step.h"
#include "paddle/program/attention_parts.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

bool Scales(const Node* node) { return node != nullptr && ScalingFactor(*node->op).has_value(); }

// Every result but the last has one use, inside the group. So the group can run where its last member stood.
class Finder {
 public:
  explicit Finder(Graph& graph) : uses_(graph.CountUses(kShapesToo)) {
    for (Node& node : graph.nodes) {
      const auto unused = [&](ValueId value) { return uses_[value] == 0; };
      if (node.kind != Node::kOp || node.outputs.empty()) continue;
      if (!std::all_of(node.outputs.begin() + 1, node.outputs.end(), unused)) continue;
      makers_[node.outputs[0]] = &node;
      for (const ValueId value : node.inputs) readers_[value] = &node;
    }
    for (Node& node : graph.nodes) {
      if (const auto* softmax = OpAs<AxisSoftmax>(&node); softmax != nullptr && softmax->SoftmaxAxis())
        GroupAround(node);
    }
    EraseTaken(graph.nodes);
  }

 private:
  // Null unless the value has one use, and that node is in no group yet.
  Node* Sole(const std::unordered_map<ValueId, Node*>& nodes, ValueId value) const {
    const auto found = nodes.find(value);
    return found != nodes.end() && uses_[value] == 1 && found->second->op ? found->second : nullptr;
  }

  // Adds the scalings that lead to the value, and the transpositions if asked to. Returns the node before them.
  Node* AddArrangers(ValueId value, bool transpositions, std::vector<Node*>& members) const {
    Node* node = Sole(makers_, value);
    for (; Scales(node) || (transpositions && OpAs<Permutation>(node)); node = Sole(makers_, node->inputs[0])) {
      members.push_back(node);
    }
    return node;
  }

  // Adds the product that gives the scores, with its scalings and the addition of a mask. Null if there is none.
  Node* AddScores(ValueId scores, std::vector<Node*>& members) const {
    std::vector<ValueId> candidates{scores};
    Node* sum = Sole(makers_, scores);
    if (const auto* elementwise = OpAs<Elementwise>(sum); elementwise && elementwise->expression().IsAddition()) {
      members.push_back(sum);
      candidates = sum->inputs;
    }
    for (const size_t count = members.size(); const ValueId value : candidates) {
      members.resize(count);
      if (Node* product = AddArrangers(value, false, members); OpAs<StackedProduct>(product)) {
        return members.emplace_back(product);
      }
    }
    return nullptr;
  }

  void GroupAround(Node& softmax) const {
    std::vector<Node*> members{&softmax};
    Node* first = AddScores(softmax.inputs[0], members);
    if (first == nullptr) return;
    ValueId weights = softmax.outputs[0];
    Node* second = Sole(readers_, weights);
    for (; Scales(second); second = Sole(readers_, weights)) weights = members.emplace_back(second)->outputs[0];
    const auto* product = OpAs<StackedProduct>(second);
    if (product == nullptr || second->inputs[0] != weights || product->StackedFactors().transpose_x) return;
    members.push_back(second);
    for (const ValueId value : {first->inputs[0], first->inputs[1], second->inputs[1]})
      AddArrangers(value, true, members);
    if (Node* after = Sole(readers_, second->outputs[0]); OpAs<Permutation>(after)) members.push_back(after);
    std::ranges::sort(members);
    Node group{.kind = Node::kAttention};
    for (Node* member : members) group.body.push_back(std::exchange(*member, {}));
    *members.back() = std::move(group);
  }

  std::vector<int> uses_;
  std::unordered_map<ValueId, Node*> makers_, readers_;
};

}  // namespace

void FuseAttention(Graph& graph) {
  const auto is_softmax = [](const Node& node) { return OpAs<AxisSoftmax>(&node) != nullptr; };
  if (std::ranges::any_of(graph.nodes, is_softmax)) const Finder done(graph);
}

}  // namespace oarlock
