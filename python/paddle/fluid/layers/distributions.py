"""Probability distributions. A parameter is a variable, or numbers, which become float32."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..framework import Variable
from ..layer_helper import call
from .ops import exp, log
from .random import gaussian_random, uniform_random
from .reductions import reduce_sum
from .shapes import shape as shape_of
from .tensor import assign, concat, zeros_like

__all__ = ["Categorical", "MultivariateNormalDiag", "Normal", "Uniform"]

_LOG_TWO_PI = math.log(2 * math.pi)


def _variable(value: Any) -> Variable:
    return value if isinstance(value, Variable) else assign(np.atleast_1d(np.asarray(value, "float32")))


class Distribution:
    """The base of the distributions. Each has only some of these methods."""

    def _lacks(self, method: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {method}")

    def sample(self, shape: Sequence[int], seed: int = 0) -> Variable:
        """Draws values, with `shape` before the distribution's own shape."""
        raise self._lacks("sample")

    def entropy(self) -> Variable:
        """The entropy, in nats."""
        raise self._lacks("entropy")

    def kl_divergence(self, other: Any) -> Variable:
        """KL(self || other), for another distribution of the same kind."""
        raise self._lacks("kl_divergence")

    def log_prob(self, value: Variable) -> Variable:
        """The logarithm of the density at `value`."""
        raise self._lacks("log_prob")

    def _check_kind(self, other: Any) -> None:
        if not isinstance(other, type(self)):
            raise TypeError(f"kl_divergence needs another {type(self).__name__}, not {type(other).__name__}")


class _ShiftedAndScaled(Distribution):
    """A sample is shift + spread * noise. If both parameters were plain numbers, they add no axis to it."""

    def __init__(self, *parameters: Any) -> None:
        self._is_single = all(isinstance(each, (int, float)) for each in parameters)

    def _draw(
        self, noise: Callable[..., Variable], sizes: Sequence[int], shift: Variable, spread: Variable
    ) -> Variable:
        if self._is_single:
            return noise(list(sizes) or [1], dtype=shift.dtype) * spread + shift
        batch = shift + spread
        if min(batch.shape, default=0) >= 0:
            return noise([*sizes, *batch.shape], dtype=batch.dtype) * spread + shift
        known = [assign(np.array(sizes, "int32"))] if sizes else []
        drawn = noise(concat([*known, shape_of(batch)]), dtype=batch.dtype)
        drawn.desc.set_shape([*sizes, *batch.shape])
        return drawn * spread + shift


class Uniform(_ShiftedAndScaled):
    """Equally likely values between `low` and `high`."""

    def __init__(self, low: Any, high: Any) -> None:
        super().__init__(low, high)
        self.low, self.high = _variable(low), _variable(high)

    def sample(self, shape: Sequence[int], seed: int = 0) -> Variable:
        """Samples of that shape, followed by the parameters' own."""

        def noise(sizes: Any, dtype: Any) -> Variable:
            return uniform_random(sizes, dtype, 0.0, 1.0, seed)

        return self._draw(noise, shape, self.low, self.high - self.low)

    def log_prob(self, value: Variable) -> Variable:
        """Minus infinity outside the interval, and at its ends."""
        inside = ((value - self.low) > 0).astype(value.dtype) * ((self.high - value) > 0).astype(value.dtype)
        inside.stop_gradient = True
        return log(inside) - self.entropy()

    def entropy(self) -> Variable:
        return log(self.high - self.low)


class Normal(_ShiftedAndScaled):
    """Gaussians with the mean `loc` and the standard deviation `scale`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        super().__init__(loc, scale)
        self.loc, self.scale = _variable(loc), _variable(scale)

    def sample(self, shape: Sequence[int], seed: int = 0) -> Variable:
        """Samples of that shape, followed by the parameters' own. Gradients reach both parameters."""

        def noise(sizes: Any, dtype: Any) -> Variable:
            return gaussian_random(sizes, seed=seed, dtype=dtype)

        return self._draw(noise, shape, self.loc, self.scale)

    def entropy(self) -> Variable:
        return log(self.scale) + zeros_like(self.loc) + (1 + _LOG_TWO_PI) / 2

    def log_prob(self, value: Variable) -> Variable:
        distance = (value - self.loc) / self.scale
        return (distance * distance + _LOG_TWO_PI) * -0.5 - log(self.scale)

    def kl_divergence(self, other: Normal) -> Variable:
        self._check_kind(other)
        ratio, distance = self.scale / other.scale, (self.loc - other.loc) / other.scale
        return (ratio * ratio + distance * distance - 1) * 0.5 - log(ratio)


class Categorical(Distribution):
    """The softmax of `logits` along the last axis, which results keep with the size 1."""

    def __init__(self, logits: Any) -> None:
        self.logits = _variable(logits)

    def _log_probabilities(self) -> Variable:
        return call("log_softmax", {"X": self.logits}, {"axis": -1})

    def entropy(self) -> Variable:
        own = self._log_probabilities()
        return -reduce_sum(exp(own) * own, -1, keep_dim=True)

    def kl_divergence(self, other: Categorical) -> Variable:
        self._check_kind(other)
        own = self._log_probabilities()
        return reduce_sum(exp(own) * (own - other._log_probabilities()), -1, keep_dim=True)


class MultivariateNormalDiag(Distribution):
    """A Gaussian with the mean `loc`, of shape [k], and the diagonal covariance matrix `scale`, of shape [k, k]."""

    def __init__(self, loc: Any, scale: Any) -> None:
        self.loc, self.scale = _variable(loc), _variable(scale)
        sizes = list(self.scale.shape)
        if len(sizes) != 2 or sizes[0] != sizes[1] or sizes[0] < 0:
            raise ValueError(f"scale must be a square matrix of a known size, not of the shape {sizes}")

    def _variances(self) -> Variable:
        return reduce_sum(self.scale * assign(np.eye(self.scale.shape[0], dtype="float32")).astype(self.scale.dtype), 1)

    def entropy(self) -> Variable:
        return reduce_sum(log(self._variances()) + (1 + _LOG_TWO_PI)) * 0.5

    def kl_divergence(self, other: MultivariateNormalDiag) -> Variable:
        self._check_kind(other)
        theirs, distance = other._variances(), self.loc - other.loc
        ratio = self._variances() / theirs
        return reduce_sum(ratio + distance * distance / theirs - 1 - log(ratio)) * 0.5
