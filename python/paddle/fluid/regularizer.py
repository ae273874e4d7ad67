"""Penalties on weights, which an optimiser adds to their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import layers
from .framework import Block, Variable
from .layer_helper import call


class WeightDecayRegularizer:
    def __init__(self, regularization_coeff: float = 0.0) -> None:
        self._regularization_coeff = regularization_coeff

    def __call__(self, param: Variable, grad: Variable, block: Block) -> Variable:
        """The penalty's gradient."""
        raise NotImplementedError


class L2DecayRegularizer(WeightDecayRegularizer):
    """Adds the coefficient times a parameter to its gradient."""

    def __call__(self, param: Variable, grad: Variable, block: Block) -> Variable:
        return layers.scale(param, self._regularization_coeff)


class L1DecayRegularizer(WeightDecayRegularizer):
    """Adds the coefficient times a parameter's sign to its gradient."""

    def __call__(self, param: Variable, grad: Variable, block: Block) -> Variable:
        return layers.scale(layers.sign(param), self._regularization_coeff)


def append_regularization_ops(
    parameters_and_grads: Sequence[tuple[Any, Any]], regularization: WeightDecayRegularizer | None = None
) -> list[tuple[Any, Any]]:
    """Adds to each gradient the parameter's own penalty, or else `regularization`."""
    pairs = []
    for parameter, gradient in parameters_and_grads:
        penalty = parameter.regularizer or regularization
        if penalty is not None and gradient is not None:
            with parameter.block.program._optimized_guard([parameter, gradient]):
                term = penalty(parameter, gradient, gradient.block)
                gradient = call("accumulate", {"X": term, "Y": gradient}, name=gradient.name + "@REGULARIZED")
        pairs.append((parameter, gradient))
    return pairs


L1Decay = L1DecayRegularizer
L2Decay = L2DecayRegularizer
