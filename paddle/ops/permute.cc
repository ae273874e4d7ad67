// All the elements in another order.
#include "paddle/ops/selection.h"

namespace oarlock {
namespace {

Walk Permuted(const DDim& dims, std::span<const int> order) {
  const Walk all = Walk::Over(dims);
  Walk walk;
  for (const int axis : order) walk.Add(all.axes[axis]);
  return walk;
}

struct Transposition : SelectorOfX {
  explicit Transposition(Op& op) : order(op.Required<std::vector<int>>("axis")) {
    op.IgnoreOutputs({"XShape"});
    const int rank = static_cast<int>(order.size());
    inverse.assign(rank, -1);
    for (int i = 0; i < rank; ++i) {
      order[i] = CheckedAxis(order[i], rank);
      OARLOCK_CHECK(std::exchange(inverse[order[i]], i) < 0, "the permutation has axis ", order[i], " twice");
    }
  }

  Selection Select(const Context& /*c*/, const DDim& dims) const {
    OARLOCK_CHECK(std::ssize(order) == dims.size(), "the permutation has ", order.size(), " axes but X has ",
                  dims.size());
    Selection selection{{}, Permuted(dims, order)};
    for (const int axis : order) selection.dims.push_back(dims[axis]);
    return selection;
  }

  std::vector<int> order;
  std::vector<int> inverse;
};

class Transpose final : public Selecting<Transposition> {
 public:
  using Selecting::Selecting;
  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("transpose2", {{"X", b.Grad(out_)}}, {{"axis", selector_.inverse}}));
  }
};

struct Reversal : SelectorOfX {
  explicit Reversal(Op& op) : axes(op.Required<std::vector<int>>("axis")) {}

  Selection Select(const Context& /*c*/, const DDim& dims) const {
    Selection selection{dims, Walk::Over(dims)};
    for (const int axis : axes) {
      auto& [size, stride] = selection.walk.axes[CheckedAxis(axis, dims.size())];
      if (stride <= 0 || size <= 0) continue;
      selection.walk.offset += (size - 1) * stride;
      stride = -stride;
    }
    return selection;
  }

  std::vector<int> axes;
};

class Reverse final : public Selecting<Reversal> {
 public:
  using Selecting::Selecting;
  void Gradient(Backward& b) const override { b.Set(x_, b.Call(type(), {{"X", b.Grad(out_)}}, b.attrs())); }
};

}  // namespace

OARLOCK_REGISTER_OPS {
  for (const char* type : {"transpose", "transpose2"}) Register<Transpose>(type, "Puts the axes in another order.");
  Register<Reverse>("reverse", "Reverses the order of the elements along some axes.");
}

}  // namespace oarlock
