#include "paddle/ops/elementwise/broadcasting.h"

#include "paddle/device/formula.h"
#include "paddle/ops/reductions/reduce.h"

namespace oarlock {

DDim Broadcasted(const DDim& a, const DDim& b) {
  if (a.size() < b.size()) return Broadcasted(b, a);
  DDim dims = a;
  for (int axis = 0; axis < b.size(); ++axis) {
    int64_t& size = dims[a.size() - b.size() + axis];
    OARLOCK_CHECK(size == 1 || b[axis] == 1 || Agree(size, b[axis]), "the sizes ", size, " and ", b[axis],
                  " do not match");
    if (b[axis] != 1 && (size == 1 || size < 0)) size = b[axis];
  }
  return dims;
}

int Broadcasting::Rank(const Context& c) const {
  int rank = 0;
  for (int i = 0; i < std::ssize(inputs()); ++i) rank = std::max(rank, c[Input{i, 1}].dims().size());
  return rank;
}

int Broadcasting::AxisOf(const Context& c, int input) const {
  return Alignment(BroadcastAxis(c, input), c[Input{input, 1}].dims().size(), c[Output{0, 1}].dims().size());
}

void Broadcasting::Broadcast(Context& c, DType type) const {
  const int rank = Rank(c);
  Tensor& out = c[Output{0, 1}];
  out.set_type(type);
  DDim& dims = out.mutable_dims() = {};
  while (dims.size() < rank) dims.push_back(1);
  for (int i = 0; i < std::ssize(inputs()); ++i) {
    const DDim& own = c[Input{i, 1}].dims();
    const int first = Alignment(BroadcastAxis(c, i), own.size(), rank);
    for (int axis = 0; axis < own.size(); ++axis) {
      if (own[axis] == 1) continue;
      OARLOCK_CHECK(first < rank - axis, "the shape ", own, " does not fit into ", rank, " axes from axis ", first);
      int64_t& size = dims[first + axis];
      OARLOCK_CHECK(size == 1 || Agree(size, own[axis]), "the shapes do not broadcast: axis ", first + axis, " is ",
                    size, " in one and ", own[axis], " in the other");
      if (size == 1 || size < 0) size = own[axis];
    }
  }
  const Tensor& first = c[Input{0, 1}];
  if (first.NumLevels() > 0 && first.dims().size() > 0 && Agree(first.dims()[0], dims[0])) out.ShareLoDWith(first);
}

namespace {

class Formula final : public Broadcasting {
 public:
  explicit Formula(Binder& binder) : Broadcasting(binder) {
    expression_ = FromSteps(Attr<std::vector<std::string>>("steps", {"input 0"}), x_.count);
    axes_.resize(x_.count);
  }
  int BroadcastAxis(const Context& /*c*/, int input) const override { return axes_[input]; }
  void Infer(Context& c) const override { Broadcast(c, c[x_].type()); }

 private:
  Input x_ = In("X", kTensors, kMany);
  Output out_ = Out("Out");
  std::vector<int> axes_ = Attr<std::vector<int>>("axes", {});
};

// Relates a tensor to a larger one over which it repeats.
class Repetition : public Op {
 public:
  explicit Repetition(Binder& binder) : Op(binder) { Add(kReshapes); }

 protected:
  // The axes of `whole` along which `part` repeats.
  AxisSet RepeatedAxes(const DDim& part, const DDim& whole) const {
    const int first = Alignment(axis_, part.size(), whole.size());
    AxisSet repeated = AllAxes(whole.size());
    for (int axis = 0; axis < part.size(); ++axis) {
      if (part[axis] == 1) continue;
      OARLOCK_CHECK(first >= -axis && first < whole.size() - axis && Agree(part[axis], whole[first + axis]),
                    "the shape ", part, " does not repeat to ", whole);
      repeated &= ~(1U << (first + axis));
    }
    return repeated;
  }

  // Makes the output a view if nothing repeats.
  void ShapeOutput(Context& c) const {
    if (!c.building() && c[x_].numel() == c[like_].numel()) c.Alias(out_, c[x_]);
    c.ShapeLike(out_, c[like_]).set_type(c[x_].type());
  }

  Input x_ = In("X", kNumbers);
  Input like_ = ShapeIn("Like");
  Output out_ = Out("Out");
  int axis_ = Attr("axis", -1);
};

class SumTo final : public Repetition {
 public:
  using Repetition::Repetition;
  void Infer(Context& c) const override {
    RepeatedAxes(c[like_].dims(), c[x_].dims());
    ShapeOutput(c);
  }
  void Compute(Context& c) const override {
    ReduceAxes(c, Reduction::kSum, c[x_], RepeatedAxes(c[like_].dims(), c[x_].dims()), c[out_]);
  }
  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("repeat_to", {{"X", b.Grad(out_)}, {"Like", b[x_]}}, b.attrs()));
  }
};

class RepeatTo final : public Repetition {
 public:
  using Repetition::Repetition;
  void Infer(Context& c) const override {
    RepeatedAxes(c[x_].dims(), c[like_].dims());
    ShapeOutput(c);
  }
  void Compute(Context& c) const override {
    c.Apply(copy_, {{&c[x_], Alignment(axis_, c[x_].dims().size(), c[out_].dims().size())}}, {&c[out_]});
  }
  void Gradient(Backward& b) const override { b.Set(x_, b.SumTo(b.Grad(out_), b[x_], axis_)); }

 private:
  Expression copy_ = Term::Input(0);
};

class ReshapeLike final : public Op {
 public:
  explicit ReshapeLike(Binder& binder) : Op(binder) { Add(kView); }
  void Infer(Context& c) const override {
    OARLOCK_CHECK(Agree(Extent(c[x_].dims()), Extent(c[like_].dims())), "X and Like must have as many elements");
    c[out_].ShareDataWith(c[x_]).Resize(c[like_].dims()).ShareLoDWith(c[like_]);
  }
  void Gradient(Backward& b) const override { b.Set(x_, b.ReshapeLike(b.Grad(out_), b[x_])); }

 private:
  Input x_ = In("X");
  Input like_ = ShapeIn("Like");
  Output out_ = Out("Out");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Formula>("formula", "An elementwise formula of its inputs; the gradient of any elementwise op.");
  Register<SumTo>("sum_to", "Sums X over the axes along which Like would repeat.");
  Register<RepeatTo>("repeat_to", "Repeats X to the shape of Like.");
  Register<ReshapeLike>("reshape_like", "The elements of X with the shape and LoD of Like.");
}

}  // namespace oarlock
