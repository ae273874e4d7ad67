"""Learning rates that change with the number of steps run.

Each returns a Variable for an optimiser, or in eager mode the schedule of `dygraph` that has the same rule.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..framework import Variable, default_main_program, in_dygraph_mode
from ..initializer import Constant
from ..layer_helper import LayerHelper, call
from .branches import cond
from .elementwise import clip, elementwise_min
from .ops import ceil, cos, exp, floor
from .reductions import reduce_sum
from .tensor import assign, create_global_var, fill_constant

__all__ = [
    "autoincreased_step_counter",
    "cosine_decay",
    "exponential_decay",
    "inverse_time_decay",
    "linear_lr_warmup",
    "natural_exp_decay",
    "noam_decay",
    "piecewise_decay",
    "polynomial_decay",
]

_COUNTER = "@LR_DECAY_COUNTER@"


def autoincreased_step_counter(counter_name: str | None = None, begin: int = 1, step: int = 1) -> Variable:
    """An int64 that grows by `step` at the start of every run, from `begin` - 1."""
    helper = LayerHelper("global_step_counter")
    options = {"dtype": "int64", "shape": [1], "persistable": True, "stop_gradient": True, "belong_to_optimizer": True}
    counter, is_new = helper.create_or_get_global_variable(counter_name or "@STEP_COUNTER@", **options)
    if is_new:
        helper.set_variable_initializer(counter, Constant(begin - 1))
        helper.main_program.global_block()._prepend_op("increment", {"X": counter}, {"Out": counter}, {"step": step})
    return counter


def _decay_step_counter(begin: int = 0) -> Variable:
    with default_main_program()._lr_schedule_guard():
        return autoincreased_step_counter(_COUNTER, begin).astype("float32")


@contextlib.contextmanager
def _schedule(begin: int = 0) -> Iterator[Variable]:
    with default_main_program()._lr_schedule_guard():
        yield _decay_step_counter(begin)


def _periods(step: Variable, decay_steps: int, staircase: bool) -> Variable:
    return floor(step / decay_steps) if staircase else step / decay_steps


def _persisted(rate: Variable, name: str) -> Variable:
    """Scripts read these two schedules' rates from the scope, by name."""
    taken = default_main_program().global_block().has_var(name)
    return rate if taken else assign(rate, create_global_var([1], 0.0, rate.dtype, persistable=True, name=name))


def _or_eager(schedule: str, **fixed: Any) -> Callable[[Callable[..., Variable]], Callable[..., Any]]:
    """In eager mode, the function's arguments go by name to that class instead."""

    def decorate(function: Callable[..., Variable]) -> Callable[..., Any]:
        @functools.wraps(function)
        def choose(*args: Any, **kwargs: Any) -> Any:
            if not in_dygraph_mode():
                return function(*args, **kwargs)
            from ..dygraph import learning_rate_scheduler  # It imports the layers.

            arguments = inspect.signature(function).bind(*args, **kwargs).arguments
            return getattr(learning_rate_scheduler, schedule)(**arguments, **fixed)

        return choose

    return decorate


@_or_eager("NoamDecay")
def noam_decay(d_model: float, warmup_steps: float, learning_rate: float = 1.0) -> Variable:
    """Rises linearly for `warmup_steps`, then falls with the square root of the step."""
    with _schedule(1) as step:
        return learning_rate * d_model**-0.5 * elementwise_min(step**-0.5, warmup_steps**-1.5 * step)


@_or_eager("ExponentialDecay")
def exponential_decay(learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False) -> Variable:
    """learning_rate * decay_rate ^ (step / decay_steps). `staircase` rounds the quotient down."""
    with _schedule() as step:
        return learning_rate * decay_rate ** _periods(step, decay_steps, staircase)


@_or_eager("NaturalExpDecay")
def natural_exp_decay(learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False) -> Variable:
    """learning_rate * e ^ (-decay_rate * step / decay_steps). `staircase` rounds the quotient down."""
    with _schedule() as step:
        return learning_rate * exp(-decay_rate * _periods(step, decay_steps, staircase))


@_or_eager("InverseTimeDecay")
def inverse_time_decay(learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False) -> Variable:
    """learning_rate / (1 + decay_rate * step / decay_steps). `staircase` rounds the quotient down."""
    with _schedule() as step:
        return learning_rate / (1 + decay_rate * _periods(step, decay_steps, staircase))


@_or_eager("PolynomialDecay")
def polynomial_decay(
    learning_rate: float, decay_steps: int, end_learning_rate: float = 0.0001, power: float = 1.0, cycle: bool = False
) -> Variable:
    """Reaches the end rate at `decay_steps`; with `cycle`, at each multiple of it."""
    with _schedule() as step:
        periods = step / decay_steps
        done = periods / clip(ceil(periods), 1, math.inf) if cycle else clip(periods, 0, 1)
        return (learning_rate - end_learning_rate) * (1 - done) ** power + end_learning_rate


@_or_eager("PiecewiseDecay", begin=0)
def piecewise_decay(boundaries: Sequence[int], values: Sequence[float]) -> Variable:
    """values[i] until step boundaries[i], and the last value after the last boundary."""
    if len(values) != len(boundaries) + 1:
        raise ValueError(f"{len(boundaries)} boundaries need {len(boundaries) + 1} values, not {len(values)}")
    with _schedule():
        step = autoincreased_step_counter(_COUNTER)
        passed = step >= assign(np.ceil(np.array(boundaries, "float64")).astype("int64"))
        table = assign(np.array(values, "float32")[:, None])
        return _persisted(
            call("lookup_table", {"W": table, "Ids": reduce_sum(passed.astype("int64"))}), "learning_rate"
        )


@_or_eager("CosineDecay")
def cosine_decay(learning_rate: float, step_each_epoch: int, epochs: int) -> Variable:
    """A rate that falls along half a cosine, once an epoch, to 0 at `epochs`."""
    with _schedule() as step:
        return learning_rate * 0.5 * (cos(floor(step / step_each_epoch) * (math.pi / epochs)) + 1)


@_or_eager("LinearLrWarmup")
def linear_lr_warmup(learning_rate: float | Variable, warmup_steps: int, start_lr: float, end_lr: float) -> Variable:
    """Goes from `start_lr` towards `end_lr` for `warmup_steps`, and then is `learning_rate`."""
    with _schedule() as step:
        later = learning_rate if isinstance(learning_rate, Variable) else fill_constant([1], "float32", learning_rate)
        rising = (start_lr + (end_lr - start_lr) * (step / warmup_steps)).astype(later.dtype)
        return _persisted(cond(step < warmup_steps, lambda: rising, lambda: later), "learning_rate_warmup")
