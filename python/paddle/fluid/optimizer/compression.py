"""Deep gradient compression (Lin et al., 2017)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import layers, unique_name
from ..framework import Block, Operator, VarBase, Variable, VarType
from .base import Pair, new_state
from .rules import MomentumOptimizer

_SMALLEST = 16384  # Smaller parameters are not compressed.


class DGCMomentumOptimizer(MomentumOptimizer):
    """Momentum that, from `rampup_begin_step`, applies only the largest elements of a parameter's pending update.

    The rest wait, and grow, for a later step. The fraction that waits goes through `sparsity` in `rampup_step` steps.
    Ranks average whole gradients first, so this spares no traffic and `num_trainers` plays no part.
    """

    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        rampup_begin_step: int,
        rampup_step: int = 1,
        sparsity: Sequence[float] = (0.999,),
        parameter_list: Any = None,
        use_nesterov: bool = False,
        num_trainers: int | None = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        if rampup_begin_step < 0 or rampup_step < 1 or not sparsity or not all(0 <= each < 1 for each in sparsity):
            raise ValueError("rampup_begin_step must be at least 0, rampup_step at least 1, and each sparsity below 1")
        super().__init__(learning_rate, momentum, parameter_list, use_nesterov, regularization, grad_clip, name)
        self._begin, self._ramp, self._sparsity = rampup_begin_step, rampup_step, list(sparsity)

    def _create_accumulators(self, block: Block, parameters: Sequence[Variable]) -> None:
        if any(isinstance(each, VarBase) for each in parameters):
            raise NotImplementedError("DGCMomentumOptimizer trains graphs, not eager tensors")
        with block.program._optimized_guard([]):
            steps = new_state(unique_name.generate("dgc_steps"), [1], 0, "int64")
            self._ramp_steps = layers.increment(steps) - (1 + self._begin)

    def _append_optimize_op(self, block: Block, param_and_grad: Pair) -> Operator:
        parameter, gradient = param_and_grad
        size = math.prod(parameter.shape)
        if size < _SMALLEST or gradient.type != VarType.LOD_TENSOR:
            return super()._append_optimize_op(block, param_and_grad)
        velocity, pending = (self._add_accumulator(name, parameter) for name in ("velocity", "dgc_pending"))
        rate = self._create_param_lr(param_and_grad)
        with layers.Switch() as switch:
            with switch.case(self._ramp_steps < 0):
                super()._append_optimize_op(block.program.current_block(), param_and_grad)
            with switch.default():
                self._append_sparse_step(parameter, gradient, velocity, pending, rate)
        return block.ops[-1]

    def _append_sparse_step(
        self, parameter: Variable, gradient: Variable, velocity: Variable, pending: Variable, rate: Variable
    ) -> None:
        size, mu, stages = math.prod(parameter.shape), self._attrs["mu"], len(self._sparsity)
        counts = layers.assign(np.array([max(round(size * (1 - each)), 1) for each in self._sparsity], "int32"))
        stage = layers.elementwise_min(
            self._ramp_steps * stages // self._ramp, layers.fill_constant([1], "int64", stages - 1)
        )
        nesterov = self._attrs["use_nesterov"]
        moved = (velocity + gradient) * mu if nesterov else velocity * mu + gradient
        due = pending + moved + gradient if nesterov else pending + moved
        largest, _ = layers.topk(layers.abs(layers.reshape(due, [size])), layers.gather(counts, stage))
        waits = (layers.abs(due) < layers.reduce_min(largest)).astype(parameter.dtype)
        layers.assign(moved * waits, velocity)
        layers.assign(due * waits, pending)
        layers.assign(parameter - (due - pending) * rate.astype(parameter.dtype), parameter)
