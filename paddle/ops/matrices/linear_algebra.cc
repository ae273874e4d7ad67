// Solving and factorising stacks of matrices. The gradients are composed of products and these ops.
#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/elementwise/broadcasting.h"
#include "paddle/ops/matrices/factorization.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

DDim StackOf(const DDim& dims) { return slice_ddim(dims, 0, dims.size() - 2); }

DDim Extended(DDim dims, std::initializer_list<int64_t> sizes) {
  for (const int64_t size : sizes) dims.push_back(size);
  return dims;
}

// A tensor's matrices on the host.
class Stack {
 public:
  Stack(std::vector<double> elements, int64_t rows, int64_t columns)
      : elements_(std::move(elements)), rows_(rows), columns_(columns) {}
  // Zeros, for a result of matrices or, with `axes` 1, of vectors.
  explicit Stack(const Tensor& like, int axes = 2)
      : Stack(std::vector<double>(like.numel()), axes == 2 ? like.dims()[like.dims().size() - 2] : 1,
              like.dims().back()) {}
  Stack(const Context& c, const Tensor& tensor) : Stack(tensor) { elements_ = HostElements<double>(c, tensor); }

  int64_t size() const { return elements_.empty() ? 0 : std::ssize(elements_) / (rows_ * columns_); }
  HostMatrix operator[](int64_t i) { return {elements_.data() + i * rows_ * columns_, rows_, columns_}; }
  void Upload(const Context& c, Tensor& target) const { UploadElements(c, elements_, target); }

 private:
  std::vector<double> elements_;
  int64_t rows_, columns_;
};

// The notation of the gradients.
class Algebra {
 public:
  Algebra(Backward& b, int rank) : b_(b), rank_(rank) {}

  enum Turn : uint8_t { kNone, kLeft, kRight };
  Ref Times(Ref x, Ref y, Turn turn = kNone) const {
    return b_.Call("matmul_v2", {{"X", x}, {"Y", y}}, {{"trans_x", turn == kLeft}, {"trans_y", turn == kRight}});
  }
  Ref Transposed(Ref x) const {
    std::vector<int> order(b_.Declared(x).Get<Tensor>().dims().size());
    OARLOCK_CHECK(order.size() >= 2, "its gradient needs matrices whose shapes are declared");
    for (int axis = 0; axis < std::ssize(order); ++axis) order[axis] = axis;
    std::swap(order[order.size() - 2], order.back());
    return b_.Call("transpose2", {{"X", x}}, {{"axis", order}});
  }
  Ref Inverse(Ref x) const { return b_.Call("inverse", {{"Input", x}}, {}, "Output"); }
  Ref Lower(Ref x, int diagonal) const {
    return b_.Call("tril_triu", {{"X", x}}, {{"lower", true}, {"diagonal", diagonal}});
  }
  Ref Diagonal(Ref vectors) const { return b_.Call("diag_embed", {{"Input", vectors}}); }
  Ref AsRow(Ref vectors) const { return b_.Call("unsqueeze2", {{"X", vectors}}, {{"axes", std::vector{rank_ - 2}}}); }
  Ref Sum(const Refs& terms) const { return b_.Call("sum", {{"X", terms}}); }
  Ref Of(const Term& formula, const Refs& operands) const { return b_.Formula(formula, operands); }
  Ref Minus(Ref x, Ref y) const { return Of(Term::Input(0) - Term::Input(1), {x, y}); }
  Ref Symmetric(Ref x) const { return Of((Term::Input(0) + Term::Input(1)) * 0.5, {x, Transposed(x)}); }

  // m[i, j] / (f(v[j]) - f(v[i])), and 0 where those are equal.
  Ref OverGaps(Ref m, Ref v, bool squared) const {
    const Term across = Term::Input(0);
    const Term down = Term::Input(1);
    const Term gap = squared ? across * across - down * down : across - down;
    return Of(Select(gap, Term::Input(2) / gap, 0), {AsRow(v), v, m});
  }

 private:
  Backward& b_;
  int rank_;
};

class OfMatrices : public Op {
 public:
  OfMatrices(Binder& binder, const char* slot) : Op(binder), x_(In(slot, kReals)) {}

 protected:
  // The rows and the columns.
  std::pair<int64_t, int64_t> Sizes(const Context& c) const {
    c.CheckRankAtLeast(x_, 2);
    return {c[x_].dims()[c[x_].dims().size() - 2], c[x_].dims().back()};
  }

  int64_t SquareSize(const Context& c) const {
    const auto [rows, columns] = Sizes(c);
    OARLOCK_CHECK(Agree(rows, columns), "the matrices must be square, not ", rows, " by ", columns);
    return std::max(rows, columns);
  }

