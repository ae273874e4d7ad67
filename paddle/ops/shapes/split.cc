// Cutting a tensor into parts along an axis, and stacking parts on a new one.
#include "paddle/ops/common/selection.h"

namespace oarlock {
namespace {

DDim WithAxis(DDim dims, int axis, int64_t size) {
  dims.push_back(size);
  std::rotate(&dims[axis], &dims[dims.size() - 1], &dims[0] + dims.size());
  return dims;
}

// Copies between a whole, seen as that many rows, and parts that lie side by side in it.
class SideBySide {
 public:
  SideBySide(const Context& c, const Tensor& whole, int axis)
      : copier_(c.device()), rows_(Extent(whole.dims(), 0, axis)), pitch_(RowBytesOf(whole)), place_(BytesOf(whole)) {}

  void Put(const Tensor& part) {
    const int64_t bytes = RowBytesOf(part);
    copier_.Add({part.raw(), std::exchange(place_, place_ + bytes), bytes, rows_, bytes, pitch_});
  }

  void Take(Tensor& part) {
    const int64_t bytes = RowBytesOf(part);
    copier_.Add({std::exchange(place_, place_ + bytes), part.raw(), bytes, rows_, pitch_, bytes});
  }

  void Flush() { copier_.Flush(); }

 private:
  int64_t RowBytesOf(const Tensor& tensor) const {
    return rows_ == 0 ? 0 : static_cast<int64_t>(Bytes(tensor)) / rows_;
  }

  Copier copier_;
  int64_t rows_;
  int64_t pitch_;
  char* place_;
};

class Cutting : public Op {
 public:
  Cutting(Binder& binder, const char* slot) : Op(binder), parts_(Out(slot, kMany)) {}

  void Compute(Context& c) const final {
    SideBySide whole(c, c[x_], Axis(c));
    for (int i = 0; i < parts_.count; ++i) whole.Take(c[parts_[i]]);
    whole.Flush();
  }

 protected:
  virtual int Axis(const Context& c) const { return CheckedAxis(axis_, c[x_].dims().size()); }

  // Once the parts have their shapes.
  void ViewIfContiguous(Context& c, int axis) const {
    if (c.building() || (parts_.count > 1 && Extent(c[x_].dims(), 0, axis) != 1)) return;
    int64_t offset = 0;
    for (int i = 0; i < parts_.count; offset += c[parts_[i++]].numel()) ViewFrom(c, parts_[i], c[x_], offset);
  }

  Refs PartGradients(Backward& b) const {
    Refs gradients;
    for (int i = 0; i < parts_.count; ++i) gradients.push_back(b.Grad(parts_[i]));
    return gradients;
  }

  Input x_ = In("X");
  Output parts_;
  int axis_ = Attr("axis", 0);
};

class Split final : public Cutting {
 public:
  explicit Split(Binder& binder) : Cutting(binder, "Out") {}

  void Infer(Context& c) const override {
    const Tensor& x = c[x_];
    if (axis_tensor_ && c.building()) {
      for (int i = 0; i < parts_.count; ++i) {
        std::fill_n(&c.ShapeLike(parts_[i], x).mutable_dims()[0], x.dims().size(), kUnknown);
      }
      return;
    }
    const int axis = Axis(c);
    const int64_t size = x.dims()[axis];
    const std::vector<int64_t> sections = count_ > 0 ? std::vector<int64_t>() : Sections(c, size);
    OARLOCK_CHECK((count_ > 0 ? count_ : std::ssize(sections)) == parts_.count, "num or sections must give ",
                  parts_.count, " parts, one for each output");
    OARLOCK_CHECK(count_ <= 0 || size < 0 || size % count_ == 0, "a size of ", size, " does not divide into ", count_);
    for (int i = 0; i < parts_.count; ++i) {
      Tensor& part = c.ShapeLike(parts_[i], x);
      part.mutable_dims()[axis] = count_ <= 0 ? sections[i] : size < 0 ? kUnknown : size / count_;
      if (axis == 0) part.DropLoD();
    }
    ViewIfContiguous(c, axis);
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("concat", {{"X", PartGradients(b)}, {"AxisTensor", b.All(axis_tensor_)}}, {{"axis", axis_}}));
  }

