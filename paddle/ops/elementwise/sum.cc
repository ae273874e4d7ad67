// Sums of several values: the `sum` op, and what the backward pass joins gradients with.
#include "paddle/ops/training/sparse.h"
#include "paddle/program/binder.h"
#include "paddle/program/row_gradients.h"

namespace oarlock {
namespace {

// Tensors of one shape. It is the form of `sum` that the passes know.
class DenseSum final : public Elementwise, public AddsTerms {
 public:
  explicit DenseSum(Binder& binder) : Elementwise(binder) { expression_ = Total(0, x_.count); }

  void Infer(Context& c) const override {
    const Tensor* model = &c[x_];
    for (int i = 1; i < x_.count; ++i) {
      c.CheckSameType(x_, x_[i]);
      OARLOCK_CHECK(Agree(c[x_[i]].dims(), model->dims()), "the terms have the shapes ", model->dims(), " and ",
                    c[x_[i]].dims());
      if (c.building() && Extent(model->dims()) == kUnknown && Extent(c[x_[i]].dims()) != kUnknown) model = &c[x_[i]];
    }
    c.ShapeLike(out_, c[x_]).Resize(model->dims());
  }

  void Gradient(Backward& b) const override {
    for (int i = 0; i < x_.count; ++i) b.Set(x_[i], b.Grad(out_));
  }

  std::unique_ptr<Op> RowForm(const OpDesc& desc) const override {
    const std::vector<std::string> terms = desc.Input("X");
    ProgramDesc scratch;
    OpDesc& general = *scratch.MutableBlock(0)->AppendOp();
    general.SetType("accumulate");
    general.SetInput("X", {terms[0]});
    general.SetInput("Y", {terms.begin() + 1, terms.end()});
    general.SetOutput("Out", desc.Output("Out"));
    return MakeOp(general);
  }

 private:
  // In halves, so that the formula stays shallow for any number of terms.
  static Term Total(int begin, int end) {
    const int middle = (begin + end + 1) / 2;
    return end - begin == 1 ? Term::Input(begin) : Total(begin, middle) + Total(middle, end);
  }

  Input x_ = In("X", kNumbers, kMany);
  Output out_ = Out("Out");
};

// Adds any gradients: tensors, selected rows, arrays with gaps, or nothing.
class Accumulate final : public Op {
 public:
  explicit Accumulate(Binder& binder) : Op(binder) {
    Add(kView);
    Add(kAccumulates);
  }

  void Infer(Context& c) const override {
    Variable& total = c.Var(out_);
    for (int i = 0; i < y_.count; ++i) AddGradient(c, total, c.Var(y_[i]));
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Grad(out_));
    for (int i = 0; i < y_.count; ++i) b.Set(y_[i], b.Grad(out_));
  }

 private:
  static constexpr TypeSet kTerms = kNumbers | kSparse | kArrays | kNothing;
  Input x_ = In("X", kTerms);
  Input y_ = In("Y", kTerms, kAnyNumber);
  Output out_ = Updated("Out", x_);
};

// Gives a definite form to whatever gradient has arrived.
class Densify final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    if (sparse_) {
      c.CheckRankAtLeast(like_, 1);
      SelectedRows& rows = *c.Var(out_).GetMutable<SelectedRows>();
      if (c.Var(x_).IsInitialized()) return void(rows = c.Var(x_).Get<SelectedRows>());
      rows.set_height(c[like_].dims()[0]);
      return rows.mutable_value()->Resize(WithRows(c[like_].dims(), 0)).set_type(c[like_].type());
    }
    if (c.Var(x_).IsType<Tensor>() && !c.building()) c.Alias(out_, c[x_]);
    c.ShapeLike(out_, c[like_]);
    OARLOCK_CHECK(!c.finished() || c[x_].numel() == c[like_].numel(), "X and Like must have as many elements");
  }

  void Compute(Context& c) const override {
    if (sparse_) {
      if (!c.Var(x_).IsInitialized()) c.Allocate(*c.Var(out_).GetMutable<SelectedRows>()->mutable_value());
      return;
    }
    c.device().Fill(c[out_], 0);
    if (c.Var(x_).IsInitialized()) AddRows(c, c[out_], c.Var(x_).Get<SelectedRows>());
  }

  void Gradient(Backward& b) const override { b.Set(x_, b.Grad(out_)); }

 private:
  Input x_ = In("X", kNumbers | kSparse | kNothing);
  Input like_ = ShapeIn("Like");
  bool sparse_ = Attr("sparse", false);  // Selected rows stay so, and nothing becomes no rows.
  Output out_ = Out("Out");
};

class Nothing final : public Op {
 public:
  explicit Nothing(Binder& binder) : Op(binder) { Add(kView); }
  void Infer(Context& /*c*/) const override {}

 private:
  Output out_ = Out("Out");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<DenseSum>("sum", "Adds tensors of one shape.");
  Register<Accumulate>("accumulate", "Adds gradients of any kind: tensors, selected rows, arrays, or nothing.");
  Register<Densify>("densify", "A gradient as a tensor with the shape of Like; zeros if X is nothing.");
  Register<Nothing>("nothing", "Leaves its output without a value.");
}

}  // namespace oarlock
