"""Averages of the parameters over training, which can stand in for them while a model is evaluated."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from .. import layers, unique_name
from ..framework import Parameter, Program, Variable, default_main_program, program_guard
from .base import Optimizer, new_state


def _averaged_parameters() -> list[Parameter]:
    return [each for each in default_main_program().all_parameters() if each.do_model_average is not False]


def _here(variable: Variable) -> Variable:
    return default_main_program().global_block()._clone_variable(variable)


class _Swappable:
    def _build_swaps(
        self, parameters: list[Parameter], average: Callable[[Parameter], tuple[Variable, Variable]]
    ) -> None:
        """`average` gives a sum and its weight. While that is 0, the parameter stands for itself."""
        self.apply_program, self.restore_program = Program(), Program()
        for parameter in parameters:
            with program_guard(self.apply_program):
                name = unique_name.generate(parameter.name + "@BACKUP")
                backup = self.apply_program.global_block().create_var(name=name, persistable=True)
                layers.assign(_here(parameter), backup)
                total, weight = average(parameter)
                with layers.Switch() as switch, switch.case(weight > 0):
                    layers.assign(total / weight.astype(total.dtype), _here(parameter))
            with program_guard(self.restore_program):
                layers.assign(_here(backup), _here(parameter))

    @contextlib.contextmanager
    def apply(self, executor: Any, need_restore: bool = True) -> Iterator[None]:
        """Inside the block, the parameters are their averages."""
        executor.run(self.apply_program)
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Any) -> None:
        """Gives the parameters the values that they had before `apply`."""
        executor.run(self.restore_program)


class ModelAverage(_Swappable, Optimizer):
    """The mean over a window whose length is that share of all steps, within the limits. It follows `minimize`."""

    _SUMS = ("sum_1", "sum_2", "sum_3")
    _COUNTS = ("num_accumulates", "old_num_accumulates", "num_updates")

    def __init__(
        self,
        average_window_rate: float,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        regularization: Any = None,
        name: str | None = None,
    ) -> None:
        Optimizer.__init__(self, 0.0, regularization=regularization, name=name)
        attrs = {
            "average_window": average_window_rate,
            "min_average_window": min_average_window,
            "max_average_window": max_average_window,
        }
        program, parameters = default_main_program(), _averaged_parameters()
        for parameter in parameters:
            states = {kind: self._add_accumulator(kind, parameter) for kind in self._SUMS}
            states.update({kind: self._add_accumulator(kind, parameter, "int64", shape=[1]) for kind in self._COUNTS})
            inputs, outputs = ({side + kind: state for kind, state in states.items()} for side in ("in_", "out_"))
            with program._optimized_guard([parameter]):
                program.global_block().append_op("average_accumulates", {"param": parameter, **inputs}, outputs, attrs)
        self._build_swaps(parameters, self._average)

    def _average(self, parameter: Parameter) -> tuple[Variable, Variable]:
        total, count = (
            layers.sums([_here(self._get_accumulator(kind, parameter)) for kind in kinds])
            for kinds in (self._SUMS, self._COUNTS[:2])
        )
        return total, count


class ExponentialMovingAverage(_Swappable):
    """average = decay average + (1 - decay) parameter, from zero and corrected for that.

    With `thres_steps`, a Variable, the decay is at most (1 + steps) / (10 + steps).
    """

    def __init__(self, decay: float = 0.999, thres_steps: Variable | None = None, name: str | None = None) -> None:
        self._decay, self._thres_steps, prefix = decay, thres_steps, name or ""
        self._parameters = _averaged_parameters()
        self._ema_vars = {
            each.name: new_state(unique_name.generate(f"{prefix}{each.name}_ema"), each.shape, 0, each.dtype)
            for each in self._parameters
        }
        self._rate = new_state(prefix + "scheduled_ema_decay_rate", [1], decay, "float32")
        self._steps = new_state(prefix + "@EMA_STEP_COUNTER@", [1], 0, "int64")
        self._build_swaps(self._parameters, self._average)

    def _average(self, parameter: Parameter) -> tuple[Variable, Variable]:
        return _here(self._ema_vars[parameter.name]), self._weight(_here(self._steps).astype("float64"))

    def _weight(self, steps: Variable) -> Variable:
        return 1 - _here(self._rate).astype("float64") ** steps

    def update(self) -> None:
        """Appends the ops that move the averages. Call it after `minimize`."""
        with default_main_program()._optimized_guard([]):
            layers.increment(self._steps)
            if self._thres_steps is not None:
                steps = self._thres_steps.astype("float32")
                layers.assign(layers.clip((steps + 1) / (steps + 10), 0, self._decay), self._rate)
            for parameter in self._parameters:
                average = self._ema_vars[parameter.name]
                layers.assign(average * self._rate + parameter * (1 - self._rate), average)
