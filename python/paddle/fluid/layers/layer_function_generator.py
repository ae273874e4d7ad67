"""Making layers, and their docstrings, from the registry of ops. Users do so for their custom ops."""

from __future__ import annotations

import re
import string
from collections.abc import Callable
from typing import Any

from .. import annotations as marks
from ..framework import OpProtoHolder, Variable
from ..layer_helper import LayerHelper, call

__all__ = ["autodoc", "deprecated", "generate_activation_fn", "generate_layer_fn", "templatedoc"]

Function = Callable[..., Any]


def _named(function: Function, op_type: str) -> Function:
    function.__name__, function.__doc__ = op_type, OpProtoHolder.instance().get_op_proto(op_type).comment
    return function


def generate_layer_fn(op_type: str) -> Function:
    """A layer that takes the op's inputs in order or by their names in snake case, and returns its first output."""
    proto = OpProtoHolder.instance().get_op_proto(op_type)
    keywords = {slot.name: re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", slot.name).lower() for slot in proto.inputs}

    def layer(*args: Any, name: str | None = None, act: Any = None, out: Any = None, **attrs: Any) -> Variable:
        rest = list(args)
        inputs = {
            slot: attrs.pop(keyword) if keyword in attrs else rest.pop(0) if rest else None
            for slot, keyword in keywords.items()
        }
        if rest:
            raise TypeError(f"{op_type} takes only the inputs {', '.join(keywords.values())}")
        outputs = dict.fromkeys(slot.name for slot in proto.outputs) | {proto.outputs[0].name: out}
        helper = LayerHelper(op_type, name=name, act=act)
        return helper.append_activation(helper.call_many(op_type, inputs, attrs, outputs)[0])

    return _named(layer, op_type)


def generate_activation_fn(op_type: str) -> Function:
    """A layer for an op from X to Out."""

    def layer(x: Variable, name: str | None = None) -> Variable:
        return call(op_type, {"X": x}, name=name)

    return _named(layer, op_type)


def templatedoc(op_type: str | None = None) -> Callable[[Function], Function]:
    """A decorator that puts the op's summary for `${comment}` in the docstring."""

    def decorate(function: Function) -> Function:
        summary = OpProtoHolder.instance().get_op_proto(op_type or function.__name__).comment
        function.__doc__ = string.Template(function.__doc__ or "").safe_substitute(comment=summary)
        return function

    return decorate


def autodoc(comment: str = "") -> Callable[[Function], Function]:
    """A decorator that makes the docstring from the summary of the op that has the function's name."""

    def decorate(function: Function) -> Function:
        function.__doc__ = f"{_named(function, function.__name__).__doc__}\n{comment}"
        return function

    return decorate


def deprecated(func_or_class: Function) -> Function:
    """A decorator after which each call says that the function is deprecated."""
    return marks.deprecated("an earlier version", "what replaces it")(func_or_class)
