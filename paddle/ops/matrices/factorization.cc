// Factorisations of stacks of matrices, by Eigen on the host in float64.
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>

#include "paddle/ops/matrices/factorization.h"

namespace oarlock {
namespace {

using Dense = Eigen::MatrixXd;
using RowMajor = Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

Dense From(const HostMatrix& matrix) { return RowMajor(matrix.data, matrix.rows, matrix.columns); }
void Give(const Dense& value, const HostMatrix& matrix) { RowMajor(matrix.data, matrix.rows, matrix.columns) = value; }

}  // namespace

void SolveLinear(const HostMatrix& a, const HostMatrix& b, const HostMatrix& x) {
  const Eigen::PartialPivLU<Dense> lu(From(a));
  OARLOCK_CHECK((lu.matrixLU().diagonal().array() != 0).all(), "a matrix is singular");
  Give(lu.solve(From(b)), x);
}

std::pair<double, double> SignAndLogOfDeterminant(const HostMatrix& a) {
  const Eigen::PartialPivLU<Dense> lu(From(a));
  const auto pivots = lu.matrixLU().diagonal().array();
  return {static_cast<double>(lu.permutationP().determinant()) * pivots.sign().prod(), pivots.abs().log().sum()};
}

double Determinant(const HostMatrix& a) { return Eigen::PartialPivLU<Dense>(From(a)).determinant(); }

void FactorCholesky(const HostMatrix& a, bool upper, const HostMatrix& factor) {
  const Eigen::LLT<Dense> llt(upper ? Dense(From(a).transpose()) : From(a));
  OARLOCK_CHECK(llt.info() == Eigen::Success, "a matrix is not positive definite");
  const Dense lower = llt.matrixL();
  Give(upper ? Dense(lower.transpose()) : lower, factor);
}

void FactorQr(const HostMatrix& a, const HostMatrix& q, const HostMatrix& r) {
  const Eigen::HouseholderQR<Dense> qr(From(a));
  Dense basis = Dense::Identity(q.rows, q.columns);
  qr.householderQ().applyThisOnTheLeft(basis);
  Give(basis, q);
  Give(Dense(qr.matrixQR().triangularView<Eigen::Upper>()).topRows(r.rows), r);
}

void FactorSymmetric(const HostMatrix& a, bool upper, const HostMatrix& values, const HostMatrix& vectors) {
  const Eigen::SelfAdjointEigenSolver<Dense> solver(upper ? Dense(From(a).transpose()) : From(a));
  OARLOCK_CHECK(solver.info() == Eigen::Success, "the eigenvalues do not converge; a matrix may hold NaN");
  Give(solver.eigenvalues().transpose(), values);
  Give(solver.eigenvectors(), vectors);
}

// A tall matrix is first reduced to the square of its QR factorisation, which is what makes Jacobi's method quick.
void FactorSingular(const HostMatrix& a, const HostMatrix& u, const HostMatrix& values, const HostMatrix& vh) {
  const bool wide = a.columns > a.rows;
  const Dense tall = wide ? Dense(From(a).transpose()) : From(a);
  OARLOCK_CHECK(tall.allFinite(), "a matrix holds NaN or infinity");
  const Eigen::Index rank = tall.cols();
  const Eigen::HouseholderQR<Dense> qr(tall);
  const Dense square = Dense(qr.matrixQR().triangularView<Eigen::Upper>()).topRows(rank);
  const Eigen::JacobiSVD<Dense, Eigen::NoQRPreconditioner> svd(square, Eigen::ComputeFullU | Eigen::ComputeFullV);
  Dense left = Dense::Identity(tall.rows(), wide ? vh.rows : u.columns);
  left.topLeftCorner(rank, rank) = svd.matrixU();
  qr.householderQ().applyThisOnTheLeft(left);
  Give(wide ? svd.matrixV() : left, u);
  Give(svd.singularValues().transpose(), values);
  Give((wide ? left : svd.matrixV()).transpose(), vh);
}

}  // namespace oarlock
