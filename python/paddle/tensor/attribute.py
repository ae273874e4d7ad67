"""What a tensor is, apart from its elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..fluid.framework import Variable
from ..framework.dtypes import FLOATS, INTEGERS
from .dispatch import PADDLE2, Value, call, is_eager
from .operands import from_array

__all__ = [
    "broadcast_shape",
    "is_complex",
    "is_empty",
    "is_floating_point",
    "is_integer",
    "is_tensor",
    "numel",
    "rank",
    "shape",
]


def is_tensor(x: Any) -> bool:
    """Whether it is an eager tensor or a variable."""
    return isinstance(x, Variable)


def is_floating_point(x: Value) -> bool:
    """Whether its elements are floats."""
    return x.dtype in FLOATS


def is_integer(x: Value) -> bool:
    """Whether its elements are integers."""
    return x.dtype in INTEGERS


def is_complex(x: Value) -> bool:
    """False: there are no tensors of complex numbers."""
    return False


def shape(input: Value) -> Value:
    """The sizes, as an int32 vector."""
    return call("shape", {"Input": input})


def rank(input: Value) -> Value:
    """The number of axes, as a tensor."""
    return from_array(len(input.shape), "int32", is_eager(input))


def numel(x: Value, name: str | None = None) -> Value:
    """The number of elements, as a tensor."""
    return call("size", {"Input": x}, PADDLE2)


def is_empty(x: Value, name: str | None = None) -> Value:
    """Whether there are no elements, as a tensor."""
    return call("is_empty", {"X": x}, PADDLE2)


def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    """The shape of an elementwise op's result. -1 stands for a size that is not known."""
    rank = max(len(x_shape), len(y_shape))
    first, second = ([1] * (rank - len(each)) + list(each) for each in (x_shape, y_shape))
    known = np.broadcast_shapes([abs(size) for size in first], [abs(size) for size in second])
    return [-1 if size == 1 and -1 in pair else size for size, pair in zip(known, zip(first, second))]
