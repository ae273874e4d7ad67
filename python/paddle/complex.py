"""Arithmetic on Fluid's `ComplexVariable`. Either operand of a binary function may be a real variable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Union

from .fluid import layers
from .fluid.framework import ComplexVariable, Variable

__all__ = [
    "elementwise_add",
    "elementwise_div",
    "elementwise_mul",
    "elementwise_sub",
    "kron",
    "matmul",
    "reshape",
    "sum",
    "trace",
    "transpose",
]

Operand = Union[ComplexVariable, Variable]
Binary = Callable[[Variable, Variable], Variable]


def _parts(x: Operand) -> tuple[Variable, Variable]:
    return (x.real, x.imag) if isinstance(x, ComplexVariable) else (x, layers.zeros_like(x))


def _linear(function: Callable[..., Variable], *operands: Operand) -> ComplexVariable:
    return ComplexVariable(*(function(*parts) for parts in zip(*map(_parts, operands))))


def _bilinear(product: Binary, x: Operand, y: Operand) -> ComplexVariable:
    (a, b), (c, d) = _parts(x), _parts(y)
    return ComplexVariable(product(a, c) - product(b, d), product(a, d) + product(b, c))


def elementwise_add(x: Operand, y: Operand, axis: int = -1, name: str | None = None) -> ComplexVariable:
    """x + y, with `y` lined up at that axis."""
    return _linear(lambda a, b: layers.elementwise_add(a, b, axis), x, y)


def elementwise_sub(x: Operand, y: Operand, axis: int = -1, name: str | None = None) -> ComplexVariable:
    """x - y, with `y` lined up at that axis."""
    return _linear(lambda a, b: layers.elementwise_sub(a, b, axis), x, y)


def elementwise_mul(x: Operand, y: Operand, axis: int = -1, name: str | None = None) -> ComplexVariable:
    """x * y, with `y` lined up at that axis."""
    return _bilinear(lambda a, b: layers.elementwise_mul(a, b, axis), x, y)


def elementwise_div(x: Operand, y: Operand, axis: int = -1, name: str | None = None) -> ComplexVariable:
    """x / y, with `y` lined up at that axis."""
    c, d = _parts(y)
    square = c * c + d * d
    return elementwise_mul(x, ComplexVariable(c / square, -d / square), axis)


def kron(x: Operand, y: Operand, name: str | None = None) -> ComplexVariable:
    """The Kronecker product."""
    return _bilinear(layers.kron, x, y)


def matmul(
    x: Operand,
    y: Operand,
    transpose_x: bool = False,
    transpose_y: bool = False,
    alpha: float = 1.0,
    name: str | None = None,
) -> ComplexVariable:
    """The matrix product, times `alpha`. Transposing does not conjugate."""
    return _bilinear(lambda a, b: layers.matmul(a, b, transpose_x, transpose_y, alpha), x, y)


def reshape(x: Operand, shape: Sequence[int], inplace: bool = False, name: str | None = None) -> ComplexVariable:
    """The same elements in another shape."""
    return _linear(lambda part: layers.reshape(part, shape), x)


def transpose(x: Operand, perm: Sequence[int], name: str | None = None) -> ComplexVariable:
    """The axes in another order."""
    return _linear(lambda part: layers.transpose(part, perm), x)


def sum(
    input: Operand, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None
) -> ComplexVariable:
    """The sum along those axes, or of everything."""
    return _linear(lambda part: layers.reduce_sum(part, dim, keep_dim), input)


def trace(input: Operand, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None) -> ComplexVariable:
    """The sum along a diagonal."""
    return _linear(lambda part: layers.trace(part, offset, dim1, dim2), input)
