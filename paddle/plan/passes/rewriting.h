// What several passes need to know of a graph, and do to it.
#pragma once

#include <functional>
#include <unordered_set>

#include "paddle/program/graph.h"

namespace oarlock {

// The node's op as that kind; null if it is none, or there is no node.
template <typename Kind>
const Kind* OpAs(const Node* node) {
  return node != nullptr ? dynamic_cast<const Kind*>(node->op.get()) : nullptr;
}

// Whether there is a node, and it is an Elementwise with that formula.
bool Computes(const Node* node, const Term& formula);

// Whether its body is a list of nodes like the graph's own, and not the members of one step.
inline bool HasBlock(const Node& node) { return node.kind == Node::kControlFlow || node.kind == Node::kHoisted; }

// Whether the results of the node, and of all inside it, depend on nothing but the inputs, and are all that it does.
bool IsPure(const Node& node);

// The values that a loop's body hands to its next turn. Each must stay a value of its own that the body makes.
std::unordered_set<ValueId> NextsOf(const Node& loop);

// Whether each value goes to the scope.
std::vector<bool> StoredValues(const Graph& graph);

// The persistable values from the scope whose variables the program does not write.
std::unordered_set<ValueId> FixedWeights(const Graph& graph);

// Empty unless the value is declared as a tensor.
std::vector<int64_t> DeclaredShape(const Graph& graph, ValueId value);

// Whether both are declared as tensors of one real type.
bool HaveOneRealType(const Graph& graph, ValueId a, ValueId b);

// A value that belongs to no variable, in which steps leave something for later ones.
ValueId AddPrivateValue(Graph& graph);

// Removes the nodes that have been exchanged for empty ones.
void EraseTaken(std::vector<Node>& nodes);

// The earlier nodes of the block at hand, by their first output, if that has one use.
class SoleMakers {
 public:
  explicit SoleMakers(size_t values) : makers_(values) {}

  void Add(Node& node, const std::vector<Node>& block) { makers_[node.outputs[0]] = {&node, &block}; }
  void Forget(ValueId value) { makers_[value] = {}; }
  void Enter(const std::vector<Node>& block) { block_ = &block; }

  // Null unless such a node makes the value, and its op is of that kind.
  template <typename Kind>
  Node* Find(ValueId value) const {
    const auto [maker, block] = makers_[value];
    return block == block_ && OpAs<Kind>(maker) != nullptr ? maker : nullptr;
  }

 private:
  std::vector<std::pair<Node*, const std::vector<Node>*>> makers_;
  const std::vector<Node>* block_ = nullptr;
};

using ChooseMakers = std::function<std::vector<Node*>(const Node& reader, SoleMakers& makers)>;

// In every block, joins each node with the makers that `choose` gives for it, if there are any. They make the body of a
// node of that kind, which stands where the reader stood.
void JoinMakersWithReaders(Graph& graph, const std::vector<int>& uses, Node::Kind kind, const ChooseMakers& choose);

}  // namespace oarlock
