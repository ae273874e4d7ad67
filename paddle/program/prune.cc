#include "paddle/program/prune.h"

#include <algorithm>
#include <set>

#include "paddle/program/messages.h"
#include "paddle/program/verifier.h"

namespace oarlock {
namespace {

using Names = std::set<std::string>;

// The names that an op reads and writes, in the blocks under it too.
struct Access {
  explicit Access(const OpDesc& op) {
    Add(op);
    for (const int id : op.SubBlockIds()) {
      for (const BlockDesc* block : BlocksUnder(op.Block()->Program()->Block(id))) {
        for (const OpDesc* inner : block->AllOps()) Add(*inner);
      }
    }
  }

  void Add(const OpDesc& op) {
    for (std::string& name : op.InputArgumentNames()) reads.insert(std::move(name));
    for (std::string& name : op.OutputArgumentNames()) writes.insert(std::move(name));
  }

  Names reads;
  Names writes;
};

using Filter = std::function<bool(const OpDesc&)>;

void CopyOp(const OpDesc& op, BlockDesc& to, const Filter& keep);

int CopyBlock(const BlockDesc& block, BlockDesc& parent, const Filter& keep) {
  BlockDesc& copy = *parent.Program()->AppendBlock(parent);
  for (const VarDesc* var : block.AllVars()) copy.Var(var->Name())->MutableProto() = var->Proto();
  for (const OpDesc* op : block.AllOps()) CopyOp(*op, copy, keep);
  return copy.ID();
}

void CopyOp(const OpDesc& op, BlockDesc& to, const Filter& keep) {
  if (keep && !keep(op)) return;
  OpDesc& copy = *to.AppendOp();
  copy.CopyFrom(op);
  for (const std::string& name : op.AttrNames()) {
    Attribute value = op.GetAttr(name);
    if (value.type != AttrType::BLOCK && value.type != AttrType::BLOCKS) continue;
    for (int64_t& id : value.integers) id = CopyBlock(op.Block()->Program()->Block(id), to, keep);
    copy.SetAttr(name, value);
  }
}

}  // namespace

std::unique_ptr<ProgramDesc> Prune(const ProgramDesc& program, const std::vector<std::string>& feeds,
                                   const std::vector<std::string>& targets) {
  const BlockDesc& block = program.Block(0);
  BlocksUnder(block);
  const Names fed(feeds.begin(), feeds.end());
  Names named = fed;
  named.insert(targets.begin(), targets.end());
  for (const std::string& name : named) {
    CheckNotLocalElsewhere(block, name);
    OARLOCK_CHECK(block.HasVar(name), "the program has no variable ", name);
  }

  // A fed variable stands for what its first writer made; later ops may still change it in place.
  std::vector<OpDesc*> ops = block.AllOps();
  Names unseen = fed;
  std::erase_if(ops, [&](const OpDesc* op) {
    const Access access(*op);
    for (const std::string& name : op->Type() == "fetch" ? Names() : access.reads) unseen.erase(name);
    const bool replaced = std::ranges::any_of(access.writes, [&](const auto& name) { return unseen.erase(name) > 0; });
    return replaced || op->Type() == "feed" || op->Type() == "fetch";
  });

  Names needed(targets.begin(), targets.end());
  std::vector<const OpDesc*> kept;
  for (auto op = ops.rbegin(); op != ops.rend(); ++op) {
    const Access access(**op);
    if (std::ranges::none_of(access.writes, [&](const std::string& name) { return needed.contains(name); })) continue;
    kept.push_back(*op);
    for (const std::string& name : access.writes) {
      // A loop, a branch or a write to an array may leave the earlier value standing.
      const VarDesc* var = block.FindVar(name);
      if ((*op)->SubBlockIds().empty() && var != nullptr && var->GetType() != DType::LOD_TENSOR_ARRAY)
        needed.erase(name);
    }
    needed.insert(access.reads.begin(), access.reads.end());
    named.insert(access.reads.begin(), access.reads.end());
    named.insert(access.writes.begin(), access.writes.end());
  }

  std::unique_ptr<ProgramDesc> pruned = program.CopyWithoutBlocks();
  BlockDesc& copy = *pruned->MutableBlock(0);
  for (const VarDesc* var : block.AllVars()) {
    if (named.contains(var->Name())) copy.Var(var->Name())->MutableProto() = var->Proto();
  }
  for (auto op = kept.rbegin(); op != kept.rend(); ++op) CopyOp(**op, copy, nullptr);
  return pruned;
}

std::unique_ptr<ProgramDesc> ForwardOnly(const ProgramDesc& program) {
  const BlockDesc& block = program.Block(0);
  Names forward;
  Names training;
  const auto trains = [](const OpDesc& op) { return (RoleOf(op) & (kBackward | kOptimize)) != 0; };
  for (const BlockDesc* each : BlocksUnder(block)) {
    for (const OpDesc* op : each->AllOps()) {
      Access access(*op);
      for (Names* names : {&access.reads, &access.writes}) (trains(*op) ? training : forward).merge(*names);
    }
  }

  std::unique_ptr<ProgramDesc> result = program.CopyWithoutBlocks();
  BlockDesc& copy = *result->MutableBlock(0);
  for (const VarDesc* var : block.AllVars()) {
    if (forward.contains(var->Name()) || !training.contains(var->Name()))
      copy.Var(var->Name())->MutableProto() = var->Proto();
  }
  // A schedule can still be read, but a test run must not move it on.
  const auto advances = [](const OpDesc& op) {
    const std::vector<std::string> writes = op.OutputArgumentNames();
    return (RoleOf(op) & kLearningRate) != 0 && op.SubBlockIds().empty() &&
           std::ranges::any_of(writes, [&](const auto& name) { return DeclarationFor(op, name).Persistable(); });
  };
  for (const OpDesc* op : block.AllOps())
    CopyOp(*op, copy, [&](const OpDesc& each) { return !trains(each) && !advances(each); });
  for (const BlockDesc* each : BlocksUnder(copy)) {
    for (OpDesc* op : each->AllOps()) {
      if (op->HasAttr("is_test")) op->SetAttr("is_test", true);
    }
  }
  return result;
}

}  // namespace oarlock
