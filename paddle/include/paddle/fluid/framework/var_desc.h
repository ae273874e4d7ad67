#pragma once

#include <memory>
#include <string>
#include <vector>

#include "paddle/fluid/framework/data_type.h"

namespace oarlock {
namespace proto {
class VarDesc;
}
}  // namespace oarlock

namespace paddle {
namespace framework {

class BlockDesc;

// What a block declares about a variable. Made by BlockDesc::Var.
class VarDesc {
 public:
  VarDesc(BlockDesc* block, const std::string& name);
  ~VarDesc();

  const std::string& Name() const;
  BlockDesc* Block() const { return block_; }
  proto::VarType::Type GetType() const;
  void SetType(proto::VarType::Type type);
  bool Persistable() const;
  void SetPersistable(bool persistable);
  bool NeedCheckFeed() const;
  void SetNeedCheckFeed(bool check);

  // Of the tensor, or of an array's elements. Other kinds of variable have none of these, and throw when one is set.
  std::vector<int64_t> GetShape() const;
  void SetShape(const std::vector<int64_t>& shape);
  proto::VarType::Type GetDataType() const;
  void SetDataType(proto::VarType::Type type);
  int GetLoDLevel() const;
  void SetLoDLevel(int level);

  const oarlock::proto::VarDesc& Proto() const { return *proto_; }
  oarlock::proto::VarDesc& MutableProto();
  std::string Serialize() const;
  std::string ToText() const;

 private:
  BlockDesc* block_;
  std::unique_ptr<oarlock::proto::VarDesc> proto_;
};

}  // namespace framework
}  // namespace paddle
