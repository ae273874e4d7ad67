"""Arithmetic that takes more than one op, or more arguments than its operands."""

from __future__ import annotations

import math
from typing import Any

from ..fluid.framework import DTypeLike, Variable, as_list
from ..framework import dtypes
from .creation import arange, clone
from .dispatch import PADDLE2, Value, call, call_many, composed
from .elementwise import abs, add, equal, isnan, lgamma, maximum, minimum, multiply, power, subtract
from .gathering import masked_fill
from .manipulation import broadcast_tensors, concat, flatten, slice_op, stack, unsqueeze
from .operands import as_floats, axis_of, converted, like, promoted
from .overwriting import overwrite
from .stat import all, sum

__all__ = [
    "add_n",
    "allclose",
    "clip",
    "conj",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "cumulative_trapezoid",
    "deg2rad",
    "diff",
    "equal_all",
    "frac",
    "frexp",
    "gcd",
    "hypot",
    "increment",
    "isclose",
    "lcm",
    "ldexp",
    "lerp",
    "logaddexp",
    "logcumsumexp",
    "logit",
    "nan_to_num",
    "multigammaln",
    "neg",
    "pow",
    "rad2deg",
    "renorm",
    "scale",
    "stanh",
    "trapezoid",
    "trunc",
    "vander",
]


def neg(x: Value, name: str | None = None) -> Value:
    """-x."""
    return multiply(x, like(-1, x))


def pow(x: Value, y: Any, name: str | None = None) -> Value:
    """x to the power y."""
    if isinstance(y, (int, float)) and y in (2, 3, 0.5) and x.dtype in dtypes.FLOATS:  # These need no logarithm.
        return call("pow", {"X": x}, {"factor": float(y)})
    return power(x, y)


