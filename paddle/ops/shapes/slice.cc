// Ranges of positions along some axes, as Python's slices give them.
#include "paddle/ops/common/selection.h"
#include "paddle/ops/shapes/range.h"
#include "paddle/program/generation.h"
#include "paddle/program/steering.h"

namespace oarlock {
namespace {

template <bool strided>
class Ranges {
 public:
  static constexpr const char* kSlot = "Input";
  static constexpr const char* kGradientSlot = "Input@GRAD";

  explicit Ranges(Op& op)
      : axes_(op.Required<std::vector<int>>("axes")),
        starts_(op, "starts", std::vector<int>(), "StartsTensor", "StartsTensorList"),
        ends_(op, "ends", std::vector<int>(), "EndsTensor", "EndsTensorList"),
        known_(op.Attr<std::vector<int>>("infer_flags", {})),
        dropped_(op.Attr<std::vector<int>>("decrease_axis", {})),
        generation_(op) {
    if (strided) steps_.emplace(op, "strides", std::vector<int>(), "StridesTensor", "StridesTensorList");
  }

  Selection Select(const Context& c, const DDim& dims) const {
    const DDim starts = Bounds(c, starts_, "starts");
    const DDim ends = Bounds(c, ends_, "ends");
    const DDim steps = steps_ ? Bounds(c, *steps_, "strides") : DDim();
    const uint32_t dropped = AxisBits(dropped_, dims.size());
    const uint32_t sliced = AxisBits(axes_, dims.size());
    Selection selection{{}, Walk::Over(dims), dims.size() > 0 && ((sliced | dropped) & 1) == 0};
    for (int i = 0; i < std::ssize(axes_); ++i) {
      const int axis = CheckedAxis(axes_[i], dims.size());
      auto& [size, stride] = selection.walk.axes[axis];
      if (c.building() && (size < 0 || !KnownWhileBuilding(i, starts, ends, steps))) {
        size = kUnknown;
        continue;
      }
      const int64_t step = steps_ ? steps[i] : 1;
      const Range range = (dropped >> axis & 1) != 0 ? Range::OfIndex(starts[i], ends[i], step, size, axis)
                                                     : Range::Clipped(starts[i], ends[i], step, size);
      selection.walk.offset += range.first * stride;
      size = range.count;
      stride *= range.step;
    }
    for (int axis = 0; axis < dims.size(); ++axis) {
      const int64_t size = selection.walk.axes[axis].size;
      if ((dropped >> axis & 1) == 0) selection.dims.push_back(size);
      OARLOCK_CHECK((dropped >> axis & 1) == 0 || Agree(size, 1), "axis ", axis, " is to go but has the size ", size);
    }
    if (dims.size() > 0) selection.dims = generation_.Result(selection.dims);
    return selection;
  }

  bool drops_axes() const { return !dropped_.empty(); }
  std::optional<int> WindowAxis() const {
    if (strided || axes_.size() != 1 || !starts_.FromTensors() || !ends_.FromTensors()) return {};
    return axes_[0];
  }

 private:
  static uint32_t AxisBits(const std::vector<int>& axes, int rank) {
    uint32_t bits = 0;
    for (const int axis : axes) {
      const uint32_t bit = 1U << CheckedAxis(axis, rank);
      OARLOCK_CHECK((bits & bit) == 0, "axis ", axis, " is listed twice");
      bits |= bit;
    }
    return bits;
  }

  DDim Bounds(const Context& c, const SizeList& list, const char* name) const {
    DDim bounds = list.Dims(c);
    while (c.building() && list.FromTensors() && bounds.size() < std::ssize(axes_)) bounds.push_back(kUnknown);
    OARLOCK_CHECK(bounds.size() == std::ssize(axes_), "there are ", axes_.size(), " axes but ", bounds.size(), " ",
                  name);
    return bounds;
  }

  // Among tensors, -1 may stand for one of them or be a bound; infer_flags tells which.
  bool KnownWhileBuilding(int i, const DDim& starts, const DDim& ends, const DDim& steps) const {
    const auto doubtful = [&](const SizeList& list, const DDim& bounds) {
      return list.FromTensors() && bounds[i] == -1;
    };
    if (!doubtful(starts_, starts) && !doubtful(ends_, ends) && !(steps_ && doubtful(*steps_, steps))) return true;
    return i < std::ssize(known_) && known_[i] == 1 && std::ranges::count(known_, -1) > 0;
  }

  std::vector<int> axes_;
  SizeList starts_;
  SizeList ends_;
  std::optional<SizeList> steps_;
  std::vector<int> known_;
  std::vector<int> dropped_;
  Generation generation_;
};

// Of an array it takes some entries; or one entry as a tensor, if the axis goes.
template <bool strided>
class Slice final : public Selecting<Ranges<strided>>, public Windowed {
 public:
  explicit Slice(Binder& binder) : Base(binder, kTensors | kArrays) {}

  void Infer(Context& c) const override {
    if (c.Var(x_).template IsType<Tensor>()) return Base::Infer(c);
    const TensorArray& array = c.Array(x_);
    const Walk walk = selector_.Select(c, {c.building() ? kUnknown : std::ssize(array)}).walk;
    if (selector_.drops_axes()) {
      OARLOCK_CHECK(c.building() || array[walk.offset].IsInitialized(), "entry ", walk.offset, " has not been written");
      return void(c.Alias(out_, array.at(walk.offset)));
    }
    TensorArray& taken = c.Array(out_) = c.building() ? array : TensorArray();
    for (int64_t i = 0; i < walk.axes[0].size; ++i) taken.push_back(array[walk.offset + i * walk.axes[0].stride]);
  }

