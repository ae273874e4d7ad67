// Matrix products. Each op only says how its tensors are seen as matrices.
#include "paddle/ops/elementwise/broadcasting.h"
#include "paddle/ops/ops.h"
#include "paddle/program/attention_parts.h"
#include "paddle/program/binder.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

// Axes before `rows` count matrices, those from `rows` to `columns` make a matrix's rows, and the rest its columns.
struct View {
  View Transposed() const { return {rows, columns, !transposed}; }
  int rows;
  int columns;
  bool transposed = false;
};

struct Views {
  View x, y, out;
};

struct Matrices {
  Matrices(const Tensor& tensor, const View& view) {
    const DDim& dims = tensor.dims();
    OARLOCK_CHECK(0 <= view.rows && view.rows <= view.columns && view.columns <= dims.size(), "the shape ", dims,
                  " cannot be split before axis ", view.columns);
    count = Extent(dims, 0, view.rows);
    rows = Extent(dims, view.rows, view.columns);
    columns = Extent(dims, view.columns);
    matrix = {tensor.raw(), columns};
    if (!view.transposed) return;
    std::swap(rows, columns);
    matrix = matrix.Transposed();
  }
  int64_t Step() const { return count == 1 ? 0 : rows * columns; }

  int64_t count, rows, columns;
  Matrix matrix;
};

class ViewedProduct : public Product {
 public:
  using Product::Product;

  Gemm Describe(const Context& c, const Tensor& result) const final {
    const Views views = ViewsOf(c);
    const Matrices a(c[x_], views.x);
    const Matrices b(c[y_], views.y);
    const int64_t batch = a.count == 1 ? b.count : a.count;
    const bool summed = batch != 1 && Extent(result.dims(), 0, views.out.rows) == 1;
    return {.type = result.type(),
            .m = a.rows,
            .k = a.columns,
            .n = b.columns,
            .a = a.matrix,
            .b = b.matrix,
            .c = result.raw(),
            .c_stride = b.columns,
            .alpha = alpha_,
            .b_storage = c[y_].storage(),
            .memo = c.memos(),
            .batch = batch,
            .a_step = a.Step(),
            .b_step = b.Step(),
            .c_step = summed ? 0 : a.rows * b.columns};
  }

  // For Z = A B: dA = dZ B', dB = A' dZ. An operand that was transposed gets the transpose of that.
  void Gradient(Backward& b) const final {
    const Views views = ViewsOf(b.shapes());
    using Factor = std::pair<Ref, View>;
    const auto emit = [&](Input input, const View& own, Factor left, Factor right) {
      if (!b.Wants(input)) return;
      if (own.transposed)
        std::tie(left, right) =
            std::pair(Factor(right.first, right.second.Transposed()), Factor(left.first, left.second.Transposed()));
      std::vector<int> numbers;
      for (const View& view : {left.second, right.second, View{own.rows, own.columns}}) {
        numbers.insert(numbers.end(), {view.rows, view.columns, view.transposed ? 1 : 0});
      }
      b.Set(input, b.Call("product_like", {{"X", left.first}, {"Y", right.first}, {"Like", b[input]}},
                          {{"views", numbers}, {"alpha", alpha_}}));
    };
    const Factor upstream(b.Grad(out_), views.out);
    emit(x_, views.x, upstream, {b[y_], views.y.Transposed()});
    emit(y_, views.y, {b[x_], views.x.Transposed()}, upstream);
  }

 protected:
  virtual Views ViewsOf(const Context& c) const = 0;

  std::pair<Matrices, Matrices> CheckedOperands(const Context& c, const Views& views) const {
    c.CheckSameType(x_, y_);
    const Matrices a(c[x_], views.x);
    const Matrices b(c[y_], views.y);
    OARLOCK_CHECK(Agree(a.columns, b.rows), "X has ", a.columns, " columns but Y has ", b.rows, " rows");
    OARLOCK_CHECK(Agree(a.count, b.count) || a.count == 1 || b.count == 1, "X holds ", a.count,
                  " matrices but Y holds ", b.count);
    return {a, b};
  }

