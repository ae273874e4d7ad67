"""Switching to eager mode."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core, core, unique_name
from ..framework import ComplexVariable, DTypeLike, Variable, mode
from ..framework.eager import VarBase, grad, no_grad
from ..wrapped_decorator import signature_safe_contextmanager

__all__ = ["disable_dygraph", "enable_dygraph", "enabled", "grad", "guard", "no_grad", "to_variable"]

enabled = mode.in_dygraph_mode


class BackwardStrategy:
    """An argument of `backward`. Gradients are always summed in one fixed order, whatever it says."""

    sort_sum_gradient = False


def enable_dygraph(place: Any = None) -> None:
    """From now on, layers run at once, on `place` if it is given."""
    if place is not None:
        _core.set_eager_place(place)
    mode.announce(True)


def disable_dygraph() -> None:
    """From now on, layers build a graph."""
    mode.announce(False)


enable_imperative, disable_imperative = enable_dygraph, disable_dygraph


@signature_safe_contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Inside, layers run at once, at that place. Generated names start again, since checkpoints go by them."""
    outside = _core.eager_place()
    try:
        with mode.announced(True), unique_name.guard():
            enable_dygraph(place)
            yield
    finally:
        _core.set_eager_place(outside)


@signature_safe_contextmanager
def _switch_tracer_mode_guard_(is_train: bool = True) -> Iterator[None]:
    """Turns gradients on or off, and with them the dropout that is outside any layer."""
    recorded, token = _core.enable_gradients(is_train), mode.training.set(is_train)
    try:
        yield
    finally:
        mode.training.reset(token)
        _core.enable_gradients(recorded)


def to_variable(value: Any, name: str | None = None, zero_copy: bool | None = None, dtype: DTypeLike = None) -> Any:
    """An eager tensor with a copy of the array, or with `zero_copy`, with the array's own memory."""
    if isinstance(value, ComplexVariable):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind == "c":
        value = value.astype(dtype or value.dtype)
        return ComplexVariable(
            *(VarBase(getattr(value, part), name=name and f"{name}.{part}") for part in ("real", "imag"))
        )
    if isinstance(value, Variable):
        tensor: Any = value
    elif zero_copy and not isinstance(value, core.LoDTensor):
        tensor = VarBase(name=name)
        tensor._borrow(value)
    else:
        tensor = VarBase(value, name=name)
    return tensor if dtype is None else tensor.astype(dtype)
