"""Weight decay that bypasses the gradient, as in AdamW."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import layers
from ...framework import Block, Operator, Variable
from ...optimizer.base import Optimizer, Pair


def extend_with_decoupled_weight_decay(base_optimizer: Any) -> type[Optimizer]:
    """A subclass whose steps first take `weight_decay` times each parameter from it, whatever the learning rate."""
    if not (isinstance(base_optimizer, type) and issubclass(base_optimizer, Optimizer)):
        raise TypeError(f"the base must be an optimizer class, not {base_optimizer!r}")
    base: Any = base_optimizer

    class OptimizerWithDecoupledWeightDecay(base):
        def __init__(
            self,
            weight_decay: float | Variable,
            apply_decay_param_fun: Callable[[str], bool] | None = None,
            **kwargs: Any,
        ) -> None:
            super().__init__(**kwargs)
            self._decay, self._decays = weight_decay, apply_decay_param_fun

        def _append_optimize_op(self, block: Block, param_and_grad: Pair) -> Operator:
            parameter = param_and_grad[0]
            if self._decays is None or self._decays(parameter.name):
                layers.assign(parameter - parameter * self._decay, parameter)
            return super()._append_optimize_op(block, param_and_grad)

    return OptimizerWithDecoupledWeightDecay
