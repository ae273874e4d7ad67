#include "paddle/autodiff/writer.h"

#include <algorithm>
#include <utility>

#include "paddle/program/binder.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

bool ReadsOnlyShape(const std::string& type, const std::string& slot) {
  const std::vector<Schema::Slot>& slots = GetOp(type).schema().inputs;
  const auto found = std::ranges::find(slots, slot, &Schema::Slot::name);
  return found != slots.end() && found->shape_only;
}

BlockDesc& BodyOf(const Node& loop) {
  return *loop.desc->Block()->Program()->MutableBlock(static_cast<const ControlFlow&>(*loop.op).body());
}

void DeclareLike(VarDesc& var, const VarDesc& model) {
  var.SetType(model.GetType());
  if (!Contains(Only(DType::LOD_TENSOR) | kArrays | kSparse, model.GetType())) return;
  var.SetDataType(model.GetDataType());
  var.SetShape(model.GetShape());
  if (model.GetType() != DType::SELECTED_ROWS) var.SetLoDLevel(model.GetLoDLevel());
}

}  // namespace

Writer::Writer(const Graph& graph, BlockDesc& root)
    : root_(root), current_(&root), births_(graph.values.size(), {&root}) {
  for (const Value& value : graph.values) {
    last_values_[value.var] = static_cast<ValueId>(vars_.size());
    vars_.push_back(value.var);
  }
  for (size_t id = 0; id < root.Program()->Size(); ++id) {
    for (const VarDesc* var : root.Program()->Block(id).AllVars()) names_.insert(var->Name());
  }
  Survey(graph.nodes, root);
}

void Writer::Survey(const std::vector<Node>& nodes, BlockDesc& block) {
  for (const Node& node : nodes) {
    ForEachResult(node, [&](ValueId value) {
      births_[value] = {&block, node.desc};
      if (&block == &root_) first_writers_.emplace(vars_[value], node.desc);
    });
    if (node.kind != Node::kControlFlow) continue;
    for (const Carried& carried : node.carried) births_[carried.current] = {&BodyOf(node)};
    Survey(node.body, BodyOf(node));
  }
}

Ref Writer::Add(VarDesc* var, bool nameless) {
  entries_.push_back({.var = var, .declared = Placeholder(*var), .nameless = nameless});
  return {static_cast<int>(entries_.size() - 1)};
}

Ref Writer::Forward(ValueId value) {
  const Ref ref = Add(vars_[value], false);
  entries_.back().forward = value;
  return ref;
}

Ref Writer::Named(const std::string& name) {
  VarDesc* var = root_.FindVarRecursive(name);
  OARLOCK_CHECK(var != nullptr, "the program has no variable ", name);
  return Add(var, false);
}

void Writer::NameOutput(const Node& node, int output) {
  const ValueId value = node.outputs[output];
  if (vars_[value] != nullptr) return;
  auto& desc = const_cast<OpDesc&>(*node.desc);
  const char* slot = node.op->outputs()[output].slot;
  vars_[value] = NewVariable(*desc.Block(), Join({desc.Type(), "@", slot}));
  last_values_[vars_[value]] = value;
  desc.SetOutput(slot, {vars_[value]->Name()});
  desc.InferShape();
}

std::string Writer::FreeName(const std::string& wanted, const char* separator) {
  std::string name = wanted;
  while (!names_.insert(name).second) name = Join({wanted, separator, counters_[wanted]++});
  return name;
}

VarDesc* Writer::NewVariable(BlockDesc& block, const std::string& stem, const VarDesc* model) {
  VarDesc* var = block.Var(FreeName(stem, ".tmp_"));
  model != nullptr ? DeclareLike(*var, *model) : var->SetType(DType::RAW);
  return var;
}

OpDesc& Writer::Append(BlockDesc& block, const std::string& type, size_t index) const {
  OpDesc& op = *block.InsertOp(std::min(index, block.OpSize()));
  op.SetType(type);
  op.SetAttr("op_role", int{kBackward});
  return op;
}

std::string Writer::Resolve(Ref ref, bool shape_only) {
  const Entry& entry = entries_[ref.id];
  if (entry.forward == kNoValue) return entry.var->Name();
  const Birth& birth = births_[entry.forward];
  const bool overwritten = last_values_.at(entry.var) != entry.forward;
  if (birth.block == &root_ && !overwritten) return entry.var->Name();
  if (const auto found = restored_.find(entry.forward); found != restored_.end()) {
    std::string& type = insertions_[found->second.insertion].type;
    if (!shape_only && type == "push_shape") type = "push";
    return found->second.name;
  }
  // As late as it can be, so that it does not come between ops that the plan would join.
  Insertion save{Insertion::kLast, birth.block};
  if (overwritten && birth.op != nullptr) save = {Insertion::kAfter, birth.block, birth.op};
  if (overwritten && birth.op == nullptr) {
    save = birth.block == &root_ ? Insertion{Insertion::kBefore, &root_, first_writers_.at(entry.var)}
                                 : Insertion{Insertion::kFirst, birth.block};
  }
  const size_t insertion = insertions_.size();
  return (restored_[entry.forward] = {Restore(*entry.var, std::move(save), shape_only), insertion}).name;
}

