// The stacks on which a loop leaves each turn's values for its backward loop.
#include "paddle/core/lod.h"
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

// A rank table travels as a tensor without elements, whose LoD gives the same table.
Tensor AsTensor(const RankTable& table) {
  std::vector<size_t> lengths(table.items().size());
  for (const auto& [index, length] : table.items()) lengths[index] = length;
  LoD lod = table.coarse_lod();
  lod.push_back(paddle::framework::ConvertToOffsetBasedLoD({lengths})[0]);
  Tensor tensor;
  tensor.set_lod(std::move(lod));
  tensor.set_type(DType::LOD_RANK_TABLE);
  return tensor;
}

class Push final : public Op {
 public:
  Push(Binder& binder, bool shape_only)
      : Op(binder), x_(shape_only ? ShapeIn("X") : In("X", kTensors | kRankTables)), out_(Updated("Out")) {
    Add(kView);
  }

  void Infer(Context& c) const override {
    if (c.building()) return;
    TensorArray& stack = c.Array(out_);
    stack.push_back(c.Var(x_).IsType<RankTable>() ? AsTensor(c.Table(x_)) : c[x_]);
    if (inputs()[0].shape_only) stack.back().Release();
  }

 private:
  Input x_;
  Output out_;
};

class Pop final : public Op {
 public:
  explicit Pop(Binder& binder) : Op(binder) { Add(kView); }

  void Infer(Context& c) const override {
    if (c.building()) return;
    TensorArray& stack = c.Array(rest_);
    OARLOCK_CHECK(!stack.empty(), "the stack is empty");
    if (const Tensor& top = stack.back(); top.type() == DType::LOD_RANK_TABLE) {
      c.Var(out_).GetMutable<RankTable>()->Reset(top.lod(), top.NumLevels() - 1);
    } else {
      c[out_] = std::move(stack.back());
    }
    stack.pop_back();
  }

  void Gradient(Backward& /*b*/) const override {
    Fail({"gradients of gradients do not pass through loops or branches"}, ErrorCode::kUnimplemented);
  }

 private:
  Input x_ = In("X", kArrays);
  Output out_ = Out("Out");
  Output rest_ = Updated("Rest", x_);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Push>("push", "Puts a tensor or rank table on a stack.", false);
  Register<Push>("push_shape", "Puts a tensor's type, shape and LoD on a stack.", true);
  Register<Pop>("pop", "Takes the top entry off a stack.");
}

}  // namespace oarlock