 private:
  int Axis(const Context& c) const override {
    return CheckedAxis(axis_tensor_ ? c.Integer(axis_tensor_) : axis_, c[x_].dims().size());
  }

  // One of them may be -1, for the rest.
  std::vector<int64_t> Sections(const Context& c, int64_t size) const {
    std::vector<int64_t> sections = sections_.Get(c);
    const auto open = std::ranges::count(sections, -1);
    if (c.building() && open > 1 && sections_.FromTensors()) return sections;
    OARLOCK_CHECK(open <= 1, "only one section can be -1");
    int64_t rest = size;
    for (const int64_t section : sections) {
      OARLOCK_CHECK(section >= -1, "a section cannot have the size ", section);
      OARLOCK_CHECK(size < 0 || section <= rest, "the sections add up to more than the size ", size);
      if (size >= 0 && section > 0) rest -= section;
    }
    OARLOCK_CHECK(rest <= 0 || open == 1, "the sections add up to ", size - rest, ", not the size ", size);
    std::ranges::replace(sections, int64_t{-1}, rest);
    return sections;
  }

  Input axis_tensor_ = In("AxisTensor", kIndices, kOptional);
  SizeList sections_{*this, "sections", std::vector<int>(), nullptr, "SectionsTensorList"};
  int count_ = Attr("num", 0);
};

class Unstack final : public Cutting {
 public:
  Unstack(Binder& binder, const char* slot) : Cutting(binder, slot) {}

  void Infer(Context& c) const override {
    const DDim& whole = c[x_].dims();
    const int axis = Axis(c);
    OARLOCK_CHECK(Agree(whole[axis], parts_.count), "axis ", axis, " has the size ", whole[axis], " but there are ",
                  parts_.count, " outputs");
    DDim dims;
    for (int i = 0; i < whole.size(); ++i) {
      if (i != axis) dims.push_back(whole[i]);
    }
    for (int i = 0; i < parts_.count; ++i) c.Shape(parts_[i], c[x_].type(), dims);
    ViewIfContiguous(c, axis);
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("stack", {{"X", PartGradients(b)}}, {{"axis", axis_}}, "Y"));
  }
};

// The shape that `part` has too.
void Reconcile(DDim& dims, const DDim& part) {
  OARLOCK_CHECK(Agree(dims, part), "the parts have the shapes ", dims, " and ", part);
  for (int axis = 0; axis < dims.size(); ++axis) dims[axis] = std::max(dims[axis], part[axis]);
}

class Stack final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    DDim dims = c[x_].dims();
    for (int i = 1; i < x_.count; ++i) {
      c.CheckSameType(x_, x_[i]);
      Reconcile(dims, c[x_[i]].dims());
    }
    Tensor& out = c.Shape(out_, c[x_].type(), WithAxis(dims, Axis(c), x_.count));
    if (Axis(c) > 0) out.ShareLoDWith(c[x_]);
    if (x_.count == 1 && !c.building()) ViewFrom(c, out_, c[x_], 0);
  }

  void Compute(Context& c) const override {
    SideBySide whole(c, c[out_], Axis(c));
    for (int i = 0; i < x_.count; ++i) whole.Put(c[x_[i]]);
    whole.Flush();
  }

  void Gradient(Backward& b) const override {
    const Refs parts =
        b.Emit("unstack", {{"X", b.Grad(out_)}}, {{"axis", axis_}, {"num", x_.count}}, {{"Y", x_.count}});
    for (int i = 0; i < x_.count; ++i) b.Set(x_[i], parts[i]);
  }

 private:
  int Axis(const Context& c) const { return CheckedAxis(axis_, c[x_].dims().size() + 1); }

  Input x_ = In("X", kTensors, kMany);
  Output out_ = Out("Y");
  int axis_ = Attr("axis", 0);
};

