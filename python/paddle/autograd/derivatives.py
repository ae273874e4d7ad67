"""Whole matrices of derivatives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import tensor
from ..fluid.framework.eager import grad
from ..tensor.dispatch import Value


def _gradient(y: Value, x: Value) -> Value:
    found = None if y.stop_gradient else grad(y, x, create_graph=True, allow_unused=True)[0]
    return tensor.zeros_like(x) if found is None else found


def jacobian(ys: Any, xs: Any, batch_axis: int | None = None) -> Any:
    """The derivative of each element of y by each of x; with `batch_axis=0`, within each row. Tuples give tuples."""
    if batch_axis not in (None, 0):
        raise ValueError(f"batch_axis must be None or 0, not {batch_axis}")
    if isinstance(ys, Sequence):
        return tuple(jacobian(y, xs, batch_axis) for y in ys)
    if isinstance(xs, Sequence):
        return tuple(jacobian(ys, x, batch_axis) for x in xs)
    axis = 0 if batch_axis is None else 1
    if max(len(ys.shape), len(xs.shape)) > axis + 1:
        raise ValueError(f"the shapes {ys.shape} and {xs.shape} may each have only {axis + 1} axes")
    if len(ys.shape) == axis:
        return _gradient(ys, xs)
    return tensor.stack([_gradient(y, xs) for y in tensor.unbind(ys, axis)], axis)


def hessian(ys: Value, xs: Any, batch_axis: int | None = None) -> Any:
    """The second derivatives of one number, or with `batch_axis=0`, of one in each row."""
    numbers = tensor.reshape(ys, [] if batch_axis is None else [ys.shape[0]])
    return jacobian(jacobian(numbers, xs, batch_axis), xs, batch_axis)