  Input x_ = In("X", kReals);
  Input y_ = In("Y", kReals);
  Output out_ = Out("Out");
  double alpha_ = 1;
};

class Mul final : public ViewedProduct {
 public:
  using ViewedProduct::ViewedProduct;

  void Infer(Context& c) const override {
    const DDim& x = c[x_].dims();
    const DDim& y = c[y_].dims();
    OARLOCK_CHECK(x_split_ > 0 && x_split_ < x.size(), "X must have more axes than x_num_col_dims, which is ",
                  x_split_);
    OARLOCK_CHECK(y_split_ > 0 && y_split_ < y.size(), "Y must have more axes than y_num_col_dims, which is ",
                  y_split_);
    CheckedOperands(c, ViewsOf(c));
    DDim& dims = c.ShapeLike(out_, c[x_]).mutable_dims();
    while (dims.size() > x_split_) dims.pop_back();
    for (int axis = y_split_; axis < y.size(); ++axis) dims.push_back(y[axis]);
  }

 private:
  Views ViewsOf(const Context& /*c*/) const override { return {{0, x_split_}, {0, y_split_}, {0, x_split_}}; }

  int x_split_ = Attr("x_num_col_dims", 1);
  int y_split_ = Attr("y_num_col_dims", 1);
};

class MatMul final : public ViewedProduct, public StackedProduct {
 public:
  explicit MatMul(Binder& binder) : ViewedProduct(binder) {
    alpha_ = RealAttr(*this, "alpha", 1);
    OARLOCK_CHECK(Attr("head_number", 1) == 1, "head_number must be 1");
  }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    c.CheckRankAtLeast(y_, 1);
    const Views views = ViewsOf(c);
    const auto [a, b] = CheckedOperands(c, views);
    const bool from_x = views.x.rows > 0 && (views.y.rows == 0 || a.count != 1 || b.count == 1);
    DDim dims = slice_ddim(c[from_x ? x_ : y_].dims(), 0, from_x ? views.x.rows : views.y.rows);
    while (dims.size() < views.out.rows) dims.push_back(1);
    if (views.out.columns > views.out.rows) dims.push_back(a.rows);
    if (c[y_].dims().size() > 1 || b.columns != 1 || dims.size() == 0) dims.push_back(b.columns);
    Tensor& out = c.Shape(out_, c[x_].type(), dims);
    if (Agree(dims[0], c[x_].dims()[0])) out.ShareLoDWith(c[x_]);
  }

  Factors StackedFactors() const override { return {transpose_x_, transpose_y_, alpha_}; }

 private:
  // A vector is a row on the left and a column on the right, and the result lacks that axis.
  Views ViewsOf(const Context& c) const override {
    const int x = c[x_].dims().size();
    const int y = c[y_].dims().size();
    const int stacked = std::max({x - 2, y - 2, 0});
    return {x == 1 ? View{0, 0, transpose_x_} : View{x - 2, x - 1, transpose_x_},
            y == 1 ? View{0, 1, transpose_y_} : View{y - 2, y - 1, transpose_y_},
            {stacked, stacked + (x > 1 || transpose_x_ ? 1 : 0)}};
  }

  bool transpose_x_ = Attr("transpose_X", false);
  bool transpose_y_ = Attr("transpose_Y", false);
};

class ProductLike final : public ViewedProduct {
 public:
  explicit ProductLike(Binder& binder) : ViewedProduct(binder) {
    alpha_ = Attr("alpha", 1.0);
    const auto n = Attr<std::vector<int>>("views", {0, 1, 0, 0, 1, 0, 0, 1, 0});
    OARLOCK_CHECK(n.size() == 9 && n[8] == 0, "views must be three numbers for each of X, Y and Like");
    views_ = {{n[0], n[1], n[2] != 0}, {n[3], n[4], n[5] != 0}, {n[6], n[7]}};
  }

