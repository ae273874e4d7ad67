"""An eager step is one run of the program that the optimiser would append to a graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import core, unique_name
from ..executor import Executor
from ..framework import Program, VarType, mode, program_guard

if TYPE_CHECKING:
    from .base import Optimizer, Pair

_MOST_PROGRAMS = 16  # Which parameters have gradients may change with every step.
_RATE = "@LEARNING_RATE@"


class _Step:
    """The program for some parameters. It captures them and their states, and is fed the gradients and the rate."""

    def __init__(
        self, optimizer: Optimizer, parameters: Sequence[Any], sparse: Sequence[bool], executor: Executor
    ) -> None:
        self.program, startup, self.scope = Program(), Program(), core.Scope()
        self.rate = np.zeros(1, "float64" if any(each.dtype is VarType.FP64 for each in parameters) else "float32")
        with mode.building, program_guard(self.program, startup):
            for each in parameters:
                each._captured(self.program.global_block())  # First, since it renames a namesake.
        self.names = [each.grad_name for each in parameters]
        declare = self.program.global_block().create_var
        kinds = [VarType.SELECTED_ROWS if each else VarType.LOD_TENSOR for each in sparse]
        distinct = {id(each): (each, kind) for each, kind in zip(parameters, kinds)}.values()
        pairs = [(each, declare(kind, each.grad_name, each.shape, each.dtype)) for each, kind in distinct]
        optimizer._learning_rate_map[self.program] = declare(name=_RATE, shape=[1], dtype=self.rate.dtype)
        try:
            with mode.building, program_guard(self.program, startup), unique_name.guard("@"):
                optimizer._append_step(pairs)
        finally:
            del optimizer._learning_rate_map[self.program]
        executor.run(startup, scope=self.scope)
        self.program._share_captured(self.scope)


def _contents(setting: Any) -> Any:
    """A clip or a regulariser counts with its numbers, which scripts change between steps."""
    numbers = getattr(setting, "__dict__", None)
    return setting if numbers is None else (id(setting), setting, *numbers.values())


class EagerSteps:
    """An optimiser's programs, each under all that it was built from."""

    def __init__(self) -> None:
        self._executor = Executor()
        self._known: list[tuple[list[Any], _Step]] = []

    def __reduce__(self) -> Any:
        return EagerSteps, ()

    def create_states(self, optimizer: Optimizer, parameters: Sequence[Any]) -> None:
        _Step(optimizer, parameters, [False] * len(parameters), self._executor)

    def _step_for(self, optimizer: Optimizer, parameters: Sequence[Any], sparse: list[bool]) -> _Step:
        key = [
            sparse,
            [(id(each), each.dtype, each.optimize_attr["learning_rate"], each.regularizer) for each in parameters],
            [
                setting if setting is None or type(setting) is float else _contents(setting)
                for setting in optimizer._settings()
            ],
        ]
        for known, step in self._known:
            if known == key:
                return step
        step = _Step(optimizer, parameters, sparse, self._executor)
        self._known = [(key, step), *self._known[: _MOST_PROGRAMS - 1]]
        return step

    def run(self, optimizer: Optimizer, pairs: Sequence[Pair], rate: float) -> None:
        if mode.now.eager is False:
            raise RuntimeError("an optimizer cannot step while a graph is built or traced; a graph needs minimize")
        parameters, gradients = zip(*pairs)
        step = self._step_for(optimizer, parameters, [each._is_sparse for each in gradients])
        step.rate[0] = rate
        feed = dict(zip(step.names, gradients))
        feed[_RATE] = step.rate
        self._executor._core.run(step.program.desc, step.scope, feed, [], False)
