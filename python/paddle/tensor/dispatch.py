"""How a function of Paddle 2 reaches an op: at once for eager tensors, in a graph for variables."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from ..fluid import _core, layer_helper
from ..fluid.framework import Variable, mode
from ..fluid.framework.eager import VarBase
from ..fluid.layers.utils import flatten
from .classes import StaticTensor, Tensor

Function = TypeVar("Function", bound=Callable[..., Any])


def adopt(result: Any) -> Any:
    """Gives Paddle 2's operators to the variables and tensors that Fluid's layers made."""
    for each in flatten(result):
        if type(each) in (Variable, VarBase):
            each.__class__ = StaticTensor if type(each) is Variable else Tensor
    return result


def call(op_type: str, inputs: dict[str, Any], attrs: dict[str, Any] | None = None, slot: str = "Out") -> Any:
    """One op with one result."""
    results = layer_helper.run_if_eager(op_type, inputs, attrs, {slot: None}, Tensor)
    if results is not NotImplemented:
        return results[0]
    with mode.switched(False):
        return adopt(layer_helper.call(op_type, inputs, attrs, slot=slot))


def prepared(
    op_type: str, *slots: str, attrs: Mapping[str, Any] | None = None, slot: str = "Out"
) -> Callable[..., Any]:
    """`call` with fixed attributes, as a function of one tensor for each slot. It is the quickest way to run an op."""
    fixed = dict(attrs or {})
    eagerly = _core.function_of_op(op_type, [(name, 1) for name in slots], fixed, {slot: None}, Tensor)

    def function(*operands: Any) -> Any:
        if mode.eager is not False and (result := eagerly(*operands)) is not NotImplemented:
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
        previous = mode.switch(mode.eager is not False and not in_graph)
        try:
            return adopt(function(*args, **kwargs))
        finally:
            mode.switch(previous)

    return cast(Function, wrapper)