  void ShapeResult(const Context& c, Output output, std::initializer_list<int64_t> sizes) const {
    c.Shape(output, c[x_].type(), Extended(StackOf(c[x_].dims()), sizes));
  }

  Algebra AlgebraOf(Backward& b) const {
    b.shapes().CheckRankAtLeast(x_, 2);
    return {b, b.shapes()[x_].dims().size()};
  }

  Input x_;
};

class Inverse final : public OfMatrices {
 public:
  explicit Inverse(Binder& binder) : OfMatrices(binder, "Input") {}
  void Infer(Context& c) const override { ShapeResult(c, out_, {SquareSize(c), SquareSize(c)}); }

  void Compute(Context& c) const override {
    const int64_t n = SquareSize(c);
    Stack x(c, c[x_]);
    Stack identity(std::vector<double>(n * n), n, n);
    for (int64_t i = 0; i < n; ++i) identity[0].data[i * (n + 1)] = 1;
    for (int64_t i = 0; i < x.size(); ++i) SolveLinear(x[i], identity[0], x[i]);
    x.Upload(c, c[out_]);
  }

  void Gradient(Backward& b) const override {
    const Algebra a = AlgebraOf(b);
    b.Set(x_, a.Of(-Term::Input(0), {a.Times(a.Times(b[out_], b.Grad(out_), a.kLeft), b[out_], a.kRight)}));
  }

 private:
  Output out_ = Out("Output");
};

class Solve final : public OfMatrices {
 public:
  explicit Solve(Binder& binder) : OfMatrices(binder, "X") {}

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    c.CheckRankAtLeast(y_, matrices_ ? 2 : 1);
    const int64_t n = SquareSize(c);
    const DDim y = Columns(c);
    OARLOCK_CHECK(Agree(n, y[y.size() - 2]), "X has ", n, " rows but Y has ", y[y.size() - 2]);
    DDim& dims =
        c.Shape(out_, c[x_].type(), Extended(Broadcasted(StackOf(c[x_].dims()), StackOf(y)), {n})).mutable_dims();
    if (!OfVectors(c)) dims.push_back(y.back());
  }

  void Compute(Context& c) const override {
    const DDim y = Columns(c);
    const DDim stack = Broadcasted(StackOf(c[x_].dims()), StackOf(y));
    const auto repeated = [&](const Tensor& part) {
      Temporary whole(c, part.type(), Extended(stack, {SquareSize(c), part.dims().back()}));
      c.Apply(copy_, {{&part, whole.dims().size() - part.dims().size()}}, {&whole});
      return Stack(c, whole);
    };
    Stack a = repeated(c[x_]);
    Stack sides = repeated(Reshaped(c[y_], y));
    for (int64_t i = 0; i < sides.size(); ++i) SolveLinear(a[i], sides[i], sides[i]);
    sides.Upload(c, c[out_]);
  }

  void Gradient(Backward& b) const override {
    const Algebra a = AlgebraOf(b);
    const auto columns = [&](Ref x) {
      return OfVectors(b.shapes()) ? b.Call("unsqueeze2", {{"X", x}}, {{"axes", std::vector{-1}}}) : x;
    };
    const Ref back = b.Call("solve", {{"X", a.Transposed(b[x_])}, {"Y", columns(b.Grad(out_))}}, {{"matrices", true}});
    b.Set(x_, b.SumTo(a.Of(-Term::Input(0), {a.Times(back, columns(b[out_]), a.kRight)}), b[x_]));
    b.Set(y_, b.SumTo(b.ReshapeLike(back, b[out_]), b[y_]));
  }

 private:
  // Y is a vector, or one for each matrix.
  bool OfVectors(const Context& c) const {
    const DDim& x = c[x_].dims();
    const DDim& y = c[y_].dims();
    return !matrices_ && (y.size() == 1 || (Extent(y) != kUnknown && y == slice_ddim(x, 0, x.size() - 1)));
  }
  DDim Columns(const Context& c) const { return OfVectors(c) ? Extended(c[y_].dims(), {1}) : c[y_].dims(); }

  Input y_ = In("Y", kReals);
  Output out_ = Out("Out");
  bool matrices_ = Optional<bool>("matrices");
  Expression copy_ = Term::Input(0);
};

class Determinants final : public OfMatrices {
 public:
  Determinants(Binder& binder, bool logarithm) : OfMatrices(binder, "Input"), logarithm_(logarithm) {}

