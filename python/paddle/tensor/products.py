"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from typing import Any

from ..fluid.framework import mode
from ..framework import dtypes
from .dispatch import PADDLE2, Value, call, eagerly
from .elementwise import multiply
from .manipulation import diagonal, flatten, moveaxis, unsqueeze
from .operands import axis_of, converted, known, promoted
from .stat import sum

__all__ = ["addmm", "bmm", "cross", "dot", "inner", "kron", "matmul", "mm", "mv", "outer", "tensordot", "trace"]

_plain_product = eagerly("matmul_v2", "X", "Y", attrs=PADDLE2)
_FLOAT32 = dtypes.float32


def matmul(x: Value, y: Value, transpose_x: bool = False, transpose_y: bool = False, name: str | None = None) -> Value:
    """Products of matrices, whose stacks broadcast. A vector is a row on the left and a column on the right."""
    if x.dtype is y.dtype is _FLOAT32:
        if (
            not (transpose_x or transpose_y or mode.now.eager is False)
            and (result := _plain_product(x, y)) is not NotImplemented
        ):
            return result
    else:
        x, y = promoted(x, y)
        if x.dtype in (dtypes.float16, dtypes.bfloat16):
            return converted(matmul(converted(x, _FLOAT32), converted(y, _FLOAT32), transpose_x, transpose_y), x.dtype)
        if x.dtype not in dtypes.FLOATS:
            return _integer_product(x, y, transpose_x, transpose_y)
    return call("matmul_v2", {"X": x, "Y": y}, {"trans_x": transpose_x, "trans_y": transpose_y, **PADDLE2})


def _integer_product(x: Value, y: Value, transpose_x: bool, transpose_y: bool) -> Value:
    """Exact, unlike a product of floats."""
    x = moveaxis(x, -1, -2) if transpose_x and len(x.shape) > 1 else x
    y = moveaxis(y, -1, -2) if not transpose_y and len(y.shape) > 1 else y
    if x.shape[-1] != y.shape[-1] and min(x.shape[-1], y.shape[-1]) >= 0:
        raise ValueError(f"matmul: x has {x.shape[-1]} columns but y has {y.shape[-1]} rows")
    if len(x.shape) > 1 and len(y.shape) > 1:
        x, y = unsqueeze(x, -2), unsqueeze(y, -3)
    return converted(sum(multiply(x, y), -1), x.dtype)


def mm(input: Value, mat2: Value, name: str | None = None) -> Value:
    """`matmul` without transposes."""
    return matmul(input, mat2)


def _check_ranks(function: str, x: Value, y: Value, *allowed: tuple[int, int]) -> None:
    if (len(x.shape), len(y.shape)) not in allowed:
        raise ValueError(f"{function} cannot take the shapes {list(x.shape)} and {list(y.shape)}")


def bmm(x: Value, y: Value, name: str | None = None) -> Value:
    """The products of two batches of matrices."""
    _check_ranks("bmm", x, y, (3, 3))
    return matmul(x, y)


def mv(x: Value, vec: Value, name: str | None = None) -> Value:
    """A matrix times a vector."""
    _check_ranks("mv", x, vec, (2, 1))
    return matmul(x, vec)


def dot(x: Value, y: Value, name: str | None = None) -> Value:
    """The inner product of two vectors, or of each pair of rows."""
    return call("dot", {"X": x, "Y": y}, PADDLE2)


def addmm(input: Value, x: Value, y: Value, beta: float = 1.0, alpha: float = 1.0, name: str | None = None) -> Value:
    """beta * input + alpha * x @ y."""
    return call("addmm", {"Input": input, "X": x, "Y": y}, {"Alpha": float(alpha), "Beta": float(beta)})


def inner(x: Value, y: Value, name: str | None = None) -> Value:
    """The inner products along the last axes, for all pairs."""
    return tensordot(x, y, [[-1], [-1]]) if x.shape and y.shape else multiply(x, y)


def outer(x: Value, y: Value, name: str | None = None) -> Value:
    """Each element of x times each of y, as a matrix."""
    return multiply(unsqueeze(flatten(x), 1), flatten(y))


def kron(x: Value, y: Value, name: str | None = None) -> Value:
    """A copy of y for each element of x, times that element."""
    return call("kron", {"X": x, "Y": y})


def cross(x: Value, y: Value, axis: int = 9, name: str | None = None) -> Value:
    """The cross products along an axis of size 3; by default the first such."""
    return call("cross", {"X": x, "Y": y}, {"dim": None if axis == 9 else axis})


def trace(x: Value, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Value:
    """The sums of the diagonals that two axes span."""
    return sum(diagonal(x, offset, axis1, axis2), -1, x.dtype)


def tensordot(x: Value, y: Value, axes: Any = 2, name: str | None = None) -> Value:
    """The sum of products over the last n axes of x and the first n of y, or over those that one or two lists name."""
    from .contraction import contract

    axes = known(axes)
    if isinstance(axes, int):
        if not 0 <= axes <= min(len(x.shape), len(y.shape)):
            raise ValueError(f"the shapes {list(x.shape)} and {list(y.shape)} do not both have {axes} axes")
        axes = [range(len(x.shape) - axes, len(x.shape)), range(axes)]
    lists = [axes] if not axes or isinstance(axes[0], int) else axes
    own, other = known(lists[0]), known(lists[min(1, len(lists) - 1)])
    own, other = own + other[len(own) :], other + own[len(other) :]
    shared = {axis_of(y, second): axis_of(x, first) for first, second in zip(own, other)}
    left = list(range(len(x.shape)))
    right = [shared.get(axis, len(left) + axis) for axis in range(len(y.shape))]
    return contract([(x, left), (y, right)], [label for label in left + right if label not in shared.values()])
