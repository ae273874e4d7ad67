"""Layers that Paddle 1.8 has under the names of Paddle 2. `device` is a hint: ops run where their executor does."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..framework import DTypeLike, Variable, convert_np_dtype_to_dtype_
from ..layer_helper import call, constant
from .ops import exp, log
from .reductions import reduce_max, reduce_sum
from .tensor import fill_constant
from .utils import Sizes, split_number, split_sizes

__all__ = ["clamp", "elementwise_equal", "full", "full_like", "logsumexp", "randint", "randn", "randperm"]


def _marked(variable: Variable, stop_gradient: bool) -> Variable:
    variable.stop_gradient = stop_gradient
    return variable


def full(
    shape: Sizes,
    fill_value: float | Variable,
    out: Variable | None = None,
    dtype: DTypeLike = None,
    device: str | None = None,
    stop_gradient: bool = True,
    name: str | None = None,
) -> Variable:
    """A tensor of the shape, filled with one value."""
    return _marked(fill_constant(shape, "float32" if dtype is None else dtype, fill_value, out=out), stop_gradient)


def full_like(
    input: Variable,
    fill_value: float,
    out: Variable | None = None,
    dtype: DTypeLike = None,
    device: str | None = None,
    stop_gradient: bool = True,
    name: str | None = None,
) -> Variable:
    """A tensor of `input`'s shape, filled with one value."""
    model = input if dtype is None else input.astype(dtype)
    filled = call("fill_any_like", {"X": model}, {"value": fill_value}, name=name, layer="full_like", out=out)
    return _marked(filled, stop_gradient)


def randn(
    shape: Sizes,
    out: Variable | None = None,
    dtype: DTypeLike = None,
    device: str | None = None,
    stop_gradient: bool = True,
    name: str | None = None,
) -> Variable:
    """Draws from the standard normal distribution."""
    inputs, sizes = split_sizes(shape, "ShapeTensor", "ShapeTensorList")
    attrs = {"shape": sizes, "dtype": convert_np_dtype_to_dtype_("float32" if dtype is None else dtype)}
    return _marked(call("gaussian_random", inputs, attrs, name=name, layer="randn", out=out), stop_gradient)


def randint(
    low: int,
    high: int | None = None,
    shape: Sizes | None = None,
    out: Variable | None = None,
    dtype: DTypeLike = None,
    device: str | None = None,
    stop_gradient: bool = False,
    seed: int = 0,
    name: str | None = None,
) -> Variable:
    """From `low` to `high` - 1; or below `low`, if it is the only bound."""
    low, high = (0, low) if high is None else (low, high)
    inputs, sizes = split_sizes([1] if shape is None else shape, "ShapeTensor", "ShapeTensorList")
    attrs = {
        "shape": sizes,
        "low": low,
        "high": high,
        "seed": seed,
        "dtype": convert_np_dtype_to_dtype_("int64" if dtype is None else dtype),
    }
    return _marked(call("randint", inputs, attrs, name=name, out=out), stop_gradient)


def randperm(
    n: int,
    out: Variable | None = None,
    dtype: DTypeLike = "int64",
    device: str | None = None,
    stop_gradient: bool = True,
    seed: int = 0,
) -> Variable:
    """The numbers below `n`, in a random order."""
    attrs = {"n": n, "dtype": convert_np_dtype_to_dtype_(dtype), "seed": seed}
    return _marked(call("randperm", {}, attrs, out=out), stop_gradient)


def clamp(
    input: Variable,
    min: float | Variable | None = None,
    max: float | Variable | None = None,
    output: Variable | None = None,
    name: str | None = None,
) -> Variable:
    """`input` limited to [min, max]. Either may be left out."""
    low_input, low = split_number(-math.inf if min is None else min, "Min", "min")
    high_input, high = split_number(math.inf if max is None else max, "Max", "max")
    return call("clip", {"X": input, **low_input, **high_input}, {**low, **high}, name=name, layer="clamp", out=output)


def elementwise_equal(x: Variable, y: Variable, name: str | None = None) -> Variable:
    """Whether x == y, element by element."""
    return constant(call("equal", {"X": x, "Y": y}, name=name, layer="elementwise_equal"))


def logsumexp(
    x: Variable,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    out: Variable | None = None,
    name: str | None = None,
) -> Variable:
    """The greatest element is taken out first, so that nothing overflows."""
    limit = 3e38
    peak = constant(clamp(reduce_max(x, dim, keep_dim=True), -limit, limit))
    total = log(reduce_sum(exp(x - peak), dim, keep_dim=keepdim))
    return call(
        "elementwise_add", {"X": total, "Y": reduce_max(peak, dim, keepdim)}, name=name, layer="logsumexp", out=out
    )
