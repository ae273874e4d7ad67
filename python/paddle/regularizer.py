"""Penalties on weights, for an optimiser's `weight_decay` or a ParamAttr's `regularizer`."""

from __future__ import annotations

from .fluid.regularizer import L1DecayRegularizer, L2DecayRegularizer, WeightDecayRegularizer

__all__ = ["L1Decay", "L2Decay"]


class _Penalty(WeightDecayRegularizer):
    def __init__(self, coeff: float = 0.0) -> None:
        super().__init__(coeff)

    @property
    def _coeff(self) -> float:
        return self._regularization_coeff


class L1Decay(_Penalty, L1DecayRegularizer):
    """Adds `coeff` times a weight's sign to its gradient."""


class L2Decay(_Penalty, L2DecayRegularizer):
    """Adds `coeff` times a weight to its gradient."""
