"""Tensors of regular numbers."""

from __future__ import annotations

from ..framework import DTypeLike, Variable, convert_np_dtype_to_dtype_
from ..layer_helper import call, constant

__all__ = ["linspace", "range"]


def _as_tensor(number: float | Variable, dtype: DTypeLike) -> Variable:
    from .tensor import cast, fill_constant

    if not isinstance(number, Variable):
        return fill_constant([1], dtype, number)
    return number if number.dtype == convert_np_dtype_to_dtype_(dtype) else cast(number, dtype)


def range(start: float | Variable, end: float | Variable, step: float | Variable, dtype: DTypeLike) -> Variable:
    bounds = {"Start": start, "End": end, "Step": step}
    return constant(call("range", {slot: _as_tensor(number, dtype) for slot, number in bounds.items()}))


def linspace(start: float | Variable, stop: float | Variable, num: int | Variable, dtype: DTypeLike) -> Variable:
    inputs = {"Start": _as_tensor(start, dtype), "Stop": _as_tensor(stop, dtype), "Num": _as_tensor(num, "int32")}
    out = call("linspace", inputs)
    if not isinstance(num, Variable):
        out.desc.set_shape([num])
    return out
