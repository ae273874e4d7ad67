#include "paddle/program/cursor.h"

namespace oarlock {

OpDesc& Cursor::Add(const std::string& type, const Slots& inputs, const Slots& outputs, const Attrs& attrs) {
  OpDesc& op = *block_.InsertOp(position_++);
  op.SetType(type);
  for (const auto& [slot, names] : inputs) op.SetInput(slot, names);
  for (const auto& [slot, names] : outputs) op.SetOutput(slot, names);
  for (const auto& [name, value] : attrs) op.SetAttr(name, value);
  return op;
}

std::string Cursor::NewVariable(DType kind) {
  std::string name;
  do {
    name = Join({"rewritten_", block_.ID(), ".tmp_", block_.OpSize(), "_", made_++});
  } while (block_.HasVarRecursive(name));
  block_.Var(name)->SetType(kind);
  if (kind == DType::LOD_TENSOR || kind == DType::LOD_TENSOR_ARRAY) block_.Var(name)->SetDataType(DType::FP32);
  return name;
}

std::string Cursor::Call(const std::string& type, const Slots& inputs, const Attrs& attrs, DType kind) {
  std::string name = NewVariable(kind);
  Add(type, inputs, {{"Out", {name}}}, attrs);
  return name;
}

std::string Cursor::Zero(DType type) {
  return Call("fill_constant", {}, {{"dtype", int{type}}, {"shape", std::vector<int64_t>{1}}});
}

}  // namespace oarlock
