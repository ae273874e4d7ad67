// Matrix products. Each op only says how its tensors are seen as matrices.
#include "paddle/ops/ops.h"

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

class MatMul final : public ViewedProduct {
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

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Mul>("mul", "The product of two tensors, each flattened to a matrix.");
  Register<MatMul>("matmul", "Products of matrices or stacks of them, either of which may be transposed.");
  Register<ProductLike>("product_like", "A product with the shape of Like; the gradient of any product.");
}

}  // namespace oarlock