def scale(
    x: Value,
    scale: Any = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Value:
    """scale * x + bias, or scale * (x + bias), in the type of x; then the op `act`."""
    if x.dtype not in dtypes.FLOATS and not isinstance(scale, Variable):
        scale, bias = int(scale), int(bias)
    inputs = {"X": x, "ScaleTensor": scale if isinstance(scale, Variable) else None}
    attrs = {"scale": None if isinstance(scale, Variable) else float(scale), "bias": float(bias)}
    result = call("scale", inputs, {**attrs, "bias_after_scale": bias_after_scale})
    return result if act is None else call(act, {"X": result})


def increment(x: Value, value: float = 1.0, name: str | None = None) -> Value:
    """Adds to x in place."""
    return overwrite(x, call("increment", {"X": x}, {"step": float(value)}))


def clip(x: Value, min: Any = None, max: Any = None, name: str | None = None) -> Value:
    """x limited to [min, max]."""
    if (
        min is not None
        and max is not None
        and not isinstance(min, Variable)
        and not isinstance(max, Variable)
        and min > max
    ):
        raise ValueError(f"min is {min}, which is greater than max, {max}")
    if x.dtype not in dtypes.FLOATS:
        x = clone(x) if min is None else maximum(x, like(min, x))
        return x if max is None else minimum(x, like(max, x))
    bounds = like(-math.inf if min is None else min, x), like(math.inf if max is None else max, x)
    return call("clip", {"X": x, "Min": bounds[0], "Max": bounds[1]}, {"min": 0.0, "max": 0.0})


def stanh(x: Value, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None) -> Value:
    """scale_b * tanh(scale_a * x)."""
    return call("stanh", {"X": x}, {"scale_a": scale_a, "scale_b": scale_b})


def logit(x: Value, eps: float | None = None, name: str | None = None) -> Value:
    """log(x / (1 - x)), of x limited to [eps, 1 - eps]."""
    return call("logit", {"X": x}, {"eps": float(eps or 0)})


def trunc(input: Value, name: str | None = None) -> Value:
    """Rounds towards zero."""
    return call("trunc", {"X": input})


def frac(x: Value, name: str | None = None) -> Value:
    """What `trunc` cuts off."""
    return subtract(x, trunc(x))


def deg2rad(x: Value, name: str | None = None) -> Value:
    """Degrees as radians."""
    return multiply(x, math.pi / 180)


def rad2deg(x: Value, name: str | None = None) -> Value:
    """Radians as degrees."""
    return multiply(x, 180 / math.pi)


def lerp(x: Value, y: Value, weight: Any, name: str | None = None) -> Value:
    """x + weight * (y - x)."""
    return call("lerp", {"X": x, "Y": y, "Weight": like(weight, x)})


def hypot(x: Value, y: Value, name: str | None = None) -> Value:
    """sqrt(x^2 + y^2)."""
    return (multiply(x, x) + multiply(y, y)).sqrt()


def ldexp(x: Value, y: Value, name: str | None = None) -> Value:
    """x * 2^y."""
    x, y = map(as_floats, promoted(x, y))
    return multiply(x, power(2, y))


def frexp(x: Value, name: str | None = None) -> tuple[Value, Value]:
    """The mantissa, whose magnitude is in [0.5, 1), and the power of 2 that together make x."""
    size = masked_fill(abs(converted(x, "float64")), equal(x.sign(), 0) | ~x.isfinite(), 0.5).detach()
    guess = size.log2().floor()  # Rounding can leave it one too great.
    exponent = guess + converted(size / 2**guess >= 1, "float64")
    half = (exponent / 2).floor()  # 2^1024 would overflow.
    return converted(converted(x, "float64") / 2**half / 2 ** (exponent - half), x.dtype), converted(exponent, x.dtype)


@composed
def multigammaln(x: Value, p: int, name: str | None = None) -> Value:
    """The logarithm of the multivariate gamma function of dimension p."""
    return sum(lgamma(unsqueeze(x, -1) - arange(p, dtype=x.dtype) / 2), -1) + p * (p - 1) / 4 * math.log(math.pi)


def conj(x: Value, name: str | None = None) -> Value:
    """A copy, since all tensors are real."""
    return clone(x)


def logaddexp(x: Value, y: Value, name: str | None = None) -> Value:
    """log(e^x + e^y), without overflow."""
    return stack(broadcast_tensors(promoted(x, y))).logsumexp(0)


def gcd(x: Value, y: Value, name: str | None = None) -> Value:
    """The greatest common divisor."""
    return call("gcd", dict(zip("XY", promoted(x, y))))


def lcm(x: Value, y: Value, name: str | None = None) -> Value:
    """The least common multiple."""
    x, y = promoted(x, y)
    return abs(x) // gcd(x, y).clip(1) * abs(y)


def nan_to_num(
    x: Value, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, name: str | None = None
) -> Value:
    """x with numbers for NaN and the infinities; by default 0, and the type's limits."""
    largest = dtypes.finfo(x.dtype).max
    result = masked_fill(x, equal(x, math.inf), largest if posinf is None else posinf)
    result = masked_fill(result, equal(x, -math.inf), -largest if neginf is None else neginf)
    return masked_fill(result, isnan(x), nan)


def add_n(inputs: Any, name: str | None = None) -> Value:
    """The sum of tensors of one shape."""
    return call("sum", {"X": as_list(inputs)})


def isclose(
    x: Value, y: Value, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False, name: str | None = None
) -> Value:
    """Whether each element is within atol + rtol * |y| of y's."""
    x, y = map(as_floats, promoted(x, y))
    inputs = dict(zip(("Input", "Other"), (x, y) if x.shape == y.shape else broadcast_tensors([x, y])))
    return call("isclose", inputs, {"rtol": str(rtol), "atol": str(atol), "equal_nan": equal_nan, **PADDLE2})


def allclose(
    x: Value, y: Value, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False, name: str | None = None
) -> Value:
    """Whether `isclose` holds everywhere."""
    return all(isclose(x, y, rtol, atol, equal_nan))


def equal_all(x: Value, y: Value, name: str | None = None) -> Value:
    """Whether the shapes and all elements are equal."""
    return call("equal_all", dict(zip("XY", promoted(x, y))), PADDLE2)


def _along(x: Value, axis: Any, dtype: DTypeLike = None) -> tuple[Value, int]:
    x = x if dtype is None else converted(x, dtype)
    return (flatten(x), 0) if axis is None else (x, axis_of(x, axis))


def cumsum(x: Value, axis: Any = None, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """The running sums along an axis, or of all elements."""
    x, axis = _along(x, axis, "int64" if dtype is None and x.dtype == dtypes.bool else dtype)
    return call("cumsum", {"X": x}, {"axis": axis}) if x.shape else clone(x)


def cumprod(x: Value, dim: Any = None, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """The running products along an axis, or of all elements."""
    x, axis = _along(x, dim, dtype)
    return call("cumprod", {"X": x}, {"dim": axis}) if x.shape else clone(x)


def logcumsumexp(x: Value, axis: Any = None, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """log(cumsum(exp(x))), without overflow."""
    x, axis = _along(x, axis, dtype)
    return call("logcumsumexp", {"X": x}, {"axis": axis}) if x.shape else clone(x)


def _running_extreme(op_type: str, x: Value, axis: Any, dtype: DTypeLike) -> tuple[Value, Value]:
    x, axis = _along(x, axis)
    values, positions = call_many(
        op_type, {"x": x}, {"axis": axis, "dtype": dtypes.as_dtype(dtype)}, out=None, indices=None
    )
    return values, positions


def cummax(x: Value, axis: Any = None, dtype: DTypeLike = "int64", name: str | None = None) -> tuple[Value, Value]:
    """The greatest element so far along an axis, and its last position."""
    return _running_extreme("cummax", x, axis, dtype)


def cummin(x: Value, axis: Any = None, dtype: DTypeLike = "int64", name: str | None = None) -> tuple[Value, Value]:
    """The least element so far along an axis, and its last position."""
    return _running_extreme("cummin", x, axis, dtype)


def _neighbours(x: Value, axis: int) -> tuple[Value, Value]:
    return slice_op(x, [axis], starts=[0], ends=[-1]), slice_op(x, [axis], starts=[1], ends=[2**31 - 1])


def diff(
    x: Value, n: int = 1, axis: int = -1, prepend: Value = None, append: Value = None, name: str | None = None
) -> Value:
    """The differences between neighbours along an axis, n times over."""
    axis = axis_of(x, axis)
    x = concat([part for part in (prepend, x, append) if part is not None], axis)
    for _ in range(n):
        earlier, later = _neighbours(x, axis)
        x = later ^ earlier if x.dtype == dtypes.bool else later - earlier
    return x


def _trapezoids(y: Value, x: Value, dx: Any, axis: int) -> Value:
    if x is not None and dx is not None:
        raise ValueError("give either the points x or their distance dx")
    axis = axis_of(y, axis)
    if x is not None:
        dx = diff(x, axis=axis) if len(x.shape) > 1 else unsqueeze(diff(x), [-1] * (len(y.shape) - axis - 1))
    return add(*_neighbours(y, axis)) * (1 if dx is None else dx) / 2


def trapezoid(y: Value, x: Value = None, dx: Any = None, axis: int = -1, name: str | None = None) -> Value:
    """The integral along an axis, by the trapezoid rule."""
    return sum(_trapezoids(y, x, dx, axis), axis)


def cumulative_trapezoid(y: Value, x: Value = None, dx: Any = None, axis: int = -1, name: str | None = None) -> Value:
    """The running integral along an axis, by the trapezoid rule."""
    return cumsum(_trapezoids(y, x, dx, axis), axis)


def renorm(x: Value, p: float, axis: int, max_norm: float) -> Value:
    """Scales down each slice along the axis whose p-norm exceeds `max_norm`."""
    others = [each for each in range(len(x.shape)) if each != axis_of(x, axis)]
    powers = sum(pow(abs(x), p), others, keepdim=True) if others else pow(abs(x), p)
    return multiply(x, max_norm / pow(powers.clip(max_norm**p), 1 / p))


@composed
def vander(x: Value, n: int | None = None, increasing: bool = False, name: str | None = None) -> Value:
    """A column for each of the first n powers of a vector."""
    n = x.shape[0] if n is None else n
    return power(unsqueeze(x, 1), arange(n, dtype=x.dtype) if increasing else arange(n - 1, -1, -1, x.dtype))
