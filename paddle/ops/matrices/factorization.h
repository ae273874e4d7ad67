// Factorisations of one matrix on the host. Eigen's templates are compiled once, behind these declarations.
#pragma once

#include <utility>

#include "paddle/core/error.h"

namespace oarlock {

// Row-major, and not empty.
struct HostMatrix {
  double* data;
  int64_t rows, columns;
};

// A X = B. Throws if A is singular.
void SolveLinear(const HostMatrix& a, const HostMatrix& b, const HostMatrix& x);
double Determinant(const HostMatrix& a);
std::pair<double, double> SignAndLogOfDeterminant(const HostMatrix& a);
// These two read one triangle. Eigenvalues rise.
void FactorCholesky(const HostMatrix& a, bool upper, const HostMatrix& factor);
void FactorSymmetric(const HostMatrix& a, bool upper, const HostMatrix& values, const HostMatrix& vectors);
// The results' shapes say whether the bases are complete. Singular values fall.
void FactorQr(const HostMatrix& a, const HostMatrix& q, const HostMatrix& r);
void FactorSingular(const HostMatrix& a, const HostMatrix& u, const HostMatrix& values, const HostMatrix& vh);

}  // namespace oarlock
