#include "paddle/program/verifier.h"

#include <set>

#include "paddle/program/registry.h"

namespace oarlock {

std::vector<const BlockDesc*> BlocksUnder(const BlockDesc& block) {
  const ProgramDesc& program = *block.Program();
  std::vector<const BlockDesc*> blocks{&block};
  std::map<int, int> depths{{block.ID(), 0}};
  for (size_t next = 0; next < blocks.size(); ++next) {
    const int depth = depths[blocks[next]->ID()] + 1;
    for (const OpDesc* op : blocks[next]->AllOps()) {
      for (const int id : op->SubBlockIds()) {
        OARLOCK_CHECK(id > 0 && static_cast<size_t>(id) < program.Size(), op->Type(), ": its sub_block is ", id,
                      ", but the program's sub-blocks are 1 to ", program.Size() - 1);
        OARLOCK_CHECK(depths.emplace(id, depth).second, op->Type(), ": its sub_block, ", id,
                      ", is already the body of another op");
        OARLOCK_CHECK(depth <= ProgramDesc::kMaxNesting, "blocks can nest at most ", int{ProgramDesc::kMaxNesting},
                      " deep");
        blocks.push_back(&program.Block(id));
      }
    }
  }
  return blocks;
}

void Verify(const BlockDesc& block) {
  std::set<std::string> unknown;
  for (const BlockDesc* each : BlocksUnder(block)) {
    for (const OpDesc* op : each->AllOps()) {
      if (FindOp(op->Type()) == nullptr) unknown.insert(op->Type());
    }
  }
  if (unknown.empty()) return;
  Fail({"the program uses ops that Oarlock does not have: ", std::vector<std::string>(unknown.begin(), unknown.end())},
       ErrorCode::kUnimplemented);
}

void CheckNotLocalElsewhere(const BlockDesc& block, const std::string& name) {
  const ProgramDesc& program = *block.Program();
  if (block.HasVarRecursive(name)) return;
  for (size_t id = 0; id < program.Size(); ++id) {
    OARLOCK_CHECK(!program.Block(id).HasVar(name), "the variable ", name, " is local to block ", id,
                  ", the body of a loop or branch; to use it outside, assign it to a variable made before the loop");
  }
}

VarDesc& DeclarationFor(const OpDesc& op, const std::string& name) {
  if (VarDesc* var = op.Block()->FindVarRecursive(name)) return *var;
  CheckNotLocalElsewhere(*op.Block(), name);
  Fail({op.Type(), ": the program declares no variable '", name, "'; it may belong to another program",
        op.Origin().empty() ? "" : "\n  created at ", op.Origin()});
}

}  // namespace oarlock