  void Infer(Context& c) const override {
    const auto [a, b] = CheckedOperands(c, views_);
    const Matrices out(c[like_], views_.out);
    OARLOCK_CHECK(Agree(out.rows, a.rows) && Agree(out.columns, b.columns) &&
                      (out.count == 1 || Agree(out.count, a.count == 1 ? b.count : a.count)),
                  "the product does not have the shape of Like");
    c.ShapeLike(out_, c[like_]).set_type(c[x_].type());
  }

 private:
  Views ViewsOf(const Context& /*c*/) const override { return views_; }

  Input like_ = ShapeIn("Like");
  Views views_{};
};

// Paddle 2's product. A vector is never transposed, and the stacks broadcast.
class Stacks {
 public:
  explicit Stacks(Op& op)
      : transpose_x_(op.Attr("trans_x", false)), transpose_y_(op.Attr("trans_y", false)), generation_(op) {}

  Views ViewsOf(const DDim& x, const DDim& y) const {
    OARLOCK_CHECK(x.size() > 0 && y.size() > 0, "X and Y must each have an axis");
    const int stacked = std::max({x.size() - 2, y.size() - 2, 0});
    return {x.size() == 1 ? View{0, 0} : View{x.size() - 2, x.size() - 1, transpose_x_},
            y.size() == 1 ? View{0, 1} : View{y.size() - 2, y.size() - 1, transpose_y_},
            {stacked, stacked + (x.size() > 1 ? 1 : 0)}};
  }

  void Infer(Context& c, Input x, Input y, Output out) const {
    c.CheckSameType(x, y);
    const Views views = ViewsOf(c[x].dims(), c[y].dims());
    const Matrices a(c[x], views.x);
    const Matrices b(c[y], views.y);
    OARLOCK_CHECK(Agree(a.columns, b.rows), "X has ", a.columns, " columns but Y has ", b.rows, " rows");
    DDim dims = slice_ddim(c[x].dims(), 0, views.x.rows);
    if (views.y.rows > 0) dims = Broadcasted(dims, slice_ddim(c[y].dims(), 0, views.y.rows));
    if (c[x].dims().size() > 1) dims.push_back(a.rows);
    if (c[y].dims().size() > 1) dims.push_back(b.columns);
    c.Shape(out, c[x].type(), generation_.Result(dims));
  }

 protected:
  bool transpose_x_, transpose_y_;
  Generation generation_;
};

// One operand is declared as a single matrix or vector.
class SingleStack final : public ViewedProduct {
 public:
  using ViewedProduct::ViewedProduct;

  void Infer(Context& c) const override {
    stacks_.Infer(c, x_, y_, out_);
    OARLOCK_CHECK(std::min(c[x_].dims().size(), c[y_].dims().size()) <= 2, "X or Y has more axes than it declares");
  }

 private:
  Views ViewsOf(const Context& c) const override { return stacks_.ViewsOf(c[x_].dims(), c[y_].dims()); }

  Stacks stacks_{*this};
};

class BroadcastStacks final : public Op, public StackedProduct, Stacks {
 public:
  explicit BroadcastStacks(Binder& binder) : Op(binder), Stacks(static_cast<Op&>(*this)) {}

  void Infer(Context& c) const override { Stacks::Infer(c, x_, y_, out_); }

  Factors StackedFactors() const override { return {transpose_x_, transpose_y_}; }

