"""Norms, and solving and factorising stacks of matrices."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from ..framework import dtypes
from .creation import diag_embed, ones_like, tril, triu, zeros
from .dispatch import PADDLE2, Value, call, call_many, composed
from .elementwise import abs, multiply, subtract
from .gathering import where
from .manipulation import diagonal, flatten, moveaxis, reshape, squeeze, unsqueeze
from .operands import axes_of, converted, like, size_of
from .products import matmul
from .stat import max, mean, min, sum

__all__ = [
    "cdist",
    "cholesky",
    "cholesky_solve",
    "cond",
    "corrcoef",
    "cov",
    "det",
    "dist",
    "eigh",
    "eigvalsh",
    "inv",
    "inverse",
    "lstsq",
    "matrix_power",
    "matrix_rank",
    "multi_dot",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "triangular_solve",
]


def _transposed(x: Value) -> Value:
    return moveaxis(x, -1, -2)


def _identity_like(x: Value) -> Value:
    return diag_embed(ones_like(diagonal(x, 0, -2, -1)))


def norm(x: Value, p: Any = "fro", axis: Any = None, keepdim: bool = False, name: str | None = None) -> Value:
    """The p-norm of the elements on those axes, taken as one vector. "fro" is 2."""
    if isinstance(p, str) and p != "fro":
        raise ValueError(f"p must be a number or 'fro', not {p!r}")
    axes = axes_of(x, axis)
    whole = len(axes) == len(x.shape)
    attrs = {"porder": 2.0 if p == "fro" else float(p), "keepdim": keepdim, **PADDLE2}
    if whole or len(axes) == 1:
        return call("p_norm", {"X": x}, {**attrs, "axis": -1 if whole else axes[0], "asvector": whole})
    kept = len(x.shape) - len(axes)
    result = norm(flatten(moveaxis(x, axes, range(kept, len(x.shape))), kept), p, -1)
    return unsqueeze(result, sorted(axes)) if keepdim else result


def dist(x: Value, y: Value, p: float = 2, name: str | None = None) -> Value:
    """The p-norm of x - y."""
    return call("dist", {"X": x, "Y": y}, {"p": float(p), **PADDLE2})


def cdist(
    x: Value,
    y: Value,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Value:
    """The p-norm of each row of x less each row of y. For many rows, the 2-norm comes from a matrix product."""
    thresholds = {
        "use_mm_for_euclid_dist_if_necessary": 25,
        "use_mm_for_euclid_dist": -2,
        "donot_use_mm_for_euclid_dist": math.inf,
    }
    if compute_mode not in thresholds:
        raise ValueError(f"compute_mode must be one of {', '.join(thresholds)}, not {compute_mode!r}")
    if p != 2 or (x.shape[-2] <= thresholds[compute_mode] and y.shape[-2] <= thresholds[compute_mode]):
        return norm(subtract(unsqueeze(x, -2), unsqueeze(y, -3)), p, -1)
    squares = (
        sum(multiply(x, x), -1, keepdim=True) + sum(multiply(y, y), -1).unsqueeze(-2) - 2 * matmul(x, y, False, True)
    )
    return squares.clip(0).sqrt()


def inv(x: Value, name: str | None = None) -> Value:
    """The inverse of each matrix."""
    return call("inverse", {"Input": x}, slot="Output")


inverse = inv


def det(x: Value, name: str | None = None) -> Value:
    """The determinant of each matrix."""
    return call("determinant", {"Input": x}, PADDLE2)


def slogdet(x: Value, name: str | None = None) -> Value:
    """The signs of the determinants and the logarithms of their magnitudes, stacked."""
    return call("slogdeterminant", {"Input": x}, PADDLE2)


def solve(x: Value, y: Value, name: str | None = None) -> Value:
    """The solution of x @ result = y, where y holds vectors or matrices."""
    if len(y.shape) == 1 or list(y.shape) == list(x.shape[:-1]):
        return squeeze(_solve_matrices(x, unsqueeze(y, -1)), -1)
    return _solve_matrices(x, y)


def _solve_matrices(x: Value, y: Value) -> Value:
    return call("solve", {"X": x, "Y": y}, {"matrices": True})


def triangular_solve(
    x: Value,
    y: Value,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    name: str | None = None,
) -> Value:
    """`solve` with one triangle of x, whose diagonal counts as ones if it is `unitriangular`."""
    triangle = triu(x, int(unitriangular)) if upper else tril(x, -int(unitriangular))
    triangle = triangle + _identity_like(x) if unitriangular else triangle
    return _solve_matrices(_transposed(triangle) if transpose else triangle, y)


def cholesky(x: Value, upper: bool = False, name: str | None = None) -> Value:
    """The lower triangle L with L @ L.T = x, or its transpose."""
    return call("cholesky", {"X": x}, {"upper": upper})


def cholesky_solve(x: Value, y: Value, upper: bool = False, name: str | None = None) -> Value:
    """The solution of A @ result = x, where y is the Cholesky factor of A."""
    return triangular_solve(y, triangular_solve(y, x, upper, upper), upper, not upper)


def eigh(x: Value, UPLO: str = "L", name: str | None = None) -> tuple[Value, Value]:
    """The rising eigenvalues of the symmetric matrices that one triangle gives, and the eigenvectors as columns."""
    values, vectors = call_many("eigh", {"X": x}, {"UPLO": UPLO}, Eigenvalues=None, Eigenvectors=None)
    return values, vectors


def eigvalsh(x: Value, UPLO: str = "L", name: str | None = None) -> Value:
    """The eigenvalues of `eigh`."""
    return eigh(x, UPLO)[0]


def qr(x: Value, mode: str = "reduced", name: str | None = None) -> Any:
    """Orthonormal columns Q and an upper triangle R with Q @ R = x. `mode` may be "complete", or "r" for R alone."""
    q, r = call_many("qr", {"X": x}, {"mode": mode}, Q=None, R=None)
    return r if mode == "r" else (q, r)


def svd(x: Value, full_matrices: bool = False, name: str | None = None) -> tuple[Value, Value, Value]:
    """U, the falling singular values S, and VH, with U @ diag(S) @ VH = x."""
    u, s, vh = call_many("svd", {"X": x}, {"full_matrices": full_matrices}, U=None, S=None, VH=None)
    return u, s, vh


def _spectrum(x: Value, hermitian: bool) -> tuple[Value, Value, Value]:
    """As `svd`, but for a symmetric matrix the values have signs."""
    if not hermitian:
        return svd(x)
    values, vectors = eigh(x)
    return vectors, values, _transposed(vectors)


def pinv(x: Value, rcond: Any = 1e-15, hermitian: bool = False, name: str | None = None) -> Value:
    """The pseudo-inverse. Singular values up to `rcond` times the greatest count as 0."""
    u, s, vh = _spectrum(x, hermitian)
    counts = abs(s) > max(abs(s), -1, True) * rcond
    return matmul(vh * unsqueeze(where(counts, 1 / where(counts, s, 1), 0), -1), u, True, True)


def _usual_tolerance(x: Value) -> Any:
    return like(size_of(x, -1), x).maximum(like(size_of(x, -2), x)) * dtypes.finfo(x.dtype).eps


def matrix_rank(x: Value, tol: Any = None, hermitian: bool = False, name: str | None = None) -> Value:
    """The number of singular values above `tol`; by default, above the rounding error of the greatest."""
    s = abs(_spectrum(x, hermitian)[1])
    tol = max(s, -1) * _usual_tolerance(x) if tol is None else like(tol, s)
    return sum(s > unsqueeze(tol, -1), -1).astype("int32")


@composed
def lstsq(
    x: Value, y: Value, rcond: float | None = None, driver: str | None = None, name: str | None = None
) -> tuple[Value, Value, Value, Value]:
    """The least-squares solution of least norm, its squared residuals, the rank of x, and its singular values.

    The driver says which of the last two are empty: both for "gels", and the singular values for "gelsy".
    """
    if driver not in (None, "gels", "gelsy", "gelsd", "gelss"):
        raise ValueError(f"there is no driver {driver!r}")
    cutoff = _usual_tolerance(x) if rcond is None else rcond
    solution, s, nothing = matmul(pinv(x, cutoff), y), svd(x)[1], zeros([0], x.dtype)
    residuals = sum((matmul(x, solution) - y).square(), -2) if x.shape[-2] > x.shape[-1] else nothing
    rank = zeros([0], "int32") if driver == "gels" else sum(s > max(s, -1, True) * cutoff, -1).astype("int32")
    return solution, residuals, rank, s if driver in ("gelsd", "gelss") else nothing


def cond(x: Value, p: Any = None, name: str | None = None) -> Value:
    """The norm of each matrix times that of its inverse. p is 2, -2, 1, -1, an infinity, "fro" or "nuc"."""
    if p in (None, 2, -2):
        s = svd(x)[1]
        return s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    if p not in ("fro", "nuc", 1, -1, math.inf, -math.inf):
        raise ValueError(f"there is no matrix norm {p!r}")

    def size(matrix: Value) -> Value:
        if isinstance(p, str):
            return norm(matrix, p, [-2, -1]) if p == "fro" else sum(svd(matrix)[1], -1)
        return (max if p > 0 else min)(sum(abs(matrix), -1 if math.isinf(p) else -2), -1)

    return size(x) * size(inv(x))


def matrix_power(x: Value, n: int, name: str | None = None) -> Value:
    """Each matrix times itself, n times. A negative n starts from the inverse."""
    if len(x.shape) < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError(f"the matrices must be square, not of the shape {list(x.shape)}")
    if n <= 0:
        return matrix_power(inv(x), -n) if n else _identity_like(x)
    if n == 1:
        return call("assign", {"X": x})
    half = matrix_power(matmul(x, x), n // 2)
    return matmul(half, x) if n % 2 else half


def multi_dot(x: Sequence[Value], name: str | None = None) -> Value:
    """The product of a chain of matrices, in the cheapest order. The first and the last may be vectors."""
    sizes = [x[0].shape[0] if len(x[0].shape) > 1 else 1, *(each.shape[0] for each in x[1:])]
    sizes.append(x[-1].shape[1] if len(x[-1].shape) > 1 else 1)

    @functools.cache
    def cheapest(first: int, end: int) -> tuple[float, int]:
        """The cost of that part of the chain, and where to cut it."""
        options = [
            (cheapest(first, cut)[0] + cheapest(cut, end)[0] + math.fabs(sizes[first] * sizes[cut] * sizes[end]), cut)
            for cut in range(first + 1, end)
        ]
        return sorted(options)[0] if options else (0, first)

    def product(first: int, end: int) -> Value:
        cut = cheapest(first, end)[1]
        return x[first] if end - first == 1 else matmul(product(first, cut), product(cut, end))

    return product(0, len(x))


def cov(
    x: Value,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Value = None,
    aweights: Value = None,
    name: str | None = None,
) -> Value:
    """The covariances of the rows, or else the columns. Observations may have frequencies and weights."""
    if len(x.shape) not in (1, 2):
        raise ValueError(f"cov takes a vector or a matrix, not the shape {list(x.shape)}")
    x = reshape(x, [1, -1]) if len(x.shape) == 1 else x if rowvar else _transposed(x)
    ones = ones_like(mean(x, 0))
    trust = ones if aweights is None else converted(aweights, x.dtype)
    weights = multiply(trust, ones if fweights is None else converted(fweights, x.dtype))
    total = sum(weights)
    centred = subtract(x, sum(weights * x, 1, keepdim=True) / total)
    count = total - sum(weights * trust) / total if ddof else total
    return squeeze(matmul(centred * weights, centred, transpose_y=True) / count.clip(0))


def corrcoef(x: Value, rowvar: bool = True, name: str | None = None) -> Value:
    """The correlations of the rows, or else the columns."""
    covariances = cov(x, rowvar)
    if not covariances.shape:
        return covariances / covariances
    deviations = diagonal(covariances).sqrt()
    return (covariances / deviations / unsqueeze(deviations, 1)).clip(-1, 1)
