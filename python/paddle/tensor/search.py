"""Sorting, and finding elements by their values."""

from __future__ import annotations

from typing import Any

from ..fluid.framework import DTypeLike, Variable
from ..framework.dtypes import as_dtype
from .creation import arange
from .dispatch import PADDLE2, Value, call, call_many, composed, is_eager
from .gathering import take_along_axis
from .manipulation import moveaxis, reshape, slice_op, squeeze
from .operands import axis_of, converted, number, promoted, size_of

__all__ = [
    "argmax",
    "argmin",
    "argsort",
    "bucketize",
    "kthvalue",
    "mode",
    "searchsorted",
    "sort",
    "topk",
    "unique",
    "unique_consecutive",
]


def _position(op_type: str, x: Value, axis: Any, keepdim: bool, dtype: DTypeLike) -> Value:
    whole = axis is None or not x.shape
    attrs = {"axis": 0 if whole else axis_of(x, axis), "flatten": whole, "keepdims": keepdim, "dtype": as_dtype(dtype)}
    return call(op_type, {"X": x}, {**attrs, **PADDLE2})


def argmax(
    x: Value, axis: Any = None, keepdim: bool = False, dtype: DTypeLike = "int64", name: str | None = None
) -> Value:
    """The position of the first greatest element on an axis, or among all."""
    return _position("arg_max", x, axis, keepdim, dtype)


def argmin(
    x: Value, axis: Any = None, keepdim: bool = False, dtype: DTypeLike = "int64", name: str | None = None
) -> Value:
    """The position of the first least element on an axis, or among all."""
    return _position("arg_min", x, axis, keepdim, dtype)


def _sorted(x: Value, axis: int, descending: bool) -> list[Value]:
    if not x.shape:
        return [reshape(each, []) for each in _sorted(reshape(x, [1]), axis, descending)]
    return call_many("argsort", {"X": x}, {"axis": axis, "descending": descending}, Out=None, Indices=None)


def sort(x: Value, axis: int = -1, descending: bool = False, name: str | None = None) -> Value:
    """The elements in order along an axis."""
    return _sorted(x, axis, descending)[0]


def argsort(x: Value, axis: int = -1, descending: bool = False, name: str | None = None) -> Value:
    """The positions that put the elements in order along an axis. Equal ones keep their order."""
    return _sorted(x, axis, descending)[1]


def topk(
    x: Value, k: Any, axis: int | None = None, largest: bool = True, sorted: bool = True, name: str | None = None
) -> tuple[Value, Value]:
    """The k greatest or least elements along an axis, in order, and their positions."""
    if not x.shape:
        values, positions = topk(reshape(x, [1]), k, axis, largest)
        return reshape(values, []), reshape(positions, [])
    attrs: dict[str, Any] = {"axis": -1 if axis is None else axis, "largest": largest, "sorted": sorted}
    in_graph = isinstance(k, Variable) and not is_eager(k)
    inputs = {"X": x, "K": converted(k, "int32") if in_graph else None}
    attrs["k"] = None if in_graph else number(k, "k")
    values, positions = call_many("top_k_v2", inputs, attrs, Out=None, Indices=None)
    return values, positions


def kthvalue(
    x: Value, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> tuple[Value, Value]:
    """The kth least element along an axis, counting from 1, and its position."""
    if k < 1:
        raise ValueError(f"k counts from 1, so it cannot be {k}")
    axis = axis_of(x, -1 if axis is None else axis)
    found = topk(x, k, axis, largest=False)
    if not x.shape:
        return found
    value, position = (slice_op(each, [axis], [] if keepdim else [axis], starts=[k - 1], ends=[k]) for each in found)
    return value, position


@composed
def mode(x: Value, axis: int = -1, keepdim: bool = False, name: str | None = None) -> tuple[Value, Value]:
    """The least of the most frequent elements along an axis, and its last position."""
    if not x.shape:
        return topk(x, 1)
    ordered, positions = _sorted(moveaxis(x, axis, -1), -1, False)
    seen_before = arange(size_of(ordered, -1)) - searchsorted(ordered, ordered)
    best = argmax(seen_before, -1, keepdim=True)
    found = (moveaxis(take_along_axis(each, best, -1), -1, axis) for each in (ordered, positions))
    value, position = (each if keepdim else squeeze(each, axis) for each in found)
    return value, position


def searchsorted(
    sorted_sequence: Value, values: Value, out_int32: bool = False, right: bool = False, name: str | None = None
) -> Value:
    """Where each value would go in the sorted last axis: before equal elements, or with `right`, after them."""
    inputs = dict(zip(("SortedSequence", "Values"), promoted(sorted_sequence, values)))
    return call("searchsorted", inputs, {"out_int32": out_int32, "right": right})


def bucketize(
    x: Value, sorted_sequence: Value, out_int32: bool = False, right: bool = False, name: str | None = None
) -> Value:
    """`searchsorted` in one vector of bounds."""
    if len(sorted_sequence.shape) != 1:
        raise ValueError(f"the bounds must be a vector, not of the shape {list(sorted_sequence.shape)}")
    return searchsorted(sorted_sequence, x, out_int32, right)


def _distinct(op_type: str, x: Value, axis: int | None, attrs: dict[str, Any], wanted: dict[str, bool]) -> Any:
    attrs["axis"] = [] if axis is None else [axis_of(x, axis)]
    out, *others = call_many(op_type, {"X": x}, attrs, Out=None, **dict.fromkeys(wanted))
    results = [result for result, asked in zip(others, wanted.values()) if asked]
    return (out, *results) if results else out


def unique(
    x: Value,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Any:
    """The distinct elements or slices in order; and if asked, their first positions, each one's place, and counts."""
    attrs = {"return_index": return_index, "return_inverse": return_inverse, "return_counts": return_counts}
    wanted = dict(zip(("Indices", "Index", "Counts"), attrs.values()))
    return _distinct("unique", x, axis, {**attrs, "dtype": as_dtype(dtype), "is_sorted": True}, wanted)


def unique_consecutive(
    x: Value,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Any:
    """The first of each run of equal elements or slices; and if asked, each one's run, and the runs' lengths."""
    attrs = {"return_inverse": return_inverse, "return_counts": return_counts}
    wanted = dict(zip(("Index", "Counts"), attrs.values()))
    return _distinct("unique_consecutive", x, axis, {**attrs, "dtype": as_dtype(dtype)}, wanted)
