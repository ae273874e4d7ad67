"""The less common products, and parts of matrices."""

from __future__ import annotations

from ..framework import Variable
from ..layer_helper import call
from .shapes import transpose

__all__ = ["addcmul", "addmm", "bmm", "cross", "dist", "dot", "fsp_matrix", "kron", "t", "trace", "tril", "triu"]


def dot(x: Variable, y: Variable, name: str | None = None) -> Variable:
    """The inner product along the last axis."""
    return call("dot", {"X": x, "Y": y}, name=name)


def bmm(x: Variable, y: Variable, name: str | None = None) -> Variable:
    """The products of two stacks of matrices."""
    return call("matmul", {"X": x, "Y": y}, name=name, layer="bmm")


def addmm(
    input: Variable, x: Variable, y: Variable, alpha: float = 1.0, beta: float = 1.0, name: str | None = None
) -> Variable:
    """beta * input + alpha * (x @ y)."""
    return call("addmm", {"Input": input, "X": x, "Y": y}, {"Alpha": alpha, "Beta": beta}, name=name)


def addcmul(
    input: Variable,
    tensor1: Variable,
    tensor2: Variable,
    value: float = 1.0,
    out: Variable | None = None,
    name: str | None = None,
) -> Variable:
    """input + value * tensor1 * tensor2."""
    return call("elementwise_add", {"X": input, "Y": tensor1 * tensor2 * value}, name=name, out=out)


def cross(input: Variable, other: Variable, dim: int | None = None) -> Variable:
    """Along the first axis of size 3, unless another is given."""
    return call("cross", {"X": input, "Y": other}, {"dim": dim})


def kron(x: Variable, y: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
    """The Kronecker product."""
    return call("kron", {"X": x, "Y": y}, name=name, out=out)


def dist(x: Variable, y: Variable, p: float = 2) -> Variable:
    """The p-norm of x - y."""
    return call("dist", {"X": x, "Y": y}, {"p": p})


def fsp_matrix(x: Variable, y: Variable) -> Variable:
    """For each image, the mean product of each channel of `x` with each channel of `y`."""
    return call("fsp", {"X": x, "Y": y}, layer="fsp_matrix")


def t(input: Variable, name: str | None = None) -> Variable:
    """The transpose of a matrix. A vector stays as it is."""
    return input if len(input.shape) < 2 else transpose(input, [1, 0], name)


def trace(
    input: Variable, offset: int = 0, dim1: int = 0, dim2: int = 1, out: Variable | None = None, name: str | None = None
) -> Variable:
    """The sum of a diagonal of the axes `dim1` and `dim2`."""
    return call("trace", {"Input": input}, {"offset": offset, "dim1": dim1, "dim2": dim2}, name=name, out=out)


def tril(input: Variable, diagonal: int = 0, name: str | None = None) -> Variable:
    """Zeroes what lies above a diagonal of the last two axes."""
    return call("tril_triu", {"X": input}, {"diagonal": diagonal, "lower": True}, name=name, layer="tril")


def triu(input: Variable, diagonal: int = 0, name: str | None = None) -> Variable:
    """Zeroes what lies below a diagonal of the last two axes."""
    return call("tril_triu", {"X": input}, {"diagonal": diagonal, "lower": False}, name=name, layer="triu")
