#include "paddle/program/messages.h"

namespace paddle::framework {

BlockDesc* BlockDesc::ParentBlock() const { return parent_ < 0 ? nullptr : program_->MutableBlock(parent_); }

void BlockDesc::SetForwardBlockID(int id) {
  program_->Touch();
  forward_ = id;
}

std::shared_ptr<VarDesc> BlockDesc::SharedVar(const std::string& name) {
  std::shared_ptr<VarDesc>& var = vars_[name];
  if (!var) {
    program_->Touch();
    var = std::make_shared<VarDesc>(this, name);
  }
  return var;
}

VarDesc* BlockDesc::FindVar(const std::string& name) const {
  const auto found = vars_.find(name);
  return found == vars_.end() ? nullptr : found->second.get();
}

VarDesc* BlockDesc::FindVarRecursive(const std::string& name) const {
  for (const BlockDesc* block = this; block != nullptr; block = block->ParentBlock()) {
    if (VarDesc* var = block->FindVar(name)) return var;
  }
  return nullptr;
}

std::vector<VarDesc*> BlockDesc::AllVars() const {
  std::vector<VarDesc*> all;
  all.reserve(vars_.size());
  for (const auto& [name, var] : vars_) all.push_back(var.get());
  return all;
}

void BlockDesc::RemoveVar(const std::string& name) {
  program_->Touch();
  vars_.erase(name);
}

void BlockDesc::RenameVar(const std::string& from, const std::string& to) {
  VarDesc* var = FindVar(from);
  OARLOCK_CHECK(var != nullptr, "block ", id_, " has no variable ", from);
  OARLOCK_CHECK(!HasVar(to), "block ", id_, " already has a variable ", to);
  for (size_t id = id_; id < program_->Size(); ++id) {
    const BlockDesc& block = program_->Block(id);
    if (block.FindVarRecursive(from) != var) continue;
    for (OpDesc* op : block.AllOps()) {
      op->RenameInput(from, to);
      op->RenameOutput(from, to);
    }
  }
  auto entry = vars_.extract(from);
  entry.key() = to;
  vars_.insert(std::move(entry));
  var->MutableProto().set_name(to);
}

const std::shared_ptr<OpDesc>& BlockDesc::SharedOp(size_t index) const {
  if (index >= ops_.size()) {
    oarlock::Fail({"block ", id_, " has ", ops_.size(), " ops, so no op ", index}, platform::ErrorCode::kOutOfRange);
  }
  return ops_[index];
}

std::vector<OpDesc*> BlockDesc::AllOps() const {
  std::vector<OpDesc*> all;
  all.reserve(ops_.size());
  for (const auto& op : ops_) all.push_back(op.get());
  return all;
}

OpDesc* BlockDesc::InsertOp(size_t index) {
  OARLOCK_CHECK(index <= ops_.size(), "block ", id_, " has ", ops_.size(), " ops, so none can go at ", index);
  program_->Touch();
  return ops_.insert(ops_.begin() + static_cast<ptrdiff_t>(index), std::make_shared<OpDesc>(this))->get();
}

void BlockDesc::RemoveOp(size_t begin, size_t end) {
  OARLOCK_CHECK(begin <= end && end <= ops_.size(), "block ", id_, " has ", ops_.size(), " ops, so not ops ", begin,
                " to ", end);
  program_->Touch();
  ops_.erase(ops_.begin() + static_cast<ptrdiff_t>(begin), ops_.begin() + static_cast<ptrdiff_t>(end));
}

void BlockDesc::CopyFrom(const BlockDesc& other) {
  forward_ = other.forward_;
  for (const auto& [name, var] : other.vars_) Var(name)->MutableProto() = var->Proto();
  for (const auto& op : other.ops_) AppendOp()->CopyFrom(*op);
}

void BlockDesc::ReadProto(const oarlock::proto::BlockDesc& proto) {
  forward_ = proto.forward_block_idx();
  for (const auto& var : proto.vars()) Var(var.name())->MutableProto() = var;
  for (const auto& op : proto.ops()) AppendOp()->MutableProto() = op;
}

void BlockDesc::WriteProto(oarlock::proto::BlockDesc* proto) const {
  proto->set_idx(id_);
  proto->set_parent_idx(parent_);
  if (forward_ != -1) proto->set_forward_block_idx(forward_);
  for (const auto& [name, var] : vars_) *proto->add_vars() = var->Proto();
  for (const auto& op : ops_) *proto->add_ops() = op->Proto();
}

std::string BlockDesc::Serialize() const {
  oarlock::proto::BlockDesc proto;
  WriteProto(&proto);
  return oarlock::MessageBytes(proto);
}

std::string BlockDesc::ToText() const {
  oarlock::proto::BlockDesc proto;
  WriteProto(&proto);
  return oarlock::MessageText(proto);
}

}  // namespace paddle::framework
