"""Layers that only call a function with the settings that they were constructed with."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from typing import Any

from ...fluid.dygraph.loss import checked_reduction
from .layers import Layer


def _signature(names: list[str], defaults: dict[str, Any], types: dict[str, Any]) -> inspect.Signature:
    kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    return inspect.Signature(
        [
            inspect.Parameter(name, kind, default=defaults.get(name, empty), annotation=types.get(name, empty))
            for name in ["self", *names]
        ]
    )


def layer_of(name: str, function: Callable[..., Any], inputs: str = "x", takes: str = "", **changed: Any) -> Any:
    """A class whose `forward` has those `inputs`, which are the function's first arguments.

    Its constructor keeps the rest of them, or those in `takes`, as attributes. `changed` are other defaults.
    The layer's mode is the argument `training`.
    """
    count = len(inputs.split())
    rest = list(inspect.signature(function).parameters.values())[count:]
    defaults = {"name": None, **{each.name: each.default for each in rest}, **changed}
    taken = takes.split() or [each.name for each in rest if each.name != "training"]
    types = {each.name: each.annotation for each in rest}
    constructor, call = _signature(taken, defaults, types), _signature(inputs.split(), {}, {})
    settings = operator.attrgetter("__class__", "__class__", *(each.name for each in rest))

    def __init__(self: Layer, *args: Any, **kwargs: Any) -> None:
        given = constructor.bind(self, *args, **kwargs).arguments
        Layer.__init__(self)
        for field, value in {**defaults, **given}.items():
            if field not in ("self", "training"):
                setattr(self, field, value)
        if given.get("reduction", "batchmean") != "batchmean":
            checked_reduction(given["reduction"])

    def forward(self: Layer, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != count:
            args = call.bind(self, *args, **kwargs).args[1:]
        return function(*args, *settings(self)[2:])

    def extra_repr(self: Layer) -> str:
        return ", ".join(f"{field}={getattr(self, field)}" for field in taken if field != "name")

    __init__.__signature__, forward.__signature__ = constructor, call  # type: ignore[attr-defined]
    members = {"__init__": __init__, "forward": forward, "extra_repr": extra_repr}
    return type(name, (Layer,), {**members, "__doc__": function.__doc__, "__module__": "paddle.nn"})


def publish(namespace: dict[str, Any]) -> list[str]:
    """The names of a module's public layer classes, for its `__all__`."""
    homes = ("paddle.nn", namespace["__name__"])
    return [
        name
        for name, value in namespace.items()
        if isinstance(value, type) and value.__module__ in homes and not name.startswith("_")
    ]
