#include "paddle/program/generation.h"

#include <algorithm>

#include "paddle/program/registry.h"

namespace oarlock {
namespace {

bool Differs(const OpDesc& op) {
  const OpInfo* info = FindOp(op.Type());
  return info != nullptr && !op.HasAttr(Generation::kAttr) &&
         std::ranges::count(info->schema().attrs, Generation::kAttr, &Schema::Attr::name) > 0;
}

bool HasResultWithoutAxes(const OpDesc* op) {
  return std::ranges::any_of(op->Output("Out"), [&](const std::string& name) {
    const VarDesc* var = op->Block()->FindVarRecursive(name);
    return var != nullptr && var->GetType() == DType::LOD_TENSOR && var->GetShape().empty();
  });
}

void WrapIfAttributesVary(OpDesc& op) {
  std::vector<std::string> names;
  for (const std::string& name : op.AttrNames()) {
    const AttrType type = op.GetAttrType(name);
    if (type != AttrType::VAR && type != AttrType::VARS) continue;
    op.SetInput(name + kAttributeSlot, op.GetAttr(name).strings);
    op.RemoveAttr(names.emplace_back(name));
  }
  if (names.empty()) return;
  op.SetAttr("wrapped_type", op.Type());
  op.SetAttr("tensor_attrs", names);
  op.SetType(kWithTensorAttributes);
}

}  // namespace

void MarkSecondGeneration(ProgramDesc& program) {
  std::vector<OpDesc*> ops;
  for (size_t id = 0; id < program.Size(); ++id) {
    std::ranges::copy_if(program.MutableBlock(id)->AllOps(), std::back_inserter(ops),
                         [](const OpDesc* op) { return Differs(*op); });
  }
  // A build between releases writes the version 0.
  auto version = static_cast<int>(program.Version());
  if (version < Generation::kSecond) {
    version = std::ranges::any_of(ops, HasResultWithoutAxes) ? Generation::kWithoutAxes : Generation::kSecond;
  }
  for (OpDesc* op : ops) op->SetAttr(Generation::kAttr, version);
  for (size_t id = 0; id < program.Size(); ++id) {
    for (OpDesc* op : program.MutableBlock(id)->AllOps()) WrapIfAttributesVary(*op);
  }
}

}  // namespace oarlock
