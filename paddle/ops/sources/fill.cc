// Tensors of given values.
#include <charconv>

#include "paddle/core/convert.h"
#include "paddle/ops/sources/shape_source.h"

namespace oarlock {
namespace {

template <typename Shape>
class FillConstant final : public Op {
 public:
  explicit FillConstant(Binder& binder) : Op(binder) {
    // The string keeps the digits that the float attribute loses.
    const auto text = Attr<std::string>("str_value", "");
    if (text.empty()) return;
    const char* end = text.data() + text.size();
    if (Contains(kIntegers, type_) && std::from_chars(text.data(), end, integer_.emplace()).ptr == end) return;
    integer_.reset();
    if (text == "True" || text == "False") return;
    OARLOCK_CHECK(std::from_chars(text.data(), end, real_).ptr == end, "str_value is '", text, "', which is no number");
  }

  void Infer(Context& c) const override {
    c.CheckOneElement(value_);
    c.Shape(out_, type_, shape_.Dims(c));
  }

  void Compute(Context& c) const override {
    if (value_) return c.device().Fill(c[out_], c.device().OnHost(c[value_]).raw(), c[value_].type());
    integer_ ? c.device().Fill(c[out_], *integer_) : c.device().Fill(c[out_], real_);
  }

  void Gradient(Backward& b) const override {
    b.Set(value_, b.Cast(b.SumTo(b.Grad(out_), b[value_]), b.shapes()[value_].type()));
  }

 private:
  Input value_ = In("ValueTensor", kTensors, kOptional);
  Shape shape_{*this};
  Output out_ = Out("Out");
  DType type_ = TypeAttr("dtype");
  double real_ = RealAttr(*this, "value", 0);
  std::optional<int64_t> integer_;
};

class FillLike final : public Op {
 public:
  FillLike(Binder& binder, bool any, bool typed)
      : Op(binder), value_(any ? RealAttr(*this, "value", 0) : 0), type_(typed ? TypeAttr("dtype", -1) : DType::RAW) {}

  void Infer(Context& c) const override {
    c.ShapeLike(out_, c[x_]).set_type(type_ == DType::RAW ? c[x_].type() : type_);
  }
  void Compute(Context& c) const override { c.device().Fill(c[out_], value_); }

 private:
  Input x_ = ShapeIn("X");
  Output out_ = Out("Out");
  double value_;
  DType type_;
};

class AssignValue final : public Op {
 public:
  AssignValue(Binder& binder, bool one_list) : Op(binder) {
    if (one_list) {
      Read<float>("value");
      return;
    }
    Read<float>("fp32_values");
    Read<int>("int32_values");
    Read<int>("bool_values");
    Read<int64_t>("int64_values");
    for (const double value : Optional<std::vector<double>>("fp64_values")) Append(value);
  }

  void Infer(Context& c) const override {
    const Tensor& out = c.Shape(out_, type_, shape_.Dims(c));
    OARLOCK_CHECK(CheckedBytes(out.dims(), type_) == bytes_.size(), "there are ", bytes_.size() / SizeOfType(type_),
                  " values for the shape ", out.dims());
  }

  void Compute(Context& c) const override { c.device().Upload(bytes_.data(), c[out_].raw(), bytes_.size()); }

 private:
  template <typename T>
  void Append(T value) {
    bytes_.resize(bytes_.size() + SizeOfType(type_));
    Convert(&value, kDTypeOf<T>, &bytes_[bytes_.size() - SizeOfType(type_)], type_, 1);
  }

  template <typename T>
  void Read(const char* name) {
    for (const T value : Attr<std::vector<T>>(name, {})) Append(value);
  }

  ShapeAttr shape_{*this};
  Output out_ = Out("Out");
  DType type_ = TypeAttr("dtype");
  std::vector<char> bytes_;
};

class Assign final : public Op {
 public:
  Assign(Binder& binder, TypeSet types, Trait trait = kCopy) : Op(binder), x_(In("X", types)) {
    Add(kView);
    Add(trait);
  }
  void Infer(Context& /*c*/) const override {}
  void Gradient(Backward& b) const override { b.Set(x_, b.Grad(out_)); }

 private:
  Input x_;
  Output out_ = Updated("Out", x_);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<FillConstant<GivenShape>>("fill_constant", "A tensor of one value.");
  Register<FillConstant<BatchShape<true>>>("fill_constant_batch_size_like", "One value, for each entry of a batch.");
  Register<FillLike>("fill_zeros_like", "Zeros in the shape of X.", false, false);
  Register<FillLike>("fill_zeros_like2", "Zeros of a given type in the shape of X.", false, true);
  Register<FillLike>("fill_any_like", "One value in the shape of X.", true, true);
  Register<AssignValue>("assign_value", "A tensor of the values that its attributes list.", false);
  Register<AssignValue>("fill", "A tensor of the values that its attribute lists.", true);
  Register<Assign>("assign", "The value of X, of any kind.", kValues);
  Register<Assign>("assign_if_any", "The value of X, or nothing if it has none.", kValues | kNothing);
  Register<Assign>("share_data", "The value of X, through which no gradient passes.", kTensors, kFlat);
}

}  // namespace oarlock
