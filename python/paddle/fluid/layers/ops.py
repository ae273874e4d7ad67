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


def _function(op_type: str) -> Callable[..., Variable]:
    def layer(x: Variable, name: str | None = None) -> Variable:
        return call(op_type, {"X": x}, name=name)

    layer.__name__ = layer.__qualname__ = op_type
    return layer


abs = _function("abs")
acos = _function("acos")
asin = _function("asin")
atan = _function("atan")
ceil = _function("ceil")
cos = _function("cos")
exp = _function("exp")
floor = _function("floor")
log = _function("log")
logsigmoid = _function("logsigmoid")
reciprocal = _function("reciprocal")
relu = _function("relu")
round = _function("round")
rsqrt = _function("rsqrt")
sigmoid = _function("sigmoid")
sin = _function("sin")
softplus = _function("softplus")
softsign = _function("softsign")
sqrt = _function("sqrt")
square = _function("square")
tanh = _function("tanh")
tanh_shrink = _function("tanh_shrink")


def erf(x: Variable) -> Variable:
    return call("erf", {"X": x})


def sign(x: Variable) -> Variable:
    return call("sign", {"X": x})


def log1p(x: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
    return call("log1p", {"X": x}, out=out, name=name)


def brelu(x: Variable, t_min: float = 0.0, t_max: float = 24.0, name: str | None = None) -> Variable:
    return call("brelu", {"X": x}, {"t_min": t_min, "t_max": t_max}, name=name)


def elu(x: Variable, alpha: float = 1.0, name: str | None = None) -> Variable:
    return call("elu", {"X": x}, {"alpha": alpha}, name=name)


def gelu(x: Variable, approximate: bool = False) -> Variable:
    return call("gelu", {"X": x}, {"approximate": approximate})


def hard_shrink(x: Variable, threshold: float | None = None) -> Variable:
    return call("hard_shrink", {"X": x}, {"threshold": threshold})


def hard_sigmoid(x: Variable, slope: float = 0.2, offset: float = 0.5, name: str | None = None) -> Variable:
    return call("hard_sigmoid", {"X": x}, {"slope": slope, "offset": offset}, name=name)


def hard_swish(
    x: Variable, threshold: float = 6.0, scale: float = 6.0, offset: float = 3.0, name: str | None = None
) -> Variable:
    return call("hard_swish", {"X": x}, {"threshold": threshold, "scale": scale, "offset": offset}, name=name)


def leaky_relu(x: Variable, alpha: float = 0.02, name: str | None = None) -> Variable:
    return call("leaky_relu", {"X": x}, {"alpha": alpha}, name=name)


def relu6(x: Variable, threshold: float = 6.0, name: str | None = None) -> Variable:
    return call("relu6", {"X": x}, {"threshold": threshold}, name=name)


def selu(x: Variable, scale: float | None = None, alpha: float | None = None, name: str | None = None) -> Variable:
    return call("selu", {"X": x}, {"scale": scale, "alpha": alpha}, name=name)


def soft_relu(x: Variable, threshold: float = 40.0, name: str | None = None) -> Variable:
    return call("soft_relu", {"X": x}, {"threshold": threshold}, name=name)


def softshrink(x: Variable, alpha: float | None = None) -> Variable:
    return call("softshrink", {"X": x}, {"lambda": alpha})


def stanh(x: Variable, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None) -> Variable:
    return call("stanh", {"X": x}, {"scale_a": scale_a, "scale_b": scale_b}, name=name)


def mish(x: Variable, threshold: float | None = 20, name: str | None = None) -> Variable:
    return call("mish", {"X": x}, {"threshold": threshold or -1}, name=name)


def swish(x: Variable, beta: float = 1.0, name: str | None = None) -> Variable:
    return call("swish", {"X": x}, {"beta": beta}, name=name)


def thresholded_relu(x: Variable, threshold: float | None = None) -> Variable:
    return call("thresholded_relu", {"X": x}, {"threshold": threshold})
