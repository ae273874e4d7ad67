"""The functions whose names end in an underscore, which change their first argument."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import creation, elementwise, gathering, manipulation, math, products, random
from .dispatch import Value, composed, is_eager
from .indexing import assigned
from .operands import like, sizes_of
from .overwriting import in_place, overwrite, refreshed
from .parts import whole_and_key

_KEEPING_SHAPE = {
    creation: "tril triu",
    elementwise: """abs acos acosh add asin asinh atan atanh bitwise_and bitwise_not bitwise_or bitwise_xor ceil
        cos cosh digamma divide erf erfinv exp expm1 floor floor_divide floor_mod lgamma log log10 log1p log2
        mod multiply reciprocal remainder round rsqrt sigmoid sin sinh sqrt square subtract tan tanh""",
    gathering: "index_add index_fill index_put masked_fill put_along_axis scatter",
    math: """clip cumprod frac gcd hypot lcm ldexp lerp logit multigammaln nan_to_num neg pow renorm scale trunc""",
    products: "addmm",
}
_RESHAPING = {manipulation: "flatten reshape squeeze t transpose unsqueeze", math: "cumsum"}
_CASTING = {
    creation: "cast",
    elementwise: """equal greater_equal greater_than less_equal less_than logical_and logical_not logical_or
        logical_xor not_equal""",
}

_generated = {
    f"{name}_": in_place(getattr(module, name), table is _RESHAPING, table is _CASTING)
    for table in (_KEEPING_SHAPE, _RESHAPING, _CASTING)
    for module, names in table.items()
    for name in names.split()
}
globals().update(_generated)

__all__ = [*_generated, "cauchy_", "exponential_", "fill_", "fill_diagonal_", "normal_", "uniform_", "where_", "zero_"]


def where_(condition: Value, x: Any = None, y: Any = None, name: str | None = None) -> Value:
    """`where`, into x."""
    return overwrite(x, gathering.where(condition, refreshed(x), y))


def refill(x: Value, value: Value) -> Value:
    """Gives x new elements. A leaf stays one, since its earlier value does not count."""
    if is_eager(x) and is_eager(value) and x.is_leaf and whole_and_key(x) is None:
        x._become(value, False)
        return x
    return overwrite(x, assigned(x, Ellipsis, value))


def fill_(x: Value, value: float) -> Value:
    """Sets every element."""
    return refill(x, creation.full_like(x, value))


def zero_(x: Value) -> Value:
    """Sets every element to 0."""
    return fill_(x, 0)


def fill_diagonal_(x: Value, value: float, offset: int = 0, wrap: bool = False, name: str | None = None) -> Value:
    """Sets the diagonal. With `wrap`, that of a tall matrix starts again below each square."""
    if len(x.shape) < 2 or (len(x.shape) > 2 and (len(set(x.shape)) > 1 or offset)):
        raise ValueError(f"a tensor of the shape {list(x.shape)} has no diagonal with the offset {offset}")
    mask = np.zeros(x.shape, bool)
    np.fill_diagonal(mask, True, wrap)
    if offset:
        rows, columns = np.nonzero(mask)
        inside = (columns + offset >= 0) & (columns + offset < x.shape[1])
        mask[:] = False
        mask[rows[inside], columns[inside] + offset] = True
    filled = gathering.masked_fill(refreshed(x), like(mask, x, "bool"), value)
    return refill(x, filled) if is_eager(x) and x.is_leaf else overwrite(x, filled)


@composed
def uniform_(x: Value, min: float = -1.0, max: float = 1.0, seed: int = 0, name: str | None = None) -> Value:
    """Fills x with numbers spread evenly over [min, max)."""
    return refill(x, random.uniform(sizes_of(x), x.dtype, min, max, seed))


@composed
def normal_(x: Value, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> Value:
    """Fills x with normally distributed numbers."""
    return refill(x, random.gaussian(sizes_of(x), mean, std, dtype=x.dtype))


@composed
def cauchy_(x: Value, loc: Any = 0, scale: Any = 1, name: str | None = None) -> Value:
    """Fills x with numbers from the Cauchy distribution."""
    return refill(x, random.uniform(sizes_of(x), x.dtype, -np.pi / 2, np.pi / 2).tan() * scale + loc)


@composed
def exponential_(x: Value, lam: float = 1.0, name: str | None = None) -> Value:
    """Fills x with exponentially distributed numbers of that rate."""
    return refill(x, (-random.rand(sizes_of(x), x.dtype)).log1p() / -lam)
