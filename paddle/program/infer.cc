// Runs an op's shape function on what the program declares, while it is being built.

#include <numeric>

#include "paddle/program/binder.h"
#include "paddle/program/context.h"
#include "paddle/program/verifier.h"

namespace oarlock {
namespace {

// A loop or branch may not run, so a size that it changes outside itself is no longer known.
void Declare(const Variable& value, VarDesc& var, bool from_inner_block) {
  if (!value.IsInitialized() || var.GetType() == DType::FETCH_LIST) return;
  var.SetType(value.Type());
  if (value.IsType<SelectedRows>()) {
    var.SetDataType(value.Get<SelectedRows>().value().type());
    return var.SetShape(paddle::framework::vectorize(value.Get<SelectedRows>().GetCompleteDims()));
  }
  if (value.IsType<RankTable>() || (value.IsType<TensorArray>() && value.Get<TensorArray>().empty())) return;
  const Tensor& tensor = value.IsType<Tensor>() ? value.Get<Tensor>() : value.Get<TensorArray>()[0];
  var.SetDataType(tensor.type());
  std::vector<int64_t> shape = paddle::framework::vectorize(tensor.dims());
  const std::vector<int64_t> before = var.GetShape();
  for (size_t axis = 0; from_inner_block && before.size() == shape.size() && axis < shape.size(); ++axis) {
    if (!Agree(shape[axis], before[axis])) shape[axis] = kUnknown;
  }
  var.SetShape(shape);
  var.SetLoDLevel(static_cast<int>(tensor.NumLevels()));
}

void Infer(OpDesc& desc) {
  const std::unique_ptr<Op> op = MakeOp(desc);
  const size_t inputs = op->inputs().size();
  std::vector<Variable> values(inputs + op->outputs().size());
  std::vector<ValueId> ids(values.size());
  std::iota(ids.begin(), ids.end(), 0);
  bool shapeless = false;
  for (size_t i = 0; i < inputs; ++i) {
    const Operand& operand = op->inputs()[i];
    values[i] = Placeholder(DeclarationFor(desc, operand.variable));
    if (operand.updates >= 0) values[inputs + operand.updates] = values[i];
    shapeless |= values[i].IsType<Tensor>() && values[i].Get<Tensor>().dims().size() == 0;
  }

  const Context::Resources resources{values.data()};
  Context c(*op, resources, ids.data(), ids.data() + inputs);
  try {
    c.CheckTypes();
    op->Infer(c);
  } catch (const EnforceNotMet& error) {
    // A variable that was declared without a shape may still turn out to have the right one.
    if (shapeless) return;
    op->Blame(error, &c);
  }
  for (size_t i = 0; i < op->outputs().size(); ++i) {
    const std::string& name = op->outputs()[i].variable;
    if (!name.empty()) Declare(values[inputs + i], DeclarationFor(desc, name), !desc.Block()->HasVar(name));
  }
}

}  // namespace
}  // namespace oarlock

void paddle::framework::OpDesc::InferShape() {
  oarlock::Infer(*this);
  for (const oarlock::Schema::Attr& attr : oarlock::GetOp(Type()).schema().attrs) {
    if (attr.presence == oarlock::kAdded && !HasAttr(attr.name)) SetAttr(attr.name, attr.fallback);
  }
}
