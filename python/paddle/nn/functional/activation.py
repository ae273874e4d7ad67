"""Activations."""

from __future__ import annotations

import functools
from typing import Any

from ...fluid.framework import DTypeLike
from ...tensor import manipulation
from ...tensor.dispatch import Value, call, prepared
from ...tensor.elementwise import sigmoid, tanh
from ...tensor.operands import converted
from ...tensor.overwriting import in_place
from .calling import call_layer, channels_last

__all__ = [
    *("celu", "elu", "elu_", "gelu", "glu", "gumbel_softmax", "hardshrink", "hardsigmoid", "hardswish", "hardtanh"),
    *("hardtanh_", "leaky_relu", "leaky_relu_", "log_sigmoid", "log_softmax", "maxout", "mish", "prelu", "relu"),
    *("relu6", "relu_", "rrelu", "selu", "sigmoid", "silu", "softmax", "softmax_", "softplus", "softshrink"),
    *("softsign", "swish", "tanh", "tanh_", "tanhshrink", "thresholded_relu", "thresholded_relu_"),
]


@functools.lru_cache(maxsize=256)
def _op(op_type: str, **attrs: Any) -> Any:
    return prepared(op_type, "X", attrs=attrs)


def _plain(name: str, op_type: str, doc: str) -> Any:
    run = _op(op_type)

    def function(x: Value, name: str | None = None) -> Value:
        return run(x)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


relu = _plain("relu", "relu", "max(x, 0).")
relu6 = _plain("relu6", "relu6", "x limited to [0, 6].")
silu = _plain("silu", "silu", "x sigmoid(x).")
swish = _plain("swish", "swish", "x sigmoid(x).")
mish = _plain("mish", "mish", "x tanh(softplus(x)).")
hardswish = _plain("hardswish", "hard_swish", "x relu6(x + 3) / 6.")
log_sigmoid = _plain("log_sigmoid", "logsigmoid", "log(sigmoid(x)).")
softsign = _plain("softsign", "softsign", "x / (1 + |x|).")
tanhshrink = _plain("tanhshrink", "tanh_shrink", "x - tanh(x).")


def celu(x: Value, alpha: float = 1.0, name: str | None = None) -> Value:
    """x if it is positive, else alpha (e^(x / alpha) - 1)."""
    return _op("celu", alpha=alpha)(x)


def elu(x: Value, alpha: float = 1.0, name: str | None = None) -> Value:
    """x if it is positive, else alpha (e^x - 1)."""
    return _op("elu", alpha=alpha)(x)


def selu(
    x: Value, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str | None = None
) -> Value:
    """scale times elu(x, alpha)."""
    return _op("selu", scale=scale, alpha=alpha)(x)


def gelu(x: Value, approximate: bool = False, name: str | None = None) -> Value:
    """x times the normal distribution function of x, or an approximation of that by tanh."""
    return _op("gelu", approximate=bool(approximate))(x)


def hardshrink(x: Value, threshold: float = 0.5, name: str | None = None) -> Value:
    """0 if |x| is at most `threshold`, else x."""
    return _op("hard_shrink", threshold=threshold)(x)


def softshrink(x: Value, threshold: float = 0.5, name: str | None = None) -> Value:
    """x moved towards 0 by `threshold`, but not past it."""
    if threshold < 0:
        raise ValueError(f"softshrink: threshold cannot be negative, as {threshold} is")
    return _op("softshrink", **{"lambda": threshold})(x)


def hardsigmoid(x: Value, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None) -> Value:
    """slope x + offset, limited to [0, 1]."""
    return _op("hard_sigmoid", slope=slope, offset=offset)(x)


def hardtanh(x: Value, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Value:
    """x limited to [min, max]."""
    return _op("brelu", t_min=min, t_max=max)(x)


def leaky_relu(x: Value, negative_slope: float = 0.01, name: str | None = None) -> Value:
    """x if it is positive, else negative_slope x."""
    return _op("leaky_relu", alpha=negative_slope)(x)


def thresholded_relu(x: Value, threshold: float = 1.0, name: str | None = None) -> Value:
    """x if it is above `threshold`, else 0."""
    return _op("thresholded_relu", threshold=threshold)(x)


def softplus(x: Value, beta: float = 1, threshold: float = 20, name: str | None = None) -> Value:
    """log(1 + e^(beta x)) / beta, or x itself if beta x is above `threshold`."""
    if beta == 0:
        raise ValueError("softplus: beta cannot be 0")
    return _op("softplus", beta=beta, threshold=threshold)(x)


def rrelu(
    x: Value, lower: float = 0.125, upper: float = 0.3333333333333333, training: bool = True, name: str | None = None
) -> Value:
    """leaky_relu with a slope from [lower, upper] for each element, or outside training with the mean slope."""
    return call_layer("rrelu", {"X": x}, {"lower": lower, "upper": upper, "is_test": not training}, scratch=["Noise"])


def prelu(x: Value, weight: Value, data_format: str = "NCHW", name: str | None = None) -> Value:
    """leaky_relu whose slope is a tensor, with one element or one for each channel."""
    layout = "NHWC" if channels_last(data_format) else "NCHW"
    mode = "all" if all(size == 1 for size in weight.shape) else "channel"
    return call("prelu", {"X": x, "Alpha": weight}, {"mode": mode, "data_format": layout})


def maxout(x: Value, groups: int, axis: int = 1, name: str | None = None) -> Value:
    """The maximum of each run of `groups` channels."""
    return call("maxout", {"X": x}, {"groups": groups, "axis": axis + len(x.shape) if axis < 0 else axis})


def _along(op_type: str, x: Value, axis: int, dtype: DTypeLike) -> Value:
    return _op(op_type, axis=axis)(x if dtype is None else converted(x, dtype))


def softmax(x: Value, axis: int = -1, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """e^x, normalised along an axis."""
    return _along("softmax", x, axis, dtype)


def log_softmax(x: Value, axis: int = -1, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """The logarithm of softmax."""
    return _along("log_softmax", x, axis, dtype)


def glu(x: Value, axis: int = -1, name: str | None = None) -> Value:
    """The first half along an axis, times the sigmoid of the second."""
    values, gates = manipulation.split(x, 2, axis)
    return values * sigmoid(gates)


def gumbel_softmax(
    x: Value, temperature: float = 1.0, hard: bool = False, axis: int = -1, name: str | None = None
) -> Value:
    """A soft sample from the logits. With `hard` it is one-hot, and has the soft one's gradient."""
    return call("gumbel_softmax", {"X": x}, {"temperature": temperature, "hard": bool(hard), "axis": axis})


elu_, hardtanh_, leaky_relu_, relu_, softmax_, tanh_, thresholded_relu_ = (
    in_place(function, False) for function in (elu, hardtanh, leaky_relu, relu, softmax, tanh, thresholded_relu)
)
