#include "paddle/program/graph.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "paddle/program/binder.h"
#include "paddle/program/op_kinds.h"
#include "paddle/program/verifier.h"

namespace oarlock {
namespace {

// A variable: the block that it is local to, or kInScope, and its name.
using Key = std::pair<int, std::string>;
constexpr int kInScope = -1;

struct KeyHash {
  size_t operator()(const Key& key) const { return std::hash<std::string>()(key.second) + key.first; }
};

class Numbering {
 public:
  Numbering(const ProgramDesc& program, const Request& request)
      : program_(program), request_(request), root_(program.Block(request.block)) {
    Verify(root_);
    for (const BlockDesc* block : BlocksUnder(root_)) inside_.insert(block->ID());
  }

  Graph Run() && {
    for (const std::string& name : request_.feeds) {
      const VarDesc* var = root_.FindVarRecursive(name);
      graph_.feeds.push_back(var != nullptr ? Write(KeyOf(*var)) : kNoValue);
    }
    graph_.fetches_may_be_empty = request_.fetches_may_be_empty;
    graph_.nodes = NumberBlock(root_);
    for (const std::string& name : request_.fetches) {
      CheckNotLocalElsewhere(root_, name);
      const VarDesc* var = root_.FindVarRecursive(name);
      graph_.fetches.push_back(var != nullptr ? Read(KeyOf(*var)) : Read({kInScope, name}));
    }
    for (const auto& [key, value] : current_) {
      const bool kept = key.first == kInScope || (request_.keep_temporaries && key.first == root_.ID());
      if (kept && !graph_.values[value].unwritten) graph_.to_scope.push_back(value);
    }
    std::ranges::sort(graph_.to_scope);
    return std::move(graph_);
  }

 private:
  Key KeyOf(const VarDesc& var) {
    const int block = var.Block()->ID();
    Key key{var.Persistable() || !inside_.contains(block) ? kInScope : block, var.Name()};
    declarations_.try_emplace(key, const_cast<VarDesc*>(&var));
    return key;
  }

  ValueId NewValue(const Key& key) {
    const auto var = declarations_.find(key);
    graph_.values.push_back(
        {key.second, key.first == kInScope, false, var == declarations_.end() ? nullptr : var->second});
    return static_cast<ValueId>(graph_.values.size() - 1);
  }

  ValueId Write(const Key& key) { return current_[key] = NewValue(key); }

  ValueId Unwritten(const Key& key) {
    const ValueId value = Write(key);
    graph_.values[value].unwritten = true;
    return value;
  }

  // A variable that nothing has written comes from the scope.
  ValueId Read(const Key& key) {
    if (const auto found = current_.find(key); found != current_.end()) return found->second;
    return graph_.from_scope.emplace_back(Unwritten(key));
  }

  // The value that a partial write builds on. A temporary array starts empty, whatever an earlier run left.
  ValueId Previous(const VarDesc& var) {
    const Key key = KeyOf(var);
    const bool fresh = key.first != kInScope && var.GetType() == DType::LOD_TENSOR_ARRAY && !current_.contains(key);
    return fresh ? kNoValue : Read(key);
  }

  std::vector<Node> NumberBlock(const BlockDesc& block) {
    std::vector<Node> nodes;
    nodes.reserve(block.OpSize());
    for (const OpDesc* desc : block.AllOps()) {
      if (request_.run_feed_fetch_ops || (desc->Type() != "feed" && desc->Type() != "fetch")) {
        nodes.push_back(NumberOp(*desc));
        continue;
      }
      // An input that is not fed must not find a stale value in the scope.
      for (const std::string& name : desc->Type() == "feed" ? desc->Output("Out") : std::vector<std::string>()) {
        if (const Key key = KeyOf(DeclarationFor(*desc, name)); !current_.contains(key)) Unwritten(key);
      }
    }
    return nodes;
  }

  Node NumberOp(const OpDesc& desc) {
    Node node{.op = MakeOp(desc), .desc = &desc};
    const auto* control = dynamic_cast<const ControlFlow*>(node.op.get());
    std::map<Key, const VarDesc*> written;
    if (control != nullptr) {
      node.kind = Node::kControlFlow;
      written = WrittenOutside(program_.Block(control->body()));
      for (const auto& [key, var] : written) {
        const ValueId initial = Previous(*var);
        node.carried.push_back({.initial = initial, .current = Write(key)});
      }
    }
    node.inputs.reserve(node.op->inputs().size());
    for (const Operand& operand : node.op->inputs()) {
      const VarDesc& var = DeclarationFor(desc, operand.variable);
      node.inputs.push_back(operand.types == 0 ? Previous(var) : Read(KeyOf(var)));
    }
    if (control != nullptr) {
      node.body = NumberBlock(program_.Block(control->body()));
      auto carried = node.carried.begin();
      for (const auto& [key, var] : written) {
        carried->next = Read(key);
        carried++->final = Write(key);
      }
    }
    for (const Operand& operand : node.op->outputs()) {
      const bool named = !operand.variable.empty();
      node.outputs.push_back(named ? Write(KeyOf(DeclarationFor(desc, operand.variable))) : NewValue({0, ""}));
    }
    return node;
  }

  // The variables that the body, or a block under it, may write and that outlive it.
  std::map<Key, const VarDesc*> WrittenOutside(const BlockDesc& body) {
    std::map<Key, const VarDesc*> written;
    for (const OpDesc* desc : body.AllOps()) {
      for (const int id : desc->SubBlockIds()) written.merge(WrittenOutside(program_.Block(id)));
      for (const std::string& name : desc->OutputArgumentNames()) {
        if (const VarDesc* var = body.FindVarRecursive(name)) written.emplace(KeyOf(*var), var);
      }
    }
    std::erase_if(written, [&](const auto& entry) { return entry.first.first == body.ID(); });
    return written;
  }

  const ProgramDesc& program_;
  const Request& request_;
  const BlockDesc& root_;
  std::set<int> inside_;
  std::unordered_map<Key, VarDesc*, KeyHash> declarations_;
  std::unordered_map<Key, ValueId, KeyHash> current_;
  Graph graph_;
};

}  // namespace

Graph NumberValues(const ProgramDesc& program, const Request& request) { return Numbering(program, request).Run(); }

std::vector<int> Graph::CountUses(Uses kind) const {
  std::vector<int> uses(values.size());
  for (const Node& node : nodes)
    ForEachUse(
        node, [&](ValueId value) { ++uses[value]; }, kind);
  for (const ValueId value : fetches) ++uses[value];
  for (const ValueId value : to_scope) ++uses[value];
  return uses;
}

}  // namespace oarlock