  // One batch of products takes the last axes on which the same operands repeat; a loop takes the others.
  void Compute(Context& c) const override {
    const Tensor& out = c[out_];
    if (out.numel() == 0) return;
    const Views views = ViewsOf(c[x_].dims(), c[y_].dims());
    const Matrices a(c[x_], views.x);
    const Matrices b(c[y_], views.y);
    const int rank = views.out.rows;
    const auto step = [&](Input input, const View& view, int axis) {
      const int own = axis - (rank - view.rows);
      return own < 0 || c[input].dims()[own] == 1 ? 0 : Extent(c[input].dims(), own + 1);
    };
    Gemm gemm{out.type(), a.rows, a.columns, b.columns, a.matrix, b.matrix, out.raw(), b.columns};
    gemm.c_step = a.rows * b.columns;
    int outer = rank;
    for (; outer > 0; --outer) {
      const int64_t size = out.dims()[outer - 1];
      const std::pair steps(step(x_, views.x, outer - 1), step(y_, views.y, outer - 1));
      if (gemm.batch == 1) std::tie(gemm.a_step, gemm.b_step) = steps;
      if (size != 1 && steps != std::pair(gemm.a_step * gemm.batch, gemm.b_step * gemm.batch)) break;
      gemm.batch *= size;
    }
    if (b.count == 1) std::tie(gemm.b_storage, gemm.memo) = std::pair(c[y_].storage(), c.memos());
    const auto bytes = static_cast<int64_t>(SizeOfType(out.type()));
    for (int64_t turn = 0; turn < Extent(out.dims(), 0, outer); ++turn) {
      int64_t from_x = 0;
      int64_t from_y = 0;
      for (int64_t rest = turn, axis = outer - 1; axis >= 0; rest /= out.dims()[static_cast<int>(axis--)]) {
        from_x += rest % out.dims()[static_cast<int>(axis)] * step(x_, views.x, static_cast<int>(axis));
        from_y += rest % out.dims()[static_cast<int>(axis)] * step(y_, views.y, static_cast<int>(axis));
      }
      gemm.a.data = BytesOf(c[x_]) + from_x * bytes;
      gemm.b.data = BytesOf(c[y_]) + from_y * bytes;
      gemm.c = BytesOf(out) + turn * gemm.batch * gemm.c_step * bytes;
      c.device().Run(gemm);
    }
  }

  void Gradient(Backward& b) const override {
    using Factor = std::pair<Ref, bool>;
    const auto emit = [&](Input input, bool transposed, Factor left, Factor right) {
      if (!b.Wants(input)) return;
      if (transposed)
        std::tie(left, right) = std::pair(Factor(right.first, !right.second), Factor(left.first, !left.second));
      const Ref product = b.Call("matmul_v2", {{"X", left.first}, {"Y", right.first}},
                                 {{"trans_x", left.second}, {"trans_y", right.second}});
      b.Set(input, b.SumTo(product, b[input]));
    };
    emit(x_, transpose_x_, {b.Grad(out_), false}, {b[y_], !transpose_y_});
    emit(y_, transpose_y_, {b[x_], !transpose_x_}, {b.Grad(out_), false});
  }

 private:
  Input x_ = In("X", kReals);
  Input y_ = In("Y", kReals);
  Output out_ = Out("Out");
};

// Passes know a product that is one batch, so that form is used where the declarations allow it.
std::unique_ptr<Op> MakeSecondProduct(Binder& binder) {
  const auto is_single = [&](const char* slot) {
    const std::vector<std::string> names = binder.desc()->Input(slot);
    const VarDesc* var = names.empty() ? nullptr : binder.desc()->Block()->FindVarRecursive(names[0]);
    return var != nullptr && var->GetType() == DType::LOD_TENSOR && !var->GetShape().empty() &&
           var->GetShape().size() <= 2;
  };
  if (binder.desc() != nullptr && (is_single("X") || is_single("Y"))) return std::make_unique<SingleStack>(binder);
  return std::make_unique<BroadcastStacks>(binder);
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Mul>("mul", "The product of two tensors, each flattened to a matrix.");
  Register<MatMul>("matmul", "Products of matrices or stacks of them, either of which may be transposed.");
  Register<ProductLike>("product_like", "A product with the shape of Like; the gradient of any product.");
  Register("matmul_v2", "Products of matrices, either of which may be transposed, whose stacks broadcast.",
           MakeSecondProduct);
}

}  // namespace oarlock
