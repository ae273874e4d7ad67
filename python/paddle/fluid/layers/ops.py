"""Functions of one tensor, element by element. docs/ops.md gives each formula."""

from __future__ import annotations

from collections.abc import Callable

from ..framework import Variable
from ..layer_helper import call
from .ordering import cumsum  # noqa: F401

__all__ = [
    "abs",
    "acos",
    "asin",
    "atan",
    "brelu",
    "ceil",
    "cos",
    "elu",
    "erf",
    "exp",
    "floor",
    "gelu",
    "hard_shrink",
    "hard_sigmoid",
    "hard_swish",
    "leaky_relu",
    "log",
    "log1p",
    "logsigmoid",
    "reciprocal",
    "relu",
    "relu6",
    "round",
    "rsqrt",
    "selu",
    "sigmoid",
    "sign",
    "sin",
    "soft_relu",
    "softplus",
    "softshrink",
    "softsign",
    "sqrt",
    "square",
    "stanh",
    "mish",
    "swish",
    "tanh",
    "tanh_shrink",
    "thresholded_relu",
]


def _function(op_type: str, formula: str) -> Callable[..., Variable]:
    def layer(x: Variable, name: str | None = None) -> Variable:
        return call(op_type, {"X": x}, name=name)

    layer.__name__ = layer.__qualname__ = op_type
    layer.__doc__ = f"{formula}, element by element."
    return layer


abs = _function("abs", "|x|")
acos = _function("acos", "The arccosine")
asin = _function("asin", "The arcsine")
atan = _function("atan", "The arctangent")
ceil = _function("ceil", "x rounded up")
cos = _function("cos", "The cosine")
exp = _function("exp", "e^x")
floor = _function("floor", "x rounded down")
log = _function("log", "The natural logarithm")
logsigmoid = _function("logsigmoid", "log(sigmoid(x))")
reciprocal = _function("reciprocal", "1 / x")
relu = _function("relu", "max(x, 0)")
round = _function("round", "The nearest whole number, with halves away from zero")
rsqrt = _function("rsqrt", "1 / sqrt(x)")
sigmoid = _function("sigmoid", "1 / (1 + e^-x)")
sin = _function("sin", "The sine")
softplus = _function("softplus", "log(1 + e^x)")
softsign = _function("softsign", "x / (1 + |x|)")
sqrt = _function("sqrt", "The square root")
square = _function("square", "x^2")
tanh = _function("tanh", "The hyperbolic tangent")
tanh_shrink = _function("tanh_shrink", "x - tanh(x)")


def erf(x: Variable) -> Variable:
    """The error function."""
    return call("erf", {"X": x})


def sign(x: Variable) -> Variable:
    """-1, 0 or 1, by the sign of x."""
    return call("sign", {"X": x})


def log1p(x: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
    """log(1 + x)."""
    return call("log1p", {"X": x}, out=out, name=name)


def brelu(x: Variable, t_min: float = 0.0, t_max: float = 24.0, name: str | None = None) -> Variable:
    """x limited to [t_min, t_max]."""
    return call("brelu", {"X": x}, {"t_min": t_min, "t_max": t_max}, name=name)


def elu(x: Variable, alpha: float = 1.0, name: str | None = None) -> Variable:
    """x where it is positive, and otherwise alpha * (e^x - 1)."""
    return call("elu", {"X": x}, {"alpha": alpha}, name=name)


def gelu(x: Variable, approximate: bool = False) -> Variable:
    """x times the normal distribution function of x; with `approximate`, by the tanh formula."""
    return call("gelu", {"X": x}, {"approximate": approximate})


def hard_shrink(x: Variable, threshold: float | None = None) -> Variable:
    """0 where |x| is at most `threshold`, and otherwise x."""
    return call("hard_shrink", {"X": x}, {"threshold": threshold})


def hard_sigmoid(x: Variable, slope: float = 0.2, offset: float = 0.5, name: str | None = None) -> Variable:
    """slope * x + offset, limited to [0, 1]."""
    return call("hard_sigmoid", {"X": x}, {"slope": slope, "offset": offset}, name=name)


def hard_swish(
    x: Variable, threshold: float = 6.0, scale: float = 6.0, offset: float = 3.0, name: str | None = None
) -> Variable:
    """x * clip(x + offset, 0, threshold) / scale."""
    return call("hard_swish", {"X": x}, {"threshold": threshold, "scale": scale, "offset": offset}, name=name)


def leaky_relu(x: Variable, alpha: float = 0.02, name: str | None = None) -> Variable:
    """x where it is positive, and otherwise alpha * x."""
    return call("leaky_relu", {"X": x}, {"alpha": alpha}, name=name)


def relu6(x: Variable, threshold: float = 6.0, name: str | None = None) -> Variable:
    """x limited to [0, threshold]."""
    return call("relu6", {"X": x}, {"threshold": threshold}, name=name)


def selu(x: Variable, scale: float | None = None, alpha: float | None = None, name: str | None = None) -> Variable:
    """scale * elu(x, alpha), by default with the constants that make it self-normalising."""
    return call("selu", {"X": x}, {"scale": scale, "alpha": alpha}, name=name)


def soft_relu(x: Variable, threshold: float = 40.0, name: str | None = None) -> Variable:
    """log(1 + e^x), of x limited to [-threshold, threshold]."""
    return call("soft_relu", {"X": x}, {"threshold": threshold}, name=name)


def softshrink(x: Variable, alpha: float | None = None) -> Variable:
    """x moved towards 0 by `alpha`, but not past it."""
    return call("softshrink", {"X": x}, {"lambda": alpha})


def stanh(x: Variable, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None) -> Variable:
    """scale_b * tanh(scale_a * x)."""
    return call("stanh", {"X": x}, {"scale_a": scale_a, "scale_b": scale_b}, name=name)


def mish(x: Variable, threshold: float | None = 20, name: str | None = None) -> Variable:
    """x * tanh(softplus(x)), where softplus is x above `threshold`."""
    return call("mish", {"X": x}, {"threshold": threshold or -1}, name=name)


def swish(x: Variable, beta: float = 1.0, name: str | None = None) -> Variable:
    """x * sigmoid(beta * x)."""
    return call("swish", {"X": x}, {"beta": beta}, name=name)


def thresholded_relu(x: Variable, threshold: float | None = None) -> Variable:
    """0 where x is at most `threshold`, and otherwise x."""
    return call("thresholded_relu", {"X": x}, {"threshold": threshold})
