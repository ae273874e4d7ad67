"""Reductions over axes, and statistics."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..fluid.framework import DTypeLike
from ..fluid.framework.eager import is_eager
from ..framework import dtypes
from .creation import full, ones_like, zeros
from .dispatch import PADDLE2, Value, call, composed, eagerly
from .elementwise import isnan, square, subtract
from .gathering import masked_fill, scatter_nd_add, take_along_axis, where
from .manipulation import concat, flatten, moveaxis, reshape, squeeze, stack, unsqueeze
from .operands import FLOATS, as_floats, axes_of, converted, known, like, product_of, sizes_of
from .search import sort

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "bincount",
    "count_nonzero",
    "histogram",
    "logsumexp",
    "max",
    "mean",
    "median",
    "min",
    "nanmean",
    "nanmedian",
    "nanquantile",
    "nansum",
    "prod",
    "quantile",
    "std",
    "sum",
    "var",
]


def _attrs(axes: list[int], rank: int, keepdim: bool) -> dict[str, Any]:
    return {"dim": axes, "keep_dim": keepdim, "reduce_all": len(axes) == rank, **PADDLE2}


@functools.lru_cache(maxsize=256)
def _over_one_or_all(op_type: str, axis: int | None, keepdim: bool) -> Callable[[Value], Value]:
    return eagerly(op_type, "X", attrs={"dim": [] if axis is None else [axis], "keep_dim": keepdim, **PADDLE2})


def _reduce(op_type: str, x: Value, axis: Any, keepdim: bool) -> Value:
    if is_eager(x) and (axis is None or type(axis) is int):
        return _over_one_or_all(op_type, axis, keepdim)(x)
    return call(op_type, {"X": x}, _attrs(axes_of(x, axis), len(x.shape), keepdim))


def sum(x: Value, axis: Any = None, dtype: DTypeLike = None, keepdim: bool = False, name: str | None = None) -> Value:
    """The sum over those axes, or over all. Bools and int32 add up as int64."""
    if dtype is None and x.dtype is not dtypes.float32 and x.dtype in (dtypes.bool, dtypes.int32):
        # The op does so without a copy, but a saved program must say it for Paddle's sake.
        dtype = None if is_eager(x) else dtypes.int64
    elif dtype is not None and is_eager(x) and x.dtype not in FLOATS and dtypes.as_dtype(dtype) == dtypes.int64:
        attrs = _attrs(axes_of(x, axis), len(x.shape), keepdim)
        return call("reduce_sum", {"X": x}, {**attrs, "out_dtype": dtypes.int64})
    return _reduce("reduce_sum", x if dtype is None else converted(x, dtype), axis, keepdim)


def prod(x: Value, axis: Any = None, keepdim: bool = False, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """The product over those axes, or over all."""
    return _reduce("reduce_prod", x if dtype is None else converted(x, dtype), axis, keepdim)


def _reduction(name: str, doc: str, prepare: Callable[[Value], Value] = lambda x: x) -> Callable[..., Value]:
    op_type = f"reduce_{name}"

    def function(x: Value, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Value:
        return _reduce(op_type, prepare(x), axis, keepdim)

    function.__name__, function.__qualname__, function.__doc__ = name, name, doc
    return function


mean = _reduction("mean", "The mean over those axes, or over all.", as_floats)
max = _reduction("max", "The greatest element over those axes. Each of equal ones gets the whole gradient.")
min = _reduction("min", "The least element over those axes. Each of equal ones gets the whole gradient.")
amax = _reduction("amax", "The greatest element over those axes. Equal ones share the gradient.")
amin = _reduction("amin", "The least element over those axes. Equal ones share the gradient.")
all = _reduction("all", "Whether all are true, over those axes.", lambda x: converted(x, "bool"))
any = _reduction("any", "Whether any is true, over those axes.", lambda x: converted(x, "bool"))


def logsumexp(x: Value, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Value:
    """log(sum(exp(x))), without overflow."""
    axes = axes_of(x, axis)
    attrs = {"axis": axes or [0], "keepdim": keepdim, "reduce_all": len(axes) == len(x.shape), **PADDLE2}
    return call("logsumexp", {"X": as_floats(x)}, attrs)


def count_nonzero(x: Value, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Value:
    """The number of elements that are not 0."""
    return sum(converted(x, "bool"), axis, keepdim=keepdim)


def nansum(
    x: Value, axis: Any = None, dtype: DTypeLike = None, keepdim: bool = False, name: str | None = None
) -> Value:
    """The sum of the elements that are not NaN."""
    return sum(masked_fill(x, isnan(x), 0), axis, dtype, keepdim)


def nanmean(x: Value, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Value:
    """The mean of the elements that are not NaN."""
    return nansum(x, axis, keepdim=keepdim) / sum(~isnan(x), axis, x.dtype, keepdim)


def var(x: Value, axis: Any = None, unbiased: bool = True, keepdim: bool = False, name: str | None = None) -> Value:
    """The variance. If it is `unbiased`, it divides by one less than the count."""
    total = sum(square(subtract(x, mean(x, axis, True))), axis, keepdim=keepdim)
    count = product_of(sizes_of(x, axes_of(x, axis)))
    # A single element has the variance 0, as in Paddle.
    return total / like(count - (count > 1) if unbiased else count, total)


def std(x: Value, axis: Any = None, unbiased: bool = True, keepdim: bool = False, name: str | None = None) -> Value:
    """The square root of `var`."""
    return var(x, axis, unbiased, keepdim).sqrt()


def _quantiles(x: Value, q: Any, axis: Any, keepdim: bool, skips_nan: bool, dtype: DTypeLike) -> Value:
    shares, axes = known(q), axes_of(x, axis)
    if isinstance(shares, list):
        results = [_quantiles(x, share, axis, keepdim, skips_nan, dtype) for share in shares]
        return stack(results) if len(results) > 1 else results[0]
    if not 0 <= shares <= 1:
        raise ValueError(f"a quantile must be from 0 to 1, not {shares}")
    kept = len(x.shape) - len(axes)
    lines = flatten(moveaxis(x, axes, range(kept, len(x.shape))), kept) if axes else reshape(x, [1])
    if lines.shape[-1] == 0:
        raise ValueError("there are no elements to take a quantile of")
    ordered = converted(sort(lines), dtype)  # NaN comes last.
    nans = isnan(lines)
    place = (sum(~nans, -1, "float64", True) - 1).clip(0) * shares
    low, high = (take_along_axis(ordered, converted(each, "int64"), -1) for each in (place.floor(), place.ceil()))
    weight = converted(place - place.floor(), dtype)
    result = where(weight == 0, low, low * (1 - weight) + high * weight)
    result = squeeze(result if skips_nan else masked_fill(result, any(nans, -1, True), float("nan")), -1)
    return unsqueeze(result, sorted(axes)) if keepdim else result


def quantile(x: Value, q: Any, axis: Any = None, keepdim: bool = False) -> Value:
    """The value below which that share of the elements lies, interpolated. Several shares make a new first axis."""
    return _quantiles(x, q, axis, keepdim, False, "float64")


def nanquantile(x: Value, q: Any, axis: Any = None, keepdim: bool = False) -> Value:
    """`quantile` of the elements that are not NaN."""
    return _quantiles(x, q, axis, keepdim, True, "float64")


def median(x: Value, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Value:
    """The middle element, or the mean of the middle two."""
    return _quantiles(x, 0.5, axis, keepdim, False, as_floats(x).dtype)


def nanmedian(x: Value, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Value:
    """`median` of the elements that are not NaN."""
    return _quantiles(x, 0.5, axis, keepdim, True, as_floats(x).dtype)


@composed
def bincount(x: Value, weights: Value = None, minlength: int = 0, name: str | None = None) -> Value:
    """How often each integer from 0 up appears, or the sum of its weights."""
    if len(x.shape) != 1 or x.dtype not in dtypes.INTEGERS:
        raise TypeError(f"bincount takes a vector of integers, not {dtypes.dtype_name(x.dtype)} {list(x.shape)}")
    weights = ones_like(x, "int64") if weights is None else weights
    size = max(concat([converted(x, "int64"), full([1], minlength - 1, "int64")])) + 1
    inputs = {"X": zeros([size], weights.dtype), "Index": unsqueeze(x, 1), "Updates": weights}
    return call("scatter_nd_add", inputs)


@composed
def histogram(input: Value, bins: int = 100, min: float = 0, max: float = 0, name: str | None = None) -> Value:
    """How many elements lie in each of equal bins from `min` to `max`, or if those are equal, over all elements."""
    if bins < 1 or max < min:
        raise ValueError(f"there cannot be {bins} bins from {min} to {max}")
    values = converted(flatten(input), "float64")
    low, high = (values.min(), values.max()) if min == max else (like(min, values), like(max, values))
    margin = converted(low == high, "float64")
    low, high = low - margin, high + margin
    inside = (values >= low) & (values <= high)
    places = converted(where(inside, (values - low) * bins / (high - low), 0), "int64").clip(0, bins - 1)
    return scatter_nd_add(zeros([bins], "int64"), unsqueeze(places, 1), converted(inside, "int64"))
