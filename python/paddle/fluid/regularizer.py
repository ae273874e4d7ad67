"""Penalties on weights, which an optimiser adds to their gradients."""

from __future__ import annotations

from . import layers
from .framework import Block, Variable


class WeightDecayRegularizer:
    def __init__(self, regularization_coeff: float = 0.0) -> None:
        self._regularization_coeff = regularization_coeff

    def __call__(self, param: Variable, grad: Variable, block: Block) -> Variable:
        """The penalty's gradient."""
        raise NotImplementedError


class L2DecayRegularizer(WeightDecayRegularizer):
    def __call__(self, param: Variable, grad: Variable, block: Block) -> Variable:
        return layers.scale(param, self._regularization_coeff)


class L1DecayRegularizer(WeightDecayRegularizer):
    def __call__(self, param: Variable, grad: Variable, block: Block) -> Variable:
        return layers.scale(layers.sign(param), self._regularization_coeff)


L1Decay = L1DecayRegularizer
L2Decay = L2DecayRegularizer
