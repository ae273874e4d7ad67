"""Python's subscripts on variables, and the slice ops that they become."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from .. import unique_name
from .dispatch import run_if_eager
from .dtypes import VarType
from .variable import Variable

_LARGEST = 2**31 - 1  # The ops keep their bounds as int32.


def _apply(op_type: str, x: Variable, inputs: dict[str, Any], attrs: dict[str, Any], *scratch: str) -> Variable:
    results = run_if_eager(op_type, inputs, attrs, {"Out": None})
    if results is not NotImplemented:
        return results[0]
    block = x.block.program.current_block()
    outputs = {
        slot: block.create_var(name=unique_name.generate(f"{x.name}_slice"), dtype=x.dtype)
        for slot in ("Out", *scratch)
    }
    block.append_op(op_type, inputs, outputs, attrs)
    return outputs["Out"]


def range_arguments(axes: Sequence[int], **bounds: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inputs and attributes of a slice op. Each of starts, ends and strides is a tensor or a list."""
    from ..layers.utils import as_int32, split_sizes

    inputs: dict[str, Any] = {}
    attrs: dict[str, Any] = {"axes": list(axes)}
    unknown: set[int] = set()
    for name, given in bounds.items():
        if isinstance(given, Variable):
            unknown.update(range(len(axes)))
            given = as_int32(given)
        else:
            unknown.update(i for i, each in enumerate(given) if isinstance(each, Variable))
            given = [each if isinstance(each, Variable) else max(-_LARGEST, min(each, _LARGEST)) for each in given]
        slots, attrs[name] = split_sizes(given, f"{name.title()}Tensor", f"{name.title()}TensorList")
        inputs.update(slots)
    return inputs, {**attrs, "infer_flags": [-1 if i in unknown else 1 for i in range(len(axes))]}


def _bound(value: Any, default: int | None = None) -> Any:
    if value is None:
        return default
    if isinstance(value, Variable) and value.dtype in (VarType.INT32, VarType.INT64):
        if all(size in (1, -1) for size in value.shape):
            return value
    elif not isinstance(value, bool) and hasattr(value, "__index__"):
        return operator.index(value)
    raise TypeError(f"a subscript takes integers or integer tensors of one element, not {value!r}; see layers.gather")


def _range(item: slice) -> tuple[Any, Any, Any]:
    step = _bound(item.step, 1)
    if isinstance(step, Variable):
        if item.start is None or item.stop is None:
            raise ValueError("a slice whose step is a tensor needs both its bounds")
    elif step == 0:
        raise ValueError("a slice's step cannot be 0")
    elif step < 0:
        return _bound(item.start, -1), _bound(item.stop, -1), step
    return _bound(item.start, 0), _bound(item.stop, _LARGEST), step


def _spelled_out(items: Sequence[Any], rank: int) -> list[Any]:
    """The subscripts with whole slices for the ellipsis."""
    spare = rank - sum(item is not None and item is not Ellipsis for item in items)
    if sum(item is Ellipsis for item in items) > 1:
        raise IndexError("a subscript can have only one ellipsis")
    if spare < 0 and rank > 0:
        raise IndexError(f"there are {rank - spare} subscripts for {rank} axes")
    return [each for item in items for each in ([slice(None)] * spare if item is Ellipsis else [item])]


def _entry(array: Variable, index: int | Variable) -> Variable:
    from ..layers import array_length, array_read, fill_constant

    if isinstance(index, Variable):
        position = index.astype("int64")
        return array_read(array, position + (position < 0).astype("int64") * array_length(array))
    return array_read(array, array_length(array) + index if index < 0 else fill_constant([1], "int64", index))


def subscript(x: Variable, key: Any) -> Variable:
    """As in NumPy, except that one element has the shape [1], and a backward slice to -1 reaches the start."""
    items = list(key) if isinstance(key, tuple) else [key]
    if x.type == VarType.LOD_TENSOR_ARRAY:
        if len(items) != 1 or items[0] is None or items[0] is Ellipsis:
            raise IndexError("a tensor array takes one index or slice")
        if not isinstance(items[0], slice):
            return _entry(x, _bound(items[0]))
    shape = x.shape if x.type == VarType.LOD_TENSOR else (-1,)
    items = _spelled_out(items, len(shape))

    ranges: dict[int, tuple[Any, Any, Any]] = {}
    dropped: list[int] = []
    added: list[int] = []
    for position, item in enumerate(items):
        axis = position - len(added)
        if item is None:
            added.append(position - len(dropped))
        elif not isinstance(item, slice):
            index = _bound(item)
            if isinstance(index, int) and shape and shape[axis] >= 0 and not -shape[axis] <= index < shape[axis]:
                raise IndexError(f"index {index} is outside axis {axis} of {x.name}, whose size is {shape[axis]}")
            ranges[axis] = index, _LARGEST if isinstance(index, int) and index == -1 else index + 1, 1
            dropped.append(axis)
        elif any(part is not None for part in (item.start, item.stop, item.step)):
            ranges[axis] = _range(item)

    if ranges:
        starts, ends, steps = zip(*ranges.values())
        strided = any(isinstance(step, Variable) or step != 1 for step in steps)
        inputs, attrs = range_arguments(
            list(ranges), starts=starts, ends=ends, **({"strides": steps} if strided else {})
        )
        x = _apply(
            "strided_slice" if strided else "slice", x, {"Input": x, **inputs}, {**attrs, "decrease_axis": dropped}
        )
    if shape and len(dropped) == len(shape):
        added = added[1:]
    return _apply("unsqueeze2", x, {"X": x}, {"axes": added}, "XShape") if added else x
