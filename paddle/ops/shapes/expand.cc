// Tiling a tensor.
#include "paddle/ops/common/selection.h"
#include "paddle/ops/elementwise/broadcasting.h"

namespace oarlock {
namespace {

// With axes of size 1 in front.
DDim Padded(const DDim& dims, int rank) {
  DDim padded;
  while (padded.size() + dims.size() < rank) padded.push_back(1);
  for (const int64_t size : dims) padded.push_back(size);
  return padded;
}

void Tile(const Context& c, const Tensor& x, Tensor& out) {
  if (out.numel() == 0) return;
  const Walk tile = Walk::Over(Padded(x.dims(), out.dims().size()));
  Walk walk;
  for (int i = 0; i < tile.rank; ++i) {
    walk.Add({out.dims()[i] / tile.axes[i].size, 0});
    walk.Add(tile.axes[i]);
  }
  Read(c, x, walk, out);
}

// Checks that `whole` is made of copies of `part`.
void CheckTiles(const DDim& part, const DDim& whole) {
  const DDim tile = Padded(part, whole.size());
  bool fits = tile.size() == whole.size();
  for (int i = 0; fits && i < tile.size(); ++i) {
    fits = tile[i] < 0 || whole[i] <= 0 || (tile[i] > 0 && whole[i] % tile[i] == 0);
  }
  OARLOCK_CHECK(fits, "the shape ", whole, " is not a multiple of ", tile, " on each axis");
}

class Tiling : public Op {
 public:
  using Op::Op;

  void Compute(Context& c) const final { Tile(c, c[x_], c[out_]); }

  void Gradient(Backward& b) const final { b.Set(x_, b.Call("sum_tiles", {{"X", b.Grad(out_)}, {"Like", b[x_]}})); }

 protected:
  Input x_ = In("X");
  Output out_ = Out("Out");
};

class Expand final : public Tiling {
 public:
  using Tiling::Tiling;

  void Infer(Context& c) const override {
    DDim dims = c[x_].dims();
    DDim times = times_.Dims(c);
    const bool unknown = c.building() && times_.FromTensors();
    while (unknown && times.size() < dims.size()) times.push_back(kUnknown);
    OARLOCK_CHECK(times.size() == dims.size(), "expand_times has ", times.size(), " numbers but X has ", dims.size(),
                  " axes");
    for (int i = 0; i < dims.size(); ++i) {
      OARLOCK_CHECK(unknown || times[i] >= 0, "expand_times cannot be negative, as in ", times);
      dims[i] = Times(dims[i], times[i]);
    }
    Tensor& out = c.Shape(out_, c[x_].type(), dims);
    if (dims.size() > 0 && Agree(times[0], 1)) out.ShareLoDWith(c[x_]);
    if (!c.building() && dims == c[x_].dims()) ViewFrom(c, out_, c[x_], 0);
  }

 private:
  SizeList times_{*this, "expand_times", std::vector<int>(), "ExpandTimes", "expand_times_tensor"};
};

class ExpandAs final : public Tiling {
 public:
  using Tiling::Tiling;

  void Infer(Context& c) const override {
    CheckTiles(c[x_].dims(), c[like_].dims());
    c.Shape(out_, c[x_].type(), c[like_].dims());
    if (!c.building() && c[like_].dims() == c[x_].dims()) ViewFrom(c, out_, c[x_], 0);
  }

 private:
  Input like_ = ShapeIn("target_tensor");
};

// Paddle 2's, which may add axes in front.
class Repeat final : public Tiling {
 public:
  using Tiling::Tiling;

  void Infer(Context& c) const override {
    const DDim times = Padded(times_.Dims(c), c[x_].dims().size());
    DDim dims = Padded(c[x_].dims(), times.size());
    for (int i = 0; i < dims.size(); ++i) {
      OARLOCK_CHECK(times[i] >= 0 || (c.building() && times_.FromTensors()), "repeat_times cannot be negative, as in ",
                    times);
      dims[i] = Times(dims[i], times[i]);
    }
    c.Shape(out_, c[x_].type(), dims);
    if (!c.building() && Extent(dims) == c[x_].numel()) ViewFrom(c, out_, c[x_], 0);
  }

 private:
  SizeList times_{*this, "repeat_times", std::vector<int>(), "RepeatTimes", "repeat_times_tensor"};
};

// Repeats only the axes of size 1, and new ones in front.
class Stretch final : public Tiling {
 public:
  Stretch(Binder& binder, bool like)
      : Tiling(binder),
        like_(like ? ShapeIn("Y", kOptional) : Input()),
        shape_(*this, like ? "target_shape" : "shape", std::vector<int>(), like ? nullptr : "Shape",
               like ? nullptr : "expand_shapes_tensor") {}