  void Infer(Context& c) const override {
    SquareSize(c);
    DDim dims = logarithm_ ? DDim{2} : DDim();
    for (const int64_t size : StackOf(c[x_].dims())) dims.push_back(size);
    c.Shape(out_, c[x_].type(), generation_.Result(dims));
  }

  void Compute(Context& c) const override {
    Stack x(c, c[x_]);
    const int64_t count = Extent(StackOf(c[x_].dims()));
    std::vector<double> results(count, 1);
    results.resize(c[out_].numel());
    for (int64_t i = 0; i < x.size(); ++i) {
      if (logarithm_) std::tie(results[i], results[count + i]) = SignAndLogOfDeterminant(x[i]);
      else results[i] = Determinant(x[i]);
    }
    UploadElements(c, results, c[out_]);
  }

  void Gradient(Backward& b) const override {
    const Algebra a = AlgebraOf(b);
    const Term product = Term::Input(0) * Term::Input(1);
    const Ref factor = logarithm_ ? b.Emit("unstack", {{"X", b.Grad(out_)}}, {{"num", 2}}, {{"Y", 2}})[1]
                                  : a.Of(product, {b[out_], b.Grad(out_)});
    b.Set(x_, a.Of(product, {factor, a.Transposed(a.Inverse(b[x_]))}));
  }

 private:
  Output out_ = Out("Out");
  Generation generation_{*this};
  bool logarithm_;
};

class Cholesky final : public OfMatrices {
 public:
  explicit Cholesky(Binder& binder) : OfMatrices(binder, "X") {}
  void Infer(Context& c) const override { ShapeResult(c, out_, {SquareSize(c), SquareSize(c)}); }

  void Compute(Context& c) const override {
    Stack x(c, c[x_]);
    for (int64_t i = 0; i < x.size(); ++i) FactorCholesky(x[i], upper_, x[i]);
    x.Upload(c, c[out_]);
  }

  // Among symmetric matrices: L'^-1 P L^-1, where P is the lower triangle of L' dL with half its diagonal.
  void Gradient(Backward& b) const override {
    const Algebra a = AlgebraOf(b);
    const Ref lower = upper_ ? a.Transposed(b[out_]) : b[out_];
    const Ref product = a.Times(lower, upper_ ? a.Transposed(b.Grad(out_)) : b.Grad(out_), a.kLeft);
    const Ref middle = a.Of((Term::Input(0) + Term::Input(1)) * 0.5, {a.Lower(product, 0), a.Lower(product, -1)});
    const Ref inverse = a.Inverse(lower);
    b.Set(x_, a.Symmetric(a.Times(a.Times(inverse, middle, a.kLeft), inverse)));
  }

 private:
  Output out_ = Out("Out");
  bool upper_ = Attr("upper", false);
};

class Eigenpairs final : public OfMatrices {
 public:
  explicit Eigenpairs(Binder& binder) : OfMatrices(binder, "X") {}

  void Infer(Context& c) const override {
    ShapeResult(c, values_, {SquareSize(c)});
    ShapeResult(c, vectors_, {SquareSize(c), SquareSize(c)});
  }

  void Compute(Context& c) const override {
    Stack x(c, c[x_]);
    Stack values(c[values_], 1);
    for (int64_t i = 0; i < x.size(); ++i) FactorSymmetric(x[i], upper_, values[i], x[i]);
    values.Upload(c, c[values_]);
    x.Upload(c, c[vectors_]);
  }

  void Gradient(Backward& b) const override {
    const Algebra a = AlgebraOf(b);
    const Ref v = b[vectors_];
    Ref middle = a.Diagonal(b.Grad(values_));
    if (b.Has(vectors_)) middle = a.Sum({middle, a.OverGaps(a.Times(v, b.Grad(vectors_), a.kLeft), b[values_], false)});
    b.Set(x_, a.Symmetric(a.Times(a.Times(v, middle), v, a.kRight)));
  }

 private:
  Output values_ = Out("Eigenvalues");
  Output vectors_ = Out("Eigenvectors");
  bool upper_ = Choice("UPLO", "L", {"L", "U"}) == 1;
};

int64_t Least(int64_t a, int64_t b) { return a < 0 || b < 0 ? kUnknown : std::min(a, b); }

class Qr final : public OfMatrices {
 public:
  explicit Qr(Binder& binder) : OfMatrices(binder, "X") {}

  void Infer(Context& c) const override {
    const auto [rows, columns] = Sizes(c);
    OARLOCK_CHECK(rows != 0 && columns != 0, "the matrices have no elements");
    const int64_t inner = complete_ ? rows : Least(rows, columns);
    ShapeResult(c, q_, {rows, inner});
    ShapeResult(c, r_, {inner, columns});
  }