  void Compute(Context& c) const override {
    if (c.Var(x_).template IsType<Tensor>()) Base::Compute(c);
  }

  void Gradient(Backward& b) const override {
    if (b.shapes().Var(x_).template IsType<Tensor>()) return b.Delegate();
    Backward::Arguments arguments = OtherInputs(b);
    arguments.insert(arguments.end(), {{"Input", b[x_]}, {"Out@GRAD", b.Grad(out_)}});
    b.Set(x_, b.Call(this->type() + "_array_grad", arguments, b.attrs()));
  }

  std::optional<int> WindowAxis() const override {
    return this->inputs().size() == 3 ? selector_.WindowAxis() : std::nullopt;
  }

 private:
  using Base = Selecting<Ranges<strided>>;
  using Base::out_;
  using Base::selector_;
  using Base::x_;
};

template <bool strided>
class ArraySliceGradient final : public Op {
 public:
  explicit ArraySliceGradient(Binder& binder) : Op(binder) { Add(kView); }

  void Infer(Context& c) const override {
    TensorArray& out = c.Array(out_) = c.building() ? c.Array(x_) : TensorArray(c.Array(x_).size());
    if (c.building()) return;
    const Walk walk = ranges_.Select(c, {std::ssize(out)}).walk;
    const TensorArray& terms = ranges_.drops_axes() ? TensorArray{c[upstream_]} : c.Array(upstream_);
    for (int64_t i = 0; i < std::min(walk.axes[0].size, std::ssize(terms)); ++i) {
      out[walk.offset + i * walk.axes[0].stride] = terms[i];
    }
  }

 private:
  Input x_ = In("Input", kArrays);
  Ranges<strided> ranges_{*this};
  Input upstream_ = In("Out@GRAD", kFloats | kArrays | kNothing);
  Output out_ = Out("Out");
};

// A box whose size is -1 on an axis reaches that axis's end.
template <bool takes_lists>
class Box : public SelectorOfX {
 public:
  explicit Box(Op& op)
      : like_(takes_lists ? Input() : op.ShapeIn("Y", kOptional)),
        sizes_(op, "shape", std::vector<int>(), takes_lists ? "Shape" : nullptr, takes_lists ? "ShapeTensor" : nullptr),
        corner_(op, "offsets", std::vector<int>(), "Offsets", takes_lists ? "OffsetsTensor" : nullptr) {}

  Selection Select(const Context& c, const DDim& dims) const {
    const bool sizes_vary = c.building() && (like_ || sizes_.FromTensors());
    const bool corner_varies = c.building() && corner_.FromTensors();
    const DDim sizes = ForEachAxis(like_ ? c[like_].dims() : sizes_.Dims(c), sizes_vary, -1, dims, "sizes");
    const DDim corner = ForEachAxis(corner_.Dims(c), corner_varies, corner_varies ? kUnknown : 0, dims, "offsets");
    // While building, a list has 0 for each tensor in it; so there a -1 is meant.
    const bool listed = !like_ && std::ranges::count(sizes, 0) > 0;
    Selection selection{sizes, Walk::Over(dims)};
    for (int axis = 0; axis < dims.size(); ++axis) {
      int64_t& size = selection.dims[axis];
      OARLOCK_CHECK(size >= -1 && (corner[axis] >= 0 || corner_varies), "a box cannot have the shape ", sizes,
                    " and the offsets ", corner);
      if (sizes_vary && size == (listed ? 0 : -1)) size = kUnknown;
      if (dims[axis] < 0 || corner[axis] < 0 || (sizes_vary && sizes[axis] == (listed ? 0 : -1))) continue;
      if (size == -1) size = dims[axis] - corner[axis];
      OARLOCK_CHECK(size >= 0 && size <= dims[axis] - corner[axis], "a box of the shape ", sizes, " at ", corner,
                    " does not fit into ", dims);
      selection.walk = Narrowed(selection.walk, axis, corner[axis], size);
    }
    return selection;
  }

 private:
  static DDim ForEachAxis(DDim list, bool varies, int64_t fallback, const DDim& dims, const char* what) {
    if (varies || list.size() == 0) {
      while (list.size() < dims.size()) list.push_back(fallback);
    }
    OARLOCK_CHECK(list.size() == dims.size(), "there are ", list.size(), " ", what, " for ", dims.size(), " axes");
    return list;
  }

  Input like_;
  SizeList sizes_;
  SizeList corner_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  RegisterSelection<Ranges<false>, Slice<false>>("slice", "A range of positions along each of some axes.");
  RegisterSelection<Ranges<true>, Slice<true>>("strided_slice", "Every nth position of a range along some axes.");
  RegisterSelection<Box<false>>("crop", "A box of a given shape, or of that of Y.");
  RegisterSelection<Box<true>>("crop_tensor", "A box whose shape and offsets may be tensors.");
  Register<ArraySliceGradient<false>>("slice_array_grad", "Puts the gradients of some entries in their places.");
  Register<ArraySliceGradient<true>>("strided_slice_array_grad", "Puts the gradients of some entries in their places.");
}

}  // namespace oarlock
