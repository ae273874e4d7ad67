// Ops whose result is a strided part or rearrangement of their input.
#pragma once

#include "paddle/device/strided_copy.h"
#include "paddle/ops/ops.h"

namespace oarlock {

// A product of sizes, which is unknown if either is. Throws if it is too large.
int64_t Times(int64_t a, int64_t b);

// Rows that stay as many stay the same sequences.
inline void KeepLoDIfSameRows(Tensor& out, const Tensor& x) {
  const bool same = out.dims().size() > 0 && x.dims().size() > 0 && out.dims()[0] == x.dims()[0];
  same ? out.ShareLoDWith(x) : out.DropLoD();
}

// In Infer, once the output has its shape: makes it a view of `source`, starting at that element.
void ViewFrom(Context& c, Output output, const Tensor& source, int64_t offset);

// The walk with only those positions on one axis.
inline Walk Narrowed(Walk walk, int axis, int64_t first, int64_t count) {
  walk.offset += first * walk.axes[axis].stride;
  walk.axes[axis].size = count;
  return walk;
}

// Sets the elements that the walk visits.
void FillPart(const Context& c, Tensor& target, const Walk& walk, double value);

// Between the elements that the walk visits and a tensor that holds just those.
void Read(const Context& c, const Tensor& source, const Walk& walk, Tensor& dense);
void Write(const Context& c, const Tensor& dense, const Walk& walk, Tensor& target);

// The op's inputs, apart from its first and Out@GRAD.
Backward::Arguments OtherInputs(Backward& b);
// For the op <type>_grad: emits <type> on the same inputs, with `value` as the first.
Ref CallForward(Backward& b, Ref value, const Backward::Attrs& attrs);

struct Selection {
  DDim dims;
  Walk walk;               // Not used while building.
  bool same_rows = false;  // Whether the LoD still holds.
};

// A Selector's constructor declares its slots and attributes on an Op, and its Select(c, dims) gives the Selection
// from a tensor of that shape. No element is selected twice.
template <typename Selector>
class Selecting : public Op {
 public:
  explicit Selecting(Binder& binder, TypeSet types = kTensors) : Op(binder), x_(In(Selector::kSlot, types)) {}

  void Infer(Context& c) const override {
    const Tensor& x = c[x_];
    const Selection selection = selector_.Select(c, x.dims());
    Tensor& out = c.Shape(out_, x.type(), selection.dims);
    if (selection.same_rows) out.ShareLoDWith(x);
    if (!c.building() && out.numel() > 0 && selection.walk.IsContiguous()) ViewFrom(c, out_, x, selection.walk.offset);
  }

  void Compute(Context& c) const override { Read(c, c[x_], selector_.Select(c, c[x_].dims()).walk, c[out_]); }

 protected:
  Input x_;
  Selector selector_{*this};
  Output out_ = Out("Out");
};

template <typename Selector>
class SelectingGradient final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    const Selection selection = selector_.Select(c, c[x_].dims());
    c.CheckShape(upstream_, selection.dims);
    const Tensor& out = c.ShapeLike(out_, c[x_]);
    c[out_].set_type(c[upstream_].type());
    if (!c.building() && out.numel() == c[upstream_].numel() && selection.walk.IsContiguous()) {
      ViewFrom(c, out_, c[upstream_], 0);
    }
  }

  void Compute(Context& c) const override {
    if (c[upstream_].numel() != c[out_].numel()) c.device().Fill(c[out_], 0);
    Write(c, c[upstream_], selector_.Select(c, c[x_].dims()).walk, c[out_]);
  }

  void Gradient(Backward& b) const override { b.Set(upstream_, CallForward(b, b.Grad(out_), b.attrs())); }

 private:
  Input x_ = ShapeIn(Selector::kSlot);
  Selector selector_{*this};
  Input upstream_ = In("Out@GRAD");
  Output out_ = Out(Selector::kGradientSlot);
};

// A base for the Selector of an op whose input is X.
struct SelectorOfX {
  static constexpr const char* kSlot = "X";
  static constexpr const char* kGradientSlot = "X@GRAD";
};

template <typename Selector, typename Forward = Selecting<Selector>>
void RegisterSelection(const std::string& type, const char* summary) {
  Register<Forward>(type.c_str(), summary);
  Register<SelectingGradient<Selector>>((type + "_grad").c_str(), "Puts a gradient where its elements came from.");
}

}  // namespace oarlock
