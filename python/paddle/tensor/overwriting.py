"""Giving a tensor a new value. The tape keeps the old elements, so no gradient is spoilt."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..fluid import _core, layers
from ..fluid.framework import VarBase, mode
from ..fluid.framework.dispatch import no_recording
from .dispatch import Value, is_eager
from .operands import converted
from .parts import whole_and_key


def overwrite(x: Value, result: Value) -> Value:
    """Makes `result` the value of x, and of the part of another tensor that x is. Returns x."""
    if not (is_eager(x) and is_eager(result)):
        with mode.switched(False):
            layers.assign(result, x)
        # An eager tensor that the graph captures keeps its flag.
        x.stop_gradient = x.stop_gradient and (x.persistable or isinstance(x, VarBase) or result.stop_gradient)
        return x
    recording = _core.gradients_enabled()
    trainable_leaf = x.is_leaf and not x.stop_gradient
    if recording and trainable_leaf:
        raise ValueError(f"{x.name} is a leaf that needs a gradient, so it can be changed in place only under no_grad")
    x._become(result, recording and not (x.persistable and result.stop_gradient))
    if (part_of := whole_and_key(x)) is not None:
        whole, key = part_of
        # Only `detach` gives a part without a gradient of a leaf that has one.
        with no_recording(x.stop_gradient and whole.is_leaf):
            whole[key] = x
    return x


def refreshed(x: Value) -> Value:
    """x, after it has caught up with the tensor of which it is a part."""
    if (part_of := whole_and_key(x)) is not None and is_eager(x):
        whole, key = part_of
        x._become(refreshed(whole)[key], not x.stop_gradient and _core.gradients_enabled())
    return x


def in_place(function: Callable[..., Value], reshapes: bool = False, casts: bool = False) -> Callable[..., Value]:
    """The form of a function that leaves its result in its first argument."""

    @functools.wraps(function)
    def changing(x: Value, *args: Any, **kwargs: Any) -> Value:
        result = function(refreshed(x), *args, **kwargs)
        if reshapes or casts:
            x._part_of = None
        elif is_eager(result) and list(result.shape) != list(x.shape):
            raise ValueError(f"{changing.__name__} cannot change the shape {x.shape} to {result.shape}")
        return overwrite(x, result if casts else converted(result, x.dtype))

    changing.__name__ = changing.__qualname__ = f"{function.__name__}_"
    changing.__doc__ = f"`{function.__name__}`, in place."
    return changing
