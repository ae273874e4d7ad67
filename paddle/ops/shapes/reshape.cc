// Views of all the elements in another shape.
#include "paddle/ops/common/selection.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

class Reshaping : public Op {
 public:
  explicit Reshaping(Binder& binder) : Op(binder) {
    Add(kView);
    IgnoreOutputs({"XShape"});
  }

  void Infer(Context& c) const final {
    const DDim dims = NewDims(c, c[x_].dims());
    KeepLoDIfSameRows(c[out_].ShareDataWith(c[x_]).Resize(dims), c[x_]);
  }

  void Gradient(Backward& b) const final { b.Set(x_, b.ReshapeLike(b.Grad(out_), b[x_])); }

 protected:
  virtual DDim NewDims(const Context& c, const DDim& dims) const = 0;

  Input x_ = In("X");
  Output out_ = Out("Out");
};

class Reshape final : public Reshaping {
 public:
  explicit Reshape(Binder& binder) : Reshaping(binder) {
    const Variable declared = Declared(out_);
    size_varies_ = declared.IsType<Tensor>() && Extent(declared.Get<Tensor>().dims()) == kUnknown;
  }

 private:
  DDim NewDims(const Context& c, const DDim& dims) const override {
    DDim target = shape_.Dims(c);
    // Beside a Shape, the attribute tells what is known of it while building.
    if (whole_ && !shape_.FromTensors() && !(c.building() && target.size() > 0)) {
      target = paddle::framework::make_ddim(c.Integers(whole_));
    }
    const bool from_tensors = whole_ || shape_.FromTensors();
    OARLOCK_CHECK(std::ranges::none_of(target, [](int64_t size) { return size < -1; }), "the shape ", target,
                  " has a size below -1");
    OARLOCK_CHECK(std::ranges::count(target, -1) <= 1 || (c.building() && from_tensors), "the shape ", target,
                  " has more than one -1");
    // Without elements, 0 means 0; but an empty batch keeps the shape that other batches have.
    const bool empty = std::ranges::count(dims, 0) > 0;
    const bool copy_first = !empty || (size_varies_ && !c.building());
    std::optional<DDim> result = Resolve(c, dims, target, copy_first);
    if (!result && empty) result = Resolve(c, dims, target, !copy_first);
    OARLOCK_CHECK(result, "a tensor of the shape ", dims, " cannot take the shape ", target);
    return *result;
  }

  // Fills in the -1, and each 0 if `zero_copies`.
  static std::optional<DDim> Resolve(const Context& c, DDim dims, DDim target, bool zero_copies) {
    const bool known = !c.building() || (dims.size() > 0 && Extent(dims) != kUnknown);
    const int64_t total = Extent(dims);
    const bool shapeless = !known && dims.size() == 0;
    int64_t given = 1;
    int open = -1;
    int open_count = 0;
    for (int axis = 0; axis < target.size(); ++axis) {
      if (target[axis] == 0 && zero_copies) {
        if (axis >= dims.size() && !shapeless) return {};
        target[axis] = shapeless ? kUnknown : std::exchange(dims[axis], 1);
      } else if (target[axis] == -1) {
        open = axis;
        ++open_count;
      } else if (__builtin_mul_overflow(given, target[axis], &given)) {
        return {};
      }
    }
    const int64_t rest = shapeless ? kUnknown : Extent(dims);
    if (open_count == 1 && rest != kUnknown && given > 0 && rest % given == 0) {
      target[open] = rest / given;
    } else if (known && open_count < 2 && (open_count == 1 || (rest != given && (total | Extent(target)) != 0))) {
      return {};
    }
    return target;
  }

  Input whole_ = In("Shape", kIndices, kOptional);
  SizeList shape_{*this, "shape", std::vector<int>(), nullptr, "ShapeTensor"};
  bool size_varies_;
};

class Squeeze final : public Reshaping {
 public:
  using Reshaping::Reshaping;

 private:
  DDim NewDims(const Context& /*c*/, const DDim& dims) const override {
    uint32_t listed = 0;
    for (const int given : axes_) {
      if (generation_.IsSecond() && (dims.size() == 0 || dims[CheckedAxis(given, dims.size())] > 1)) continue;
      const int axis = CheckedAxis(given, dims.size());
      if (generation_.IsSecond() && dims[axis] == 0) continue;
      OARLOCK_CHECK(Agree(dims[axis], 1), "axis ", given, " has the size ", dims[axis], ", not 1");
      listed |= 1U << axis;
    }
    DDim result;
    for (int axis = 0; axis < dims.size(); ++axis) {
      if (axes_.empty() ? dims[axis] != 1 : (listed >> axis & 1) == 0) result.push_back(dims[axis]);
    }
    return result;
  }

  std::vector<int> axes_ = Attr<std::vector<int>>("axes", {});
  Generation generation_{*this};  // In Paddle 2, a listed axis of another size stays.
};

class Unsqueeze final : public Reshaping {
 public:
  using Reshaping::Reshaping;

 private:
  // Each axis counts in the shape that the ones before it have made.
  DDim NewDims(const Context& c, const DDim& dims) const override {
    DDim result = dims;
    for (const int64_t axis : axes_.Dims(c)) {
      result.push_back(1);
      std::rotate(&result[CheckedAxis(axis, result.size())], &result[result.size() - 1], &result[0] + result.size());
    }
    if (c.building() && axes_.FromTensors()) std::fill_n(&result[0], result.size(), kUnknown);
    return result;
  }

  SizeList axes_{*this, "axes", std::vector<int>(), "AxesTensor", "AxesTensorList"};
};

class Flatten final : public Reshaping {
 public:
  using Reshaping::Reshaping;

 private:
  DDim NewDims(const Context& /*c*/, const DDim& dims) const override {
    OARLOCK_CHECK(axis_ >= 0 && axis_ <= dims.size(), "axis is ", axis_, " but must be from 0 to ", dims.size());
    return {Extent(dims, 0, axis_), Extent(dims, axis_)};
  }

  int axis_ = Attr("axis", 1);
};

class MergeAxes final : public Reshaping {
 public:
  using Reshaping::Reshaping;

 private:
  DDim NewDims(const Context& /*c*/, const DDim& dims) const override {
    if (dims.size() == 0) return {1};
    const int first = CheckedAxis(first_, dims.size());
    const int last = CheckedAxis(last_, dims.size());
    OARLOCK_CHECK(first <= last, "start_axis, ", first_, ", comes after stop_axis, ", last_);
    DDim result = slice_ddim(dims, 0, first);
    result.push_back(Extent(dims, first, last + 1));
    for (int axis = last + 1; axis < dims.size(); ++axis) result.push_back(dims[axis]);
    return result;
  }

  int first_ = Attr("start_axis", 1);
  int last_ = Attr("stop_axis", 1);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  for (const char* type : {"reshape", "reshape2"}) {
    Register<Reshape>(type, "The same elements in another shape, where 0 copies a size and -1 takes what is left.");
  }
  for (const char* type : {"squeeze", "squeeze2"}) Register<Squeeze>(type, "Removes axes of size 1.");
  for (const char* type : {"unsqueeze", "unsqueeze2"}) Register<Unsqueeze>(type, "Inserts axes of size 1.");
  for (const char* type : {"flatten", "flatten2"}) Register<Flatten>(type, "A matrix whose columns start at an axis.");
  Register<MergeAxes>("flatten_contiguous_range", "Merges the axes from start_axis to stop_axis.");
}

}  // namespace oarlock
