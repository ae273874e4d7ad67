#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <unordered_map>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"

namespace oarlock {
namespace {

// All that decides an op's results but its type and inputs, as text that is equal only where that is.
std::string Settings(const Graph& graph, const Node& node) {
  std::string text;
  const auto add_number = [&](int64_t number) { text.append(reinterpret_cast<const char*>(&number), sizeof(number)); };
  const auto add_text = [&](std::string_view part) { add_number(std::ssize(part)), text += part; };
  const auto add_each = [&](const auto& list, const auto& add) {
    add_number(std::ssize(list));
    std::ranges::for_each(list, add);
  };
  for (const std::string& name : node.desc->AttrNames()) {
    if (name == "op_callstack" || name == "op_namescope" || name.starts_with("op_role")) continue;
    const Attribute attribute = node.desc->GetAttr(name);
    add_text(name);
    add_each(attribute.integers, add_number);
    add_each(attribute.reals, [&](double real) { add_number(std::bit_cast<int64_t>(real)); });
    add_each(attribute.strings, add_text);
  }
  for (const auto* operands : {&node.op->inputs(), &node.op->outputs()}) {
    add_each(*operands, [&](const Operand& operand) { add_text(operand.slot); });
  }
  // A few ops go by what is declared for an output.
  for (const ValueId output : node.outputs) add_each(DeclaredShape(graph, output), add_number);
  return text;
}

class Sharing {
 public:
  explicit Sharing(Graph& graph) : graph_(graph), sources_(graph.values.size()), stored_(StoredValues(graph)) {
    std::iota(sources_.begin(), sources_.end(), 0);
    Rewrite(graph.nodes, {});
    for (ValueId& value : graph.fetches) Replace(value);
  }

 private:
  // The nodes of one type with the same inputs. Few have company, so the first's settings wait until it has.
  using BySettings = std::map<std::string, const Node*>;
  struct ByTypeAndInputs {
    size_t operator()(const Node* node) const {
      size_t hash = std::hash<const OpInfo*>()(&node->op->info());
      for (const ValueId value : node->inputs) hash = hash * 1000003 + value;
      return hash;
    }
    bool operator()(const Node* a, const Node* b) const {
      return &a->op->info() == &b->op->info() && a->inputs == b->inputs;
    }
  };
  using Block = std::unordered_map<const Node*, BySettings, ByTypeAndInputs, ByTypeAndInputs>;

  void Replace(ValueId& value) const {
    if (value != kNoValue) value = sources_[value];
  }

  // An op that adds to a value could no longer do so in place.
  static bool MayShare(const Node& node) {
    const auto updates = [](const Operand& operand) { return operand.updates >= 0; };
    return node.kind == Node::kOp && IsPure(node) && std::ranges::none_of(node.op->inputs(), updates);
  }

  // The equal node that has run by then, in this block or one around it. If there is none, this is noted as one.
  const Node* Earlier(const Node& node) {
    std::string settings;
    for (Block* block : blocks_) {
      const auto found = block->find(&node);
      if (found == block->end()) continue;
      auto& [first, alike] = *found;
      if (alike.empty()) alike[Settings(graph_, *first)] = first;
      if (settings.empty()) settings = Settings(graph_, node);
      if (const auto equal = alike.find(settings); equal != alike.end()) return equal->second;
    }
    if (const auto [own, fresh] = blocks_.back()->try_emplace(&node); !fresh) own->second[settings] = &node;
    return nullptr;
  }

  void Rewrite(std::vector<Node>& nodes, const std::unordered_set<ValueId>& nexts) {
    Block block;
    blocks_.push_back(&block);
    const auto must_stay = [&](ValueId value) { return stored_[value] || nexts.contains(value); };
    for (Node& node : nodes) {
      for (ValueId& value : node.inputs) Replace(value);
      for (Carried& carried : node.carried) Replace(carried.initial);
      if (HasBlock(node)) Rewrite(node.body, NextsOf(node));
      const Node* earlier = MayShare(node) ? Earlier(node) : nullptr;
      if (earlier == nullptr || std::ranges::any_of(node.outputs, must_stay)) continue;
      for (size_t i = 0; i < node.outputs.size(); ++i) sources_[node.outputs[i]] = earlier->outputs[i];
      node = {};
    }
    blocks_.pop_back();
    EraseTaken(nodes);
  }

  const Graph& graph_;
  std::vector<ValueId> sources_;
  const std::vector<bool> stored_;
  std::vector<Block*> blocks_;  // The one that is being rewritten, after those around it.
};

}  // namespace

void ShareEqualWork(Graph& graph) { const Sharing done(graph); }

}  // namespace oarlock
