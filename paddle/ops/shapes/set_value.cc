// Assignment to a slice.
#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/common/selection.h"
#include "paddle/ops/shapes/range.h"

namespace oarlock {
namespace {

// Ranges on some axes, of which some then go, and new axes before some.
class Subscript {
 public:
  static constexpr const char* kSlot = "Input";
  static constexpr const char* kGradientSlot = "Input@GRAD";

  explicit Subscript(Op& op)
      : axes_(op.Attr("axes", Longs())),
        starts_(op, "starts", Longs(), nullptr, "StartsTensorList"),
        ends_(op, "ends", Longs(), nullptr, "EndsTensorList"),
        steps_(op, "steps", Longs(), nullptr, "StepsTensorList"),
        dropped_(op.Attr("decrease_axes", Longs())),
        added_(op.Attr("none_axes", Longs())) {}

  Selection Select(const Context& c, const DDim& dims) const {
    const Longs starts = starts_.Get(c);
    const Longs ends = ends_.Get(c);
    const Longs steps = steps_.Get(c);
    OARLOCK_CHECK(starts.size() == axes_.size() && ends.size() == axes_.size() && steps.size() == axes_.size(),
                  "there must be a start, an end and a step for each of ", axes_.size(), " axes");
    const bool varies = c.building() && (starts_.FromTensors() || ends_.FromTensors() || steps_.FromTensors());
    Walk all = Walk::Over(dims);
    for (size_t i = 0; i < axes_.size(); ++i) {
      const int axis = CheckedAxis(axes_[i], dims.size());
      auto& [size, stride] = all.axes[axis];
      const Range range = varies || size < 0 ? Range{0, kUnknown, 1}
                          : Drops(axis)      ? Range::OfIndex(starts[i], ends[i], steps[i], size, axis)
                                             : Range::Clipped(starts[i], ends[i], steps[i], size);
      all.offset += range.first * stride;
      size = range.count;
      stride *= range.step;
    }
    Selection selection{{}, {.offset = all.offset}};
    const auto keep = [&](const Walk::Axis& axis) {
      selection.dims.push_back(axis.size);
      selection.walk.Add(axis);
    };
    for (int axis = 0; axis <= dims.size(); ++axis) {
      for (const int64_t before : added_) {
        if (std::min<int64_t>(before, dims.size()) == axis) keep({1, 0});
      }
      if (axis == dims.size()) break;
      OARLOCK_CHECK(!Drops(axis) || Agree(all.axes[axis].size, 1), "axis ", axis, " is to go but its size is not 1");
      if (!Drops(axis)) keep(all.axes[axis]);
    }
    return selection;
  }

 private:
  using Longs = std::vector<int64_t>;

  bool Drops(int axis) const { return std::ranges::count(dropped_, axis) > 0; }

  Longs axes_;
  SizeList starts_, ends_, steps_;
  Longs dropped_, added_;
};

class SetValue final : public Op {
 public:
  // Without a tensor, the value is in one of these attributes, which changed with Paddle's releases.
  explicit SetValue(Binder& binder) : Op(binder) {
    Attr("dtype", int{DType::FP32});
    for (const char* name : {"values", "fp16_values", "fp32_values", "fp64_values"}) {
      std::ranges::copy(Optional<std::vector<double>>(name), std::back_inserter(numbers_));
    }
    for (const char* name : {"bool_values", "int32_values", "int64_values"}) {
      std::ranges::copy(Optional<std::vector<int64_t>>(name), std::back_inserter(numbers_));
    }
  }

  void Infer(Context& c) const override {
    c.CheckSameType(x_, value_);
    OARLOCK_CHECK(value_ || std::ssize(numbers_) == Extent(shape_), "there are ", numbers_.size(),
                  " values for the shape ", shape_);
    Repeated(value_ ? c[value_].dims() : shape_, subscript_.Select(c, c[x_].dims()).dims);
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    if (c[out_].raw() != c[x_].raw()) Read(c, c[x_], Walk::Over({c[x_].numel()}), c[out_]);
    const Selection part = subscript_.Select(c, c[out_].dims());
    const auto write = [&](const Tensor& value) {
      const Walk from = Repeated(value.dims(), part.dims);
      c.device().Run(StridedCopy{&value, &from, &c[out_], &part.walk});
    };
    if (value_) return write(c[value_]);
    Temporary value(c, c[out_].type(), shape_);
    UploadElements(c, numbers_, value);
    write(value);
  }

  void Gradient(Backward& b) const override {
    Backward::Arguments arguments = OtherInputs(b);
    std::erase_if(arguments, [](const Backward::Argument& each) { return each.slot == "ValueTensor"; });
    arguments.emplace_back("Input", b.Grad(out_));
    if (value_) b.Set(value_, b.SumTo(b.Call("get_value", arguments, Bounds(b)), b[value_]));
    Backward::Attrs zero = Bounds(b);
    zero.insert({{"fp32_values", std::vector{0.0F}}, {"shape", std::vector<int64_t>{1}}});
    b.Set(x_, b.Call("set_value", arguments, zero));
  }

 private:
  static Backward::Attrs Bounds(const Backward& b) {
    Backward::Attrs attrs = b.attrs();
    std::erase_if(attrs, [](const auto& entry) { return entry.first.ends_with("values") || entry.first == "shape"; });
    return attrs;
  }

  // The walk that repeats a value over the part.
  static Walk Repeated(const DDim& value, const DDim& part) {
    const Walk own = Walk::Over(value);
    Walk walk;
    for (const int64_t size : part) walk.Add({size, 0});
    for (int axis = 0, place = part.size() - value.size(); axis < value.size(); ++axis, ++place) {
      if (value[axis] == 1) continue;
      OARLOCK_CHECK(place >= 0 && Agree(value[axis], part[place]), "a value of the shape ", value,
                    " does not fit a part of the shape ", part);
      walk.axes[place].stride = own.axes[axis].stride;
    }
    return walk;
  }

  Input x_ = In("Input");
  Input value_ = In("ValueTensor", kTensors, kOptional);
  Subscript subscript_{*this};
  Output out_ = InPlace("Out", x_);
  DDim shape_ = paddle::framework::make_ddim(Attr("shape", std::vector<int64_t>()));
  std::vector<double> numbers_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<SetValue>("set_value", "Input with a value repeated over a slice of it.");
  RegisterSelection<Subscript>("get_value", "The slice that set_value would write.");
}

}  // namespace oarlock
