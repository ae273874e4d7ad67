#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "paddle/fluid/framework/op_desc.h"
#include "paddle/fluid/framework/var_desc.h"

namespace oarlock {
namespace proto {
class BlockDesc;
}
}  // namespace oarlock

namespace paddle {
namespace framework {

class ProgramDesc;

// A list of ops, and the variables local to it. Made by ProgramDesc::AppendBlock.
class BlockDesc {
 public:
  BlockDesc(ProgramDesc* program, int id, int parent) : program_(program), id_(id), parent_(parent) {}
  BlockDesc(const BlockDesc&) = delete;
  BlockDesc& operator=(const BlockDesc&) = delete;

  int ID() const { return id_; }
  int Parent() const { return parent_; }
  ProgramDesc* Program() const { return program_; }
  BlockDesc* ParentBlock() const;
  int ForwardBlockID() const { return forward_; }
  void SetForwardBlockID(int id);

  VarDesc* Var(const std::string& name) { return SharedVar(name).get(); }  // Finds it in this block, or declares it.
  VarDesc* FindVar(const std::string& name) const;
  VarDesc* FindVarRecursive(const std::string& name) const;
  bool HasVar(const std::string& name) const { return FindVar(name) != nullptr; }
  bool HasVarRecursive(const std::string& name) const { return FindVarRecursive(name) != nullptr; }
  std::vector<VarDesc*> AllVars() const;  // Sorted by name.
  void RemoveVar(const std::string& name);
  void RenameVar(const std::string& from, const std::string& to);  // In every op that sees it, too.

  size_t OpSize() const { return ops_.size(); }
  OpDesc* Op(size_t index) const { return SharedOp(index).get(); }
  std::vector<OpDesc*> AllOps() const;
  OpDesc* AppendOp() { return InsertOp(ops_.size()); }
  OpDesc* PrependOp() { return InsertOp(0); }
  OpDesc* InsertOp(size_t index);
  void RemoveOp(size_t begin, size_t end);

  // For the Python module, whose handles outlive a removal.
  std::shared_ptr<VarDesc> SharedVar(const std::string& name);
  const std::shared_ptr<OpDesc>& SharedOp(size_t index) const;

  void CopyFrom(const BlockDesc& other);
  void ReadProto(const oarlock::proto::BlockDesc& proto);
  void WriteProto(oarlock::proto::BlockDesc* proto) const;
  std::string Serialize() const;
  std::string ToText() const;

 private:
  ProgramDesc* program_;
  int id_;
  int parent_;
  int forward_ = -1;
  std::map<std::string, std::shared_ptr<VarDesc>> vars_;
  std::vector<std::shared_ptr<OpDesc>> ops_;
};

}  // namespace framework
}  // namespace paddle
