#include <algorithm>

#include "paddle/program/messages.h"

namespace paddle::framework {
namespace {

using Slots = google::protobuf::RepeatedPtrField<oarlock::proto::OpDesc::Var>;

VariableNameMap ReadSlots(const Slots& slots) {
  VariableNameMap names;
  for (const auto& slot : slots) names[slot.parameter()].assign(slot.arguments().begin(), slot.arguments().end());
  return names;
}

std::vector<std::string> Flatten(const VariableNameMap& slots) {
  std::vector<std::string> all;
  for (const auto& [slot, names] : slots) all.insert(all.end(), names.begin(), names.end());
  return all;
}

void SetSlot(Slots& slots, const std::string& name, const std::vector<std::string>& arguments) {
  const auto found = std::find_if(slots.begin(), slots.end(), [&](auto& slot) { return slot.parameter() == name; });
  auto& slot = found == slots.end() ? *slots.Add() : *found;
  slot.set_parameter(name);
  slot.mutable_arguments()->Assign(arguments.begin(), arguments.end());
}

void Rename(Slots& slots, const std::string& from, const std::string& to) {
  for (auto& slot : slots) std::replace(slot.mutable_arguments()->begin(), slot.mutable_arguments()->end(), from, to);
}

int FindAttr(const oarlock::proto::OpDesc& op, const std::string& name) {
  for (int i = 0; i < op.attrs_size(); ++i) {
    if (op.attrs(i).name() == name) return i;
  }
  return -1;
}

}  // namespace

OpDesc::OpDesc(BlockDesc* block)
    : block_(block),
      proto_(std::make_unique<oarlock::proto::OpDesc>()),
      draws_(std::make_shared<std::atomic<uint64_t>>(0)) {}

OpDesc::~OpDesc() = default;

oarlock::proto::OpDesc& OpDesc::MutableProto() {
  block_->Program()->Touch();
  return *proto_;
}

const std::string& OpDesc::Type() const { return proto_->type(); }
void OpDesc::SetType(const std::string& type) { MutableProto().set_type(type); }
void OpDesc::SetIsTarget(bool is_target) { MutableProto().set_is_target(is_target); }
std::string OpDesc::Serialize() const { return oarlock::MessageBytes(*proto_); }
std::string OpDesc::ToText() const { return oarlock::MessageText(*proto_); }

void OpDesc::CopyFrom(const OpDesc& other) {
  MutableProto() = other.Proto();
  origin_ = other.origin_;
}

VariableNameMap OpDesc::Inputs() const { return ReadSlots(proto_->inputs()); }
VariableNameMap OpDesc::Outputs() const { return ReadSlots(proto_->outputs()); }
std::vector<std::string> OpDesc::Input(const std::string& slot) const { return Inputs()[slot]; }
std::vector<std::string> OpDesc::Output(const std::string& slot) const { return Outputs()[slot]; }
std::vector<std::string> OpDesc::InputArgumentNames() const { return Flatten(Inputs()); }
std::vector<std::string> OpDesc::OutputArgumentNames() const { return Flatten(Outputs()); }

void OpDesc::SetInput(const std::string& slot, const std::vector<std::string>& names) {
  SetSlot(*MutableProto().mutable_inputs(), slot, names);
}

void OpDesc::SetOutput(const std::string& slot, const std::vector<std::string>& names) {
  SetSlot(*MutableProto().mutable_outputs(), slot, names);
}

void OpDesc::RenameInput(const std::string& from, const std::string& to) {
  Rename(*MutableProto().mutable_inputs(), from, to);
}

void OpDesc::RenameOutput(const std::string& from, const std::string& to) {
  Rename(*MutableProto().mutable_outputs(), from, to);
}

bool OpDesc::HasAttr(const std::string& name) const { return FindAttr(*proto_, name) >= 0; }

std::vector<std::string> OpDesc::AttrNames() const {
  std::vector<std::string> names;
  for (const auto& attr : proto_->attrs()) names.push_back(attr.name());
  return names;
}

Attribute OpDesc::GetAttr(const std::string& name) const {
  const int index = FindAttr(*proto_, name);
  OARLOCK_CHECK(index >= 0, "the op ", Type(), " has no attribute ", name);
  return oarlock::ReadAttribute(proto_->attrs(index));
}

void OpDesc::SetAttr(const std::string& name, const Attribute& value) {
  oarlock::proto::OpDesc::Attr stored;
  stored.set_name(name);
  oarlock::WriteAttribute(value, stored);
  const int index = FindAttr(*proto_, name);
  *(index < 0 ? MutableProto().add_attrs() : MutableProto().mutable_attrs(index)) = std::move(stored);
}

void OpDesc::RemoveAttr(const std::string& name) {
  if (const int index = FindAttr(*proto_, name); index >= 0) MutableProto().mutable_attrs()->DeleteSubrange(index, 1);
}

int OpDesc::GetBlockAttrId(const std::string& name) const {
  const Attribute value = GetAttr(name);
  OARLOCK_CHECK(value.type == proto::BLOCK, "the attribute ", name, " of ", Type(), " does not name a block");
  return value.As<int>();
}

void OpDesc::SetBlockAttr(const std::string& name, const BlockDesc* block) {
  SetAttr(name, Attribute(block->ID()).ConvertTo(proto::BLOCK));
}

std::vector<int> OpDesc::SubBlockIds() const {
  std::vector<int> ids;
  for (const auto& attr : proto_->attrs()) {
    if (attr.type() == oarlock::proto::BLOCK) ids.push_back(attr.block_idx());
    if (attr.type() == oarlock::proto::BLOCKS)
      ids.insert(ids.end(), attr.blocks_idx().begin(), attr.blocks_idx().end());
  }
  return ids;
}

}  // namespace paddle::framework
