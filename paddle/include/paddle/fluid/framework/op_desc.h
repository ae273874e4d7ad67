#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "paddle/fluid/framework/attribute.h"

namespace oarlock {
namespace proto {
class OpDesc;
}
}  // namespace oarlock

namespace paddle {
namespace framework {

class BlockDesc;

using VariableNameMap = std::map<std::string, std::vector<std::string>>;

// One op of a block: its type, the variables in its slots, and its attributes. Made by BlockDesc::AppendOp.
class OpDesc {
 public:
  explicit OpDesc(BlockDesc* block);
  ~OpDesc();

  const std::string& Type() const;
  void SetType(const std::string& type);
  BlockDesc* Block() const { return block_; }

  VariableNameMap Inputs() const;
  VariableNameMap Outputs() const;
  std::vector<std::string> Input(const std::string& slot) const;  // Empty if the slot is absent.
  std::vector<std::string> Output(const std::string& slot) const;
  std::vector<std::string> InputArgumentNames() const;
  std::vector<std::string> OutputArgumentNames() const;
  void SetInput(const std::string& slot, const std::vector<std::string>& names);
  void SetOutput(const std::string& slot, const std::vector<std::string>& names);
  void RenameInput(const std::string& from, const std::string& to);
  void RenameOutput(const std::string& from, const std::string& to);

  bool HasAttr(const std::string& name) const;
  std::vector<std::string> AttrNames() const;
  Attribute GetAttr(const std::string& name) const;
  proto::AttrType GetAttrType(const std::string& name) const { return GetAttr(name).type; }
  void SetAttr(const std::string& name, const Attribute& value);
  void RemoveAttr(const std::string& name);
  int GetBlockAttrId(const std::string& name) const;
  void SetBlockAttr(const std::string& name, const BlockDesc* block);
  std::vector<int> SubBlockIds() const;  // Of every attribute that names blocks.

  void SetIsTarget(bool is_target);
  void CopyFrom(const OpDesc& other);

  // Checks the op against its declaration, adds the attributes that it leaves out, and sets the shape, element type
  // and LoD level of its outputs in the block.
  void InferShape();

  // The user's line that made the op, for error messages. It is not saved.
  const std::string& Origin() const { return origin_; }
  void SetOrigin(const std::string& origin) { origin_ = origin; }

  // How often a seeded op has drawn, across all plans of the program.
  const std::shared_ptr<std::atomic<uint64_t>>& Draws() const { return draws_; }

  const oarlock::proto::OpDesc& Proto() const { return *proto_; }
  oarlock::proto::OpDesc& MutableProto();
  std::string Serialize() const;
  std::string ToText() const;

 private:
  BlockDesc* block_;
  std::unique_ptr<oarlock::proto::OpDesc> proto_;
  std::string origin_;
  std::shared_ptr<std::atomic<uint64_t>> draws_;
};

}  // namespace framework
}  // namespace paddle
