#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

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
  struct Alike {
    const Node* first = nullptr;
    std::map<std::string, const Node*> by_settings;
  };
  using Block = std::map<std::pair<const OpInfo*, std::vector<ValueId>>, Alike>;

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
    const Block::key_type key(&node.op->info(), node.inputs);
    std::string settings;
    for (Block* block : blocks_) {
      const auto found = block->find(key);
      if (found == block->end()) continue;
      auto& [first, by_settings] = found->second;
      if (by_settings.empty()) by_settings[Settings(graph_, *first)] = first;
      if (settings.empty()) settings = Settings(graph_, node);
      if (const auto equal = by_settings.find(settings); equal != by_settings.end()) return equal->second;
    }
    Alike& own = (*blocks_.back())[key];
    (own.first == nullptr ? own.first : own.by_settings[settings]) = &node;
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
