"""Optimisers that build on another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import layers
from ..framework import Program, Variable, default_startup_program, program_guard
from .base import Optimizer, new_state


class LookaheadOptimizer:
    """Every k steps, slow weights move `alpha` of the way to the inner optimiser's, which then start from them."""

    def __init__(self, inner_optimizer: Optimizer, alpha: float = 0.5, k: int = 5) -> None:
        if not 0 <= alpha <= 1 or k < 1:
            raise ValueError(f"alpha must be 0 to 1 and k at least 1, not {alpha} and {k}")
        self.inner_optimizer, self.alpha, self.k = inner_optimizer, alpha, k

    def minimize(self, loss: Variable, startup_program: Program | None = None) -> Any:
        """Appends the inner optimiser's step, and the update of the slow weights."""
        result = self.inner_optimizer.minimize(loss, startup_program)
        program = loss.block.program
        with program_guard(program, startup_program), program._optimized_guard([]):
            startup, pairs = default_startup_program().global_block(), []
            for fast in program.all_parameters():
                slow = program.global_block().create_var(
                    name=fast.name + "@SLOW",
                    shape=fast.shape,
                    dtype=fast.dtype,
                    persistable=True,
                    belong_to_optimizer=True,
                )
                startup.append_op("assign", {"X": fast.name}, {"Out": startup._clone_variable(slow)})
                pairs.append((fast, slow))
            k = layers.create_global_var([1], self.k, "int32", persistable=True, name="lookahead_k")
            alpha = layers.create_global_var([1], self.alpha, "float32", persistable=True, name="lookahead_alpha")
            step = layers.increment(new_state("lookahead_step", [1], 0, "int32"))
            with layers.Switch() as switch, switch.case(step % k == 0):
                for fast, slow in pairs:
                    layers.assign(layers.assign(slow + (fast - slow) * alpha, slow), fast)
        return result


class RecomputeOptimizer:
    """Trains exactly as the inner optimiser does. Forward values are kept, not recomputed, so it saves no memory."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer

    def _set_checkpoints(self, checkpoints: Sequence[Variable]) -> None:
        self._checkpoints = checkpoints

    def __getattr__(self, name: str) -> Any:
        return getattr(self._optimizer, name)


class PipelineOptimizer:
    """Trains exactly as the inner optimiser does: the sections run one after another, at the executor's place."""

    def __init__(
        self,
        optimizer: Optimizer,
        cut_list: Any = None,
        place_list: Any = None,
        concurrency_list: Any = None,
        queue_size: int = 30,
        sync_steps: int = 1,
        start_cpu_core_id: int = 0,
    ) -> None:
        self._optimizer = optimizer

    def minimize(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> Any:
        """Appends the inner optimiser's step."""
        return self._optimizer.minimize(loss, startup_program, parameter_list, no_grad_set)