  void Compute(Context& c) const override {
    Stack x(c, c[x_]);
    Stack q(c[q_]);
    Stack r(c[r_]);
    for (int64_t i = 0; i < x.size(); ++i) FactorQr(x[i], q[i], r[i]);
    q.Upload(c, c[q_]);
    r.Upload(c, c[r_]);
  }

  // (dQ + Q M) R'^-1, where M mirrors the lower triangle of R dR' - dQ' Q. It needs a square R.
  void Gradient(Backward& b) const override {
    const Algebra a = AlgebraOf(b);
    const Ref m = a.Minus(a.Times(b[r_], b.Grad(r_), a.kRight), a.Times(b.Grad(q_), b[q_], a.kLeft));
    const Ref mirrored = a.Sum({a.Lower(m, 0), a.Transposed(a.Lower(m, -1))});
    b.Set(x_, a.Times(a.Sum({b.Grad(q_), a.Times(b[q_], mirrored)}), a.Inverse(b[r_]), a.kRight));
  }

 private:
  Output q_ = Out("Q");
  Output r_ = Out("R");
  bool complete_ = Choice("mode", "reduced", {"reduced", "complete", "r"}) == 1;
};

class Svd final : public OfMatrices {
 public:
  explicit Svd(Binder& binder) : OfMatrices(binder, "X") {}

  void Infer(Context& c) const override {
    const auto [rows, columns] = Sizes(c);
    OARLOCK_CHECK(rows != 0 && columns != 0, "the matrices have no elements");
    const int64_t rank = Least(rows, columns);
    ShapeResult(c, u_, {rows, full_ ? rows : rank});
    ShapeResult(c, s_, {rank});
    ShapeResult(c, vh_, {full_ ? columns : rank, columns});
  }

  void Compute(Context& c) const override {
    Stack x(c, c[x_]);
    Stack u(c[u_]);
    Stack s(c[s_], 1);
    Stack vh(c[vh_]);
    for (int64_t i = 0; i < x.size(); ++i) FactorSingular(x[i], u[i], s[i], vh[i]);
    u.Upload(c, c[u_]);
    s.Upload(c, c[s_]);
    vh.Upload(c, c[vh_]);
  }

  void Gradient(Backward& b) const override {
    if (full_) Fail({"it has no gradient with full_matrices"}, ErrorCode::kUnimplemented);
    const Algebra a = AlgebraOf(b);
    const Ref u = b[u_];
    const Ref s = b[s_];
    const Ref vh = b[vh_];
    const Term product = Term::Input(0) * Term::Input(1);
    const Term quotient = Select(Term::Input(0), Term::Input(1) / Term::Input(0), 0);
    // Each basis turns within its span, and leaves it.
    Refs within{a.Diagonal(b.Grad(s_))};
    Refs terms;
    if (b.Has(u_)) {
      const Ref turn = a.Times(u, b.Grad(u_), a.kLeft);
      within.push_back(a.Of(product, {a.AsRow(s), a.OverGaps(a.Minus(turn, a.Transposed(turn)), s, true)}));
      terms.push_back(a.Times(a.Of(quotient, {a.AsRow(s), a.Minus(b.Grad(u_), a.Times(u, turn))}), vh));
    }
    if (b.Has(vh_)) {
      const Ref turn = a.Times(vh, b.Grad(vh_), a.kRight);
      within.push_back(a.Of(product, {s, a.OverGaps(a.Minus(turn, a.Transposed(turn)), s, true)}));
      terms.push_back(a.Times(u, a.Of(quotient, {s, a.Minus(b.Grad(vh_), a.Times(turn, vh, a.kLeft))})));
    }
    terms.push_back(a.Times(a.Times(u, a.Sum(within)), vh));
    b.Set(x_, a.Sum(terms));
  }

 private:
  Output u_ = Out("U");
  Output s_ = Out("S");
  Output vh_ = Out("VH");
  bool full_ = Attr("full_matrices", false);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Inverse>("inverse", "The inverse of each matrix.");
  Register<Solve>("solve", "The solution of X Out = Y.");
  Register<Determinants>("determinant", "The determinant of each matrix.", false);
  Register<Determinants>("slogdeterminant", "The signs of the determinants, then the logarithms of their sizes.", true);
  Register<Cholesky>("cholesky", "The triangular factor of each positive definite matrix.");
  Register<Eigenpairs>("eigh", "The eigenvalues of each symmetric matrix, rising, and its eigenvectors as columns.");
  Register<Qr>("qr", "Each matrix as orthonormal columns times an upper triangle.");
  Register<Svd>("svd", "The singular value decomposition of each matrix.");
}

}  // namespace oarlock