  void Infer(Context& c) const override {
    DDim dims = like_ ? c[like_].dims() : shape_.Dims(c);
    const DDim& x = c[x_].dims();
    // While building, -2 stands for a tensor among the sizes.
    const bool varies = c.building() && (like_ || shape_.FromTensors());
    const bool keeps = !varies || std::ranges::count(dims, -2) > 0;
    OARLOCK_CHECK(dims.size() >= x.size(), "the shape ", x, " has more axes than ", dims);
    for (int axis = 0, own = x.size() - dims.size(); axis < dims.size(); ++axis, ++own) {
      const int64_t size = own < 0 ? 1 : x[own];
      if (dims[axis] == -1 && own >= 0 && keeps) dims[axis] = size;
      else if (dims[axis] < 0 && varies) dims[axis] = size == 1 ? kUnknown : size;
      else
        OARLOCK_CHECK(dims[axis] >= 0 && (size == 1 || Agree(size, dims[axis])), "the shape ", x,
                      " does not repeat to ", dims);
    }
    c.Shape(out_, c[x_].type(), dims);
    if (!c.building() && Extent(dims) == c[x_].numel()) ViewFrom(c, out_, c[x_], 0);
  }

 private:
  Input like_;
  SizeList shape_;
};

class BroadcastAll final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(out_.count == x_.count, "there must be one output for each input");
    DDim dims;
    for (int i = 0; i < x_.count; ++i) dims = Broadcasted(dims, c[x_[i]].dims());
    for (int i = 0; i < x_.count; ++i) c.Shape(out_[i], c[x_[i]].type(), dims);
  }

  void Compute(Context& c) const override {
    for (int i = 0; i < x_.count; ++i) Tile(c, c[x_[i]], c[out_[i]]);
  }

  void Gradient(Backward& b) const override {
    for (int i = 0; i < x_.count; ++i) {
      if (b.Wants(x_[i])) b.Set(x_[i], b.SumTo(b.Grad(out_[i]), b[x_[i]]));
    }
  }

 private:
  Input x_ = In("X", kTensors, kMany);
  Output out_ = Out("Out", kMany);
};

class SumTiles final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    CheckTiles(c[like_].dims(), c[x_].dims());
    c.ShapeLike(out_, c[like_]).set_type(c[x_].type());
    if (!c.building() && c[like_].numel() == c[x_].numel()) ViewFrom(c, out_, c[x_], 0);
  }

  void Compute(Context& c) const override {
    Tensor out = Reshaped(c[out_], Padded(c[out_].dims(), c[x_].dims().size()));
    c[x_].numel() == 0 ? c.device().Fill(out, 0) : Sum(c, c[x_], out);
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("expand_as", {{"X", b.Grad(out_)}, {"target_tensor", b[x_]}}));
  }

 private:
  // One axis at a time.
  static void Sum(const Context& c, const Tensor& tiles, Tensor& out) {
    DDim dims = tiles.dims();
    int axis = 0;
    while (dims[axis] == out.dims()[axis]) ++axis;
    const auto segments = Segments::Even(Extent(dims, 0, axis), dims[axis] / out.dims()[axis]);
    dims[axis] = out.dims()[axis];
    if (dims == out.dims())
      return c.device().Run(Reduction{Reduction::kSum, &tiles, segments, Extent(dims, axis), &out});
    Temporary partial(c, out.type(), dims);
    c.device().Run(Reduction{Reduction::kSum, &tiles, segments, Extent(dims, axis), &partial});
    Sum(c, partial, out);
  }

  Input x_ = In("X", kNumbers);
  Input like_ = ShapeIn("Like");
  Output out_ = Out("Out");
};

class Grid final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(out_.count == x_.count, "there must be one output for each input");
    DDim dims;
    for (int i = 0; i < x_.count; ++i) {
      c.CheckRank(x_[i], 1);
      dims.push_back(c[x_[i]].dims()[0]);
    }
    for (int i = 0; i < x_.count; ++i) c.Shape(out_[i], c[x_[i]].type(), dims);
  }

  void Compute(Context& c) const override {
    for (int i = 0; i < x_.count; ++i) {
      Walk walk;
      for (const int64_t size : c[out_].dims()) walk.Add({size, walk.rank == i ? 1 : 0});
      Read(c, c[x_[i]], walk, c[out_[i]]);
    }
  }

  void Gradient(Backward& b) const override {
    for (int i = 0; i < x_.count; ++i) b.Set(x_[i], b.SumTo(b.Grad(out_[i]), b[x_[i]], i));
  }

 private:
  Input x_ = In("X", kTensors, kMany);
  Output out_ = Out("Out", kMany);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Expand>("expand", "Tiles X some number of times along each axis.");
  Register<ExpandAs>("expand_as", "Tiles X to the shape of another tensor.");
  Register<Grid>("meshgrid", "Each vector along an axis of its own, repeated along those of the others.");
  Register<SumTiles>("sum_tiles", "The sum of the tiles of X, which have the shape of Like.");
  Register<Repeat>("tile", "Tiles X some number of times along each of the last axes.");
  Register<Stretch>("expand_v2", "Repeats X to a shape, in which -1 keeps a size.", false);
  Register<Stretch>("expand_as_v2", "Repeats X to the shape of Y.", true);
  Register<BroadcastAll>("broadcast_tensors", "Repeats each tensor to the shape that they make together.");
}

}  // namespace oarlock