class JoinArray final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    const TensorArray& array = c.Array(x_);
    if (array.empty()) return InferEmpty(c);
    const int axis = Axis(c);
    DDim dims = array[0].dims();
    int64_t total = 0;
    for (size_t i = 0; i < array.size(); ++i) {
      const Tensor& entry = array[i];
      OARLOCK_CHECK(c.building() || entry.IsInitialized(), "entry ", i, " of the array has not been written");
      OARLOCK_CHECK(entry.type() == array[0].type(), "the entries are ", array[0].type(), " and ", entry.type());
      if (!stack_) dims[axis] = kUnknown;
      Reconcile(dims, entry.dims());
      total += stack_ ? 1 : dims[axis];
    }
    if (stack_) dims = WithAxis(dims, axis, 0);
    dims[axis] = c.building() ? kUnknown : total;
    c.Shape(out_, array[0].type(), dims);
    c.Shape(sizes_, DType::INT32, {c.building() ? kUnknown : std::ssize(array)});
  }

  void Compute(Context& c) const override {
    if (c.Array(x_).empty()) return;
    const int axis = Axis(c);
    SideBySide whole(c, c[out_], axis);
    std::vector<int32_t> sizes;
    for (const Tensor& entry : c.Array(x_)) {
      whole.Put(entry);
      // Paddle gives the entries' own sizes on that axis even when it stacks them.
      sizes.push_back(axis < entry.dims().size() ? static_cast<int32_t>(entry.dims()[axis]) : 1);
    }
    whole.Flush();
    c.device().Upload(sizes.data(), c[sizes_].raw(), Bytes(c[sizes_]));
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("cut_into_array", {{"X", b.Grad(out_)}, {"Sizes", b[sizes_]}}, b.attrs()));
  }

 private:
  // Without any entry, only the declaration tells what one is like.
  void InferEmpty(Context& c) const {
    OARLOCK_CHECK(declared_.IsType<Tensor>() && declared_.Get<Tensor>().dims().size() > 0, "the array is empty");
    DDim dims = declared_.Get<Tensor>().dims();
    for (int axis = 0; axis < dims.size(); ++axis) dims[axis] = std::max<int64_t>(dims[axis], 0);
    dims[CheckedAxis(axis_, dims.size())] = 0;
    c.Shape(out_, declared_.Get<Tensor>().type(), dims);
    c.Shape(sizes_, DType::INT32, {0});
  }

  int Axis(const Context& c) const { return CheckedAxis(axis_, c.Array(x_)[0].dims().size() + (stack_ ? 1 : 0)); }

  Input x_ = In("X", kArrays | kNothing);
  Output out_ = Out("Out");
  Output sizes_ = Out("OutIndex");
  int axis_ = Attr("axis", 0);
  bool stack_ = Attr("use_stack", false);
  Variable declared_ = Declared(out_);
};

class CutIntoArray final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    const DDim& whole = c[x_].dims();
    const int axis = CheckedAxis(axis_, whole.size());
    TensorArray& array = c.Array(out_) = {};
    int64_t rest = whole[axis];
    for (const int64_t given : c.Integers(sizes_)) {
      const int64_t size = stack_ ? 1 : given;
      OARLOCK_CHECK(c.building() || (size >= 0 && size <= rest), "Sizes add up to more than the size ", whole[axis]);
      rest -= size;
      Tensor& entry = array.emplace_back();
      entry.Resize({}).set_type(c[x_].type());
      for (int i = 0; i < whole.size(); ++i) {
        if (i != axis || !stack_) entry.mutable_dims().push_back(i == axis ? size : whole[i]);
      }
    }
  }

  void Compute(Context& c) const override {
    SideBySide whole(c, c[x_], CheckedAxis(axis_, c[x_].dims().size()));
    for (Tensor& entry : c.Array(out_)) {
      c.Allocate(entry);
      whole.Take(entry);
    }
    whole.Flush();
  }

 private:
  Input x_ = In("X");
  Input sizes_ = In("Sizes", kIndices);
  Output out_ = Out("Out");
  int axis_ = Attr("axis", 0);
  bool stack_ = Attr("use_stack", false);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Split>("split", "Cuts a tensor into equal parts, or parts of given sizes, along an axis.");
  Register<Unstack>("unstack", "One tensor for each position on an axis, without that axis.", "Y");
  Register<Unstack>("unbind", "One tensor for each position on an axis, without that axis.", "Out");
  Register<Stack>("stack", "Joins tensors of one shape along a new axis.");
  Register<JoinArray>("tensor_array_to_tensor", "Joins or stacks the entries of an array.");
  Register<CutIntoArray>("cut_into_array", "The inverse of tensor_array_to_tensor.");
}

}  // namespace oarlock
