"""How a function of Paddle 2 reaches an op: at once for eager tensors, in a graph for variables."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from ..fluid import _core, layer_helper
from ..fluid.framework import Parameter, Variable, mode
from ..fluid.framework.eager import VarBase
from ..fluid.framework.eager import is_eager as is_eager
from ..fluid.layers.utils import flatten
from .classes import StaticParameter, StaticTensor, Tensor

Function = TypeVar("Function", bound=Callable[..., Any])
Value = Any  # An eager tensor or a variable, of either generation.

PADDLE2 = {
    "paddle_version": 2006002
}  # For an op that differs between the generations: see paddle/program/generation.h.

_ADOPTED: dict[type, type] = {Variable: StaticTensor, Parameter: StaticParameter, VarBase: Tensor}
# Paddle cannot run a saved program whose ops lack these outputs.
_SCRATCH = {
    op_type: {"XShape": None}
    for op_type in ("reshape2", "transpose2", "squeeze2", "unsqueeze2", "flatten_contiguous_range")
}


def adopt(result: Any) -> Any:
    """Gives Paddle 2's operators to the variables and tensors that Fluid's layers made."""
    for each in flatten(result):
        if type(each) in _ADOPTED:
            each.__class__ = _ADOPTED[type(each)]
    return result


def call(op_type: str, inputs: dict[str, Any], attrs: dict[str, Any] | None = None, slot: str = "Out") -> Any:
    """One op with one result."""
    results = layer_helper.run_if_eager(op_type, inputs, attrs, {slot: None}, Tensor)
    if results is not NotImplemented:
        return results[0]
    return _append(op_type, inputs, attrs, {slot: None})[0]


def call_many(op_type: str, inputs: dict[str, Any], attrs: dict[str, Any] | None, **outputs: int | None) -> list[Any]:
    """One op with an entry for each output slot: a result for None, or a list of that many."""
    results = layer_helper.run_if_eager(op_type, inputs, attrs, outputs, Tensor)
    return results if results is not NotImplemented else _append(op_type, inputs, attrs, outputs)


def _append(op_type: str, inputs: dict[str, Any], attrs: Any, outputs: dict[str, Any]) -> list[Any]:
    with mode.switched(False):
        helper = layer_helper.LayerHelper(op_type)
        results = helper.call_many(op_type, inputs, attrs, {**outputs, **_SCRATCH.get(op_type, {})})
    return adopt(results[: len(outputs)])


def eagerly(op_type: str, *slots: str, attrs: Mapping[str, Any] | None = None, slot: str = "Out") -> Callable[..., Any]:
    """The op as a function of eager tensors, whatever the mode. For other operands it gives NotImplemented."""
    return _core.function_of_op(op_type, [(name, 1) for name in slots], dict(attrs or {}), {slot: None}, Tensor)


def prepared(
    op_type: str, *slots: str, attrs: Mapping[str, Any] | None = None, slot: str = "Out"
) -> Callable[..., Any]:
    """`call` with fixed attributes, as a function of one tensor for each slot. It is the quickest way to run an op."""
    fixed = dict(attrs or {})
    at_once = eagerly(op_type, *slots, attrs=fixed, slot=slot)

    def function(*operands: Any) -> Any:
        if mode.now.eager is not False and (result := at_once(*operands)) is not NotImplemented:
            return result
        return call(op_type, dict(zip(slots, operands)), fixed, slot)

    return function


def composed(function: Function) -> Function:
    """Marks a function that is written with Fluid's layers. They follow its arguments, or else Paddle 2's default."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        given = [
            each
            for value in (*args, *kwargs.values())
            for each in (value if isinstance(value, (list, tuple)) else [value])
        ]
        in_graph = any(isinstance(each, Variable) and not isinstance(each, VarBase) for each in given)
        previous = mode.switch(mode.now.eager is not False and not in_graph)
        try:
            return adopt(function(*args, **kwargs))
        finally:
            mode.restore(previous)

    return cast(Function, wrapper)
