"""How parameters get their first values. Calling an initializer on an eager tensor fills it at once."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..fluid import initializer as fluid
from ..fluid.framework import mode
from ..fluid.initializer import Bilinear as Bilinear
from ..fluid.initializer import (
    ConstantInitializer,
    Initializer,
    MSRAInitializer,
    NormalInitializer,
    NumpyArrayInitializer,
    TruncatedNormalInitializer,
    UniformInitializer,
    XavierInitializer,
)
from ..missing import explain_missing
from ..tensor.random import randn

__getattr__ = explain_missing(__name__)


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor by which a weight's deviation should grow before that activation. `param` is leaky_relu's slope."""
    linear = ["sigmoid", "linear", *(f"conv{axes}d{kind}" for axes in (1, 2, 3) for kind in ("", "_transpose"))]
    leaky = math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    gains = {**dict.fromkeys(linear, 1), "tanh": 5 / 3, "relu": math.sqrt(2), "leaky_relu": leaky, "selu": 0.75}
    if nonlinearity not in gains:
        raise ValueError(f"nonlinearity must be one of {list(gains)}, not {nonlinearity!r}")
    return gains[nonlinearity]


def set_global_initializer(weight_init: Initializer | None, bias_init: Initializer | None = None) -> None:
    """From now on, these replace the layers' own defaults. None brings those back."""
    for each in (weight_init, bias_init):
        if each is not None and not isinstance(each, Initializer):
            raise TypeError(f"an initializer or None is needed, not a {type(each).__name__}")
    fluid.global_initializers[:] = weight_init, bias_init


class Constant(ConstantInitializer):
    """One value throughout."""

    def __init__(self, value: float = 0.0) -> None:
        super().__init__(value)


class Uniform(UniformInitializer):
    """Numbers spread evenly over [low, high)."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        super().__init__(low, high)


class Normal(NormalInitializer):
    """Normally distributed numbers."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        super().__init__(mean, std)


class TruncatedNormal(Normal, TruncatedNormalInitializer):
    """Normally distributed numbers within two deviations of the mean."""


class XavierUniform(XavierInitializer):
    """Uniform numbers of variance 2 / (fan_in + fan_out)."""

    _is_uniform = True

    def __init__(self, fan_in: float | None = None, fan_out: float | None = None, name: str | None = None) -> None:
        super().__init__(self._is_uniform, fan_in, fan_out)


class XavierNormal(XavierUniform):
    """Normal numbers of variance 2 / (fan_in + fan_out)."""

    _is_uniform = False


class KaimingUniform(MSRAInitializer):
    """Uniform numbers of variance gain^2 / fan_in, with the gain of that nonlinearity."""

    _is_uniform = True

    def __init__(self, fan_in: float | None = None, negative_slope: float = 0.0, nonlinearity: str = "relu") -> None:
        super().__init__(self._is_uniform, fan_in)
        self._squared_gain = calculate_gain(nonlinearity, negative_slope) ** 2


class KaimingNormal(KaimingUniform):
    """Normal numbers of variance gain^2 / fan_in, with the gain of that nonlinearity."""

    _is_uniform = False


class Assign(NumpyArrayInitializer):
    """A given array, list or tensor."""

    def __init__(self, value: Any, name: str | None = None) -> None:
        super().__init__(np.array(value))


class Dirac(fluid.ArrayInitializer):
    """The filter with which a convolution passes its channels through, as many as each group has room for."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        self._groups = groups

    def _array(self, shape: list[int]) -> np.ndarray:
        if not 3 <= len(shape) <= 5 or self._groups < 1 or shape[0] % self._groups:
            raise ValueError(f"Dirac needs 3 to 5 axes and filters that divide into {self._groups} groups, not {shape}")
        array = np.zeros(shape, "float32")
        centres: Any = (..., *(size // 2 for size in shape[2:]))
        array[centres] = np.tile(np.eye(shape[0] // self._groups, shape[1]), (self._groups, 1))
        return array


class Orthogonal(fluid.ArrayInitializer):
    """`gain` times a random matrix whose rows or columns are orthonormal. Axes after the first make the columns."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = gain

    def _array(self, shape: list[int]) -> np.ndarray:
        if len(shape) < 2:
            raise ValueError(f"Orthogonal needs at least 2 axes, not the shape {shape}")
        rows, columns = shape[0], math.prod(shape[1:])
        with mode.switched(True):
            q, r = np.linalg.qr(randn([max(rows, columns), min(rows, columns)], "float64").numpy())
        q = q * np.sign(np.diag(r)) * self._gain  # The signs make every such matrix equally likely.
        return q.T if rows < columns else q
