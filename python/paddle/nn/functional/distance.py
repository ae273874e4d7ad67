"""Lengths of vectors, and distances between them."""

from __future__ import annotations

from ...tensor import elementwise, math, stat
from ...tensor.dispatch import PADDLE2, Value, call
from ...tensor.operands import axis_of

__all__ = ["cosine_similarity", "normalize", "pairwise_distance"]


def norm(x: Value, p: float, axis: int = 0, keepdim: bool = False) -> Value:
    """The p-norm along an axis."""
    return call("p_norm", {"X": x}, {"porder": float(p), "axis": axis_of(x, axis), "keepdim": bool(keepdim), **PADDLE2})


def normalize(x: Value, p: float = 2, axis: int = 1, epsilon: float = 1e-12, name: str | None = None) -> Value:
    """x over its p-norm along an axis, or over `epsilon` if that is more."""
    return elementwise.divide(x, math.clip(norm(x, p, axis, True), epsilon))


def pairwise_distance(
    x: Value, y: Value, p: float = 2.0, epsilon: float = 1e-06, keepdim: bool = False, name: str | None = None
) -> Value:
    """The p-norm of x - y + epsilon along the last axis."""
    return norm(elementwise.subtract(x, y) + epsilon, p, -1, keepdim)


def cosine_similarity(x1: Value, x2: Value, axis: int = 1, eps: float = 1e-08) -> Value:
    """The inner product along an axis, over the product of the lengths or over `eps` if that is more."""
    squares = stat.sum(x1 * x1, axis) * stat.sum(x2 * x2, axis)
    return stat.sum(x1 * x2, axis) / math.clip(squares, eps * eps).sqrt()