std::string Writer::Restore(const VarDesc& var, Insertion save, bool shape_only) {
  const bool in_loop = save.block != &root_;
  BlockDesc& home = in_loop ? *mirrors_.at(save.block) : root_;
  const VarDesc* restored = NewVariable(home, var.Name() + "@SAVED", &var);
  save.input = var.Name();
  save.type = !in_loop ? "assign" : shape_only ? "push_shape" : "push";
  save.output = restored->Name();
  if (in_loop) {
    OARLOCK_CHECK(Contains(Only(DType::LOD_TENSOR) | kRankTables, var.GetType()), "the gradient needs ", var.Name(),
                  " from every turn, but ", var.GetType(), " cannot be saved");
    VarDesc* stack = NewVariable(root_, var.Name() + "@STACK");
    stack->SetType(DType::LOD_TENSOR_ARRAY);
    stack->SetDataType(var.GetDataType());
    save.output = stack->Name();
    OpDesc& pop = Append(home, "pop");
    pop.SetInput("X", {stack->Name()});
    pop.SetOutput("Rest", {stack->Name()});
    pop.SetOutput("Out", {restored->Name()});
  }
  insertions_.push_back(std::move(save));
  return restored->Name();
}

Refs Writer::Emit(const std::string& type, const Backward::Arguments& arguments, const Backward::Attrs& attrs,
                  const Backward::Results& results) {
  paddle::framework::VariableNameMap inputs;
  for (const auto& [slot, refs] : arguments) {
    for (const Ref ref : refs) inputs[slot].push_back(Resolve(ref, ReadsOnlyShape(type, slot)));
  }
  OpDesc& op = Append(*current_, type);
  for (const auto& [slot, names] : inputs) op.SetInput(slot, names);
  for (const auto& [name, value] : attrs) op.SetAttr(name, value);
  std::vector<VarDesc*> outputs;
  for (const auto& [slot, count] : results) {
    std::vector<std::string> names(count);
    for (std::string& name : names) name = outputs.emplace_back(NewVariable(*current_, type + "@BACKWARD"))->Name();
    op.SetOutput(slot, names);
  }
  op.InferShape();

  Refs made;
  for (VarDesc* var : outputs) entries_[made.emplace_back(Add(var, true)).id].mentions.push_back(&op);
  for (const Backward::Argument& argument : arguments) {
    for (const Ref ref : argument.refs) entries_[ref.id].mentions.push_back(&op);
  }
  return made;
}

Ref Writer::NewState() { return Add(NewVariable(*current_, "carried@BACKWARD"), false); }

void Writer::Assign(Ref state, Ref value) {
  const std::string source = value ? Resolve(value, false) : "";
  OpDesc& op = Append(*current_, value ? "assign_if_any" : "nothing");
  if (value) op.SetInput("X", {source});
  if (value) entries_[value.id].mentions.push_back(&op);
  op.SetOutput("Out", {entries_[state.id].var->Name()});
  op.InferShape();
  entries_[state.id].declared = Placeholder(*entries_[state.id].var);
}

void Writer::BeginLoop(const Node& loop) {
  current_ = mirrors_[&BodyOf(loop)] = root_.Program()->AppendBlock(*current_);
  current_->SetForwardBlockID(BodyOf(loop).ID());
}

void Writer::EndLoop(const Node& loop) {
  const BlockDesc* body = std::exchange(current_, current_->ParentBlock());
  BlockDesc& outside = *loop.desc->Block();
  VarDesc* turns = NewVariable(outside, "turns@BACKWARD");
  turns->SetType(DType::LOD_TENSOR);
  turns->SetDataType(DType::INT64);
  turns->SetShape({1});
  const Backward::Attrs zero{{"dtype", int{DType::INT64}}, {"shape", std::vector<int64_t>{1}}};
  insertions_.push_back({Insertion::kBefore, &outside, loop.desc, "fill_constant", "", turns->Name(), zero});
  insertions_.push_back({Insertion::kLast, &BodyOf(loop), nullptr, "increment", turns->Name(), turns->Name()});
  const std::string count = &outside == &root_ ? turns->Name() : Restore(*turns, {Insertion::kLast, &outside}, false);

  OpDesc& op = Append(*current_, "repeat");
  op.SetInput("Count", {count});
  op.SetBlockAttr("sub_block", body);
}

std::string Writer::Publish(Ref ref, const std::string& name) {
  Entry& entry = entries_[ref.id];
  VarDesc* var = root_.Var(FreeName(name, "_"));
  DeclareLike(*var, *entry.var);
  if (!entry.nameless) {
    Assign(Add(var, false), ref);
    return var->Name();
  }
  const std::string old = entry.var->Name();
  for (OpDesc* op : entry.mentions) {
    op->RenameInput(old, var->Name());
    op->RenameOutput(old, var->Name());
  }
  root_.RemoveVar(old);
  entry.var = var;
  entry.nameless = false;
  return var->Name();
}

void Writer::Finish() {
  std::map<const OpDesc*, size_t> positions;
  for (size_t id = 0; id < root_.Program()->Size(); ++id) {
    const BlockDesc& block = root_.Program()->Block(id);
    for (size_t i = 0; i < block.OpSize(); ++i) positions[block.Op(i)] = i;
  }
  const auto position = [&](const Insertion& each) -> size_t {
    if (each.side == Insertion::kFirst) return 0;
    return each.side == Insertion::kLast ? SIZE_MAX
                                         : positions.at(each.anchor) + (each.side == Insertion::kAfter ? 1 : 0);
  };
  // From the back, so that the positions still hold.
  std::ranges::stable_sort(insertions_, std::greater(), position);
  for (const Insertion& each : insertions_) {
    OpDesc& op = Append(*each.block, each.type, position(each));
    if (!each.input.empty()) op.SetInput("X", {each.input});
    op.SetOutput("Out", {each.output});
    for (const auto& [name, value] : each.attrs) op.SetAttr(name, value);
  }
}

}  // namespace oarlock
