"""Reading and writing at positions that tensors give."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..fluid.framework import Variable
from .creation import arange, to_tensor, zeros, zeros_like
from .dispatch import PADDLE2, Value, call, composed, is_eager
from .elementwise import less_than
from .manipulation import broadcast_tensors, expand, expand_as, flatten, moveaxis, reshape, unbind, unsqueeze
from .operands import axis_of, converted, like, promoted, size_of, sizes_of

__all__ = [
    "as_strided",
    "combinations",
    "diagonal_scatter",
    "gather",
    "gather_nd",
    "index_add",
    "index_fill",
    "index_put",
    "index_sample",
    "index_select",
    "masked_fill",
    "masked_select",
    "multiplex",
    "nonzero",
    "put_along_axis",
    "repeat_interleave",
    "scatter",
    "scatter_nd",
    "scatter_nd_add",
    "select_scatter",
    "shard_index",
    "take",
    "take_along_axis",
    "unfold",
    "where",
]


def where(condition: Value, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """x where the condition holds and y elsewhere; without them, the condition's `nonzero` as a tuple."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    if x is None or y is None:
        raise ValueError("where takes both x and y, or neither")
    if not isinstance(x, Variable) and not isinstance(y, Variable):
        x = like(x, condition, np.result_type(x, y))
    x, y = promoted(x, y)
    # Paddle's op does not broadcast, and a graph may be saved for it.
    if not is_eager(condition) and len({tuple(each.shape) for each in (condition, x, y)}) > 1:
        shape = zeros_like(x) + zeros_like(y) + zeros_like(condition, x.dtype)
        condition, x, y = (expand_as(each, shape) for each in (condition, x, y))
    return call("where", {"Condition": converted(condition, "bool"), "X": x, "Y": y})


def masked_fill(x: Value, mask: Value, value: Any, name: str | None = None) -> Value:
    """x with `value` where the mask holds."""
    return where(mask, like(value, x), x)


def nonzero(x: Value, as_tuple: bool = False) -> Any:
    """The coordinates of the elements that are not 0, one set a row; or as a column for each axis."""
    coordinates = call("where_index", {"Condition": x})
    return tuple(unsqueeze(each, 1) for each in unbind(coordinates, 1)) if as_tuple else coordinates


def masked_select(x: Value, mask: Value, name: str | None = None) -> Value:
    """The elements where the mask holds, as a vector."""
    if list(x.shape) != list(mask.shape):
        x, mask = broadcast_tensors([x, mask])
    return call("masked_select", {"X": x, "Mask": mask}, slot="Y")


def from_front(index: Value, size: Any) -> Value:
    """Indices of which the negative ones count from the end, as ones that all count from the front."""
    return converted(less_than(index, 0), index.dtype) * like(size, index) + index


def gather(x: Value, index: Value, axis: Any = None, name: str | None = None) -> Value:
    """The slices at those positions on an axis. An index without axes drops the axis."""
    return call("gather", {"X": x, "Index": index}, {"axis": axis_of(x, 0 if axis is None else axis)})


def index_select(x: Value, index: Value, axis: int = 0, name: str | None = None) -> Value:
    """The slices at those positions on an axis."""
    return gather(x, from_front(reshape(index, [-1]), size_of(x, axis_of(x, axis))), axis)


def gather_nd(x: Value, index: Value, name: str | None = None) -> Value:
    """The elements or slices at the coordinates that the last axis of `index` holds."""
    return call("gather_nd", {"X": x, "Index": index}, PADDLE2)


def index_sample(x: Value, index: Value) -> Value:
    """From each row of x, the columns that the row of `index` lists."""
    return call("index_sample", {"X": x, "Index": index})


def take(x: Value, index: Value, mode: str = "raise", name: str | None = None) -> Value:
    """The elements at those positions of the flattened x. Positions outside "raise", "wrap" or "clip"."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    flat, positions = flatten(x), flatten(index)
    size = like(size_of(flat, 0), positions)
    if mode != "raise":
        positions = positions % size if mode == "wrap" else positions.clip(0).minimum(size - 1)
    return reshape(index_select(flat, positions), sizes_of(index))


def _along(arr: Value, indices: Value, axis: int, broadcast: bool) -> tuple[Value, int]:
    if len(arr.shape) != len(indices.shape):
        raise ValueError(f"the indices have {len(indices.shape)} axes but the tensor has {len(arr.shape)}")
    axis = axis_of(arr, axis)
    repeats = [i for i, size in enumerate(indices.shape) if broadcast and size == 1 and i != axis and arr.shape[i] != 1]
    if repeats:
        indices = expand(indices, [size_of(arr, i) if i in repeats else -1 for i in range(len(arr.shape))])
    return indices, axis


def take_along_axis(arr: Value, indices: Value, axis: int, broadcast: bool = True) -> Value:
    """For each element of `indices`, the element of `arr` at that position on the axis."""
    indices, axis = _along(arr, indices, axis, broadcast)
    if repeats := [
        i for i, size in enumerate(arr.shape) if broadcast and size == 1 and i != axis and indices.shape[i] != 1
    ]:
        arr = expand(arr, [size_of(indices, i) if i in repeats else -1 for i in range(len(arr.shape))])
    return call("take_along_axis", {"Input": arr, "Index": indices}, {"Axis": axis}, "Result")


def put_along_axis(
    arr: Value,
    indices: Value,
    values: Any,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Value:
    """`arr` with values where `take_along_axis` would read, by "assign", "add", "mul", "mean", "amax" or "amin"."""
    indices, axis = _along(arr, indices, axis, broadcast)
    values = like(values, arr)
    if not broadcast and len(values.shape) == len(indices.shape) and set(values.shape) != {1}:
        values = values[tuple(slice(size) for size in sizes_of(indices))]
    inputs = {"Input": arr, "Index": indices, "Value": expand_as(values, indices)}
    return call("put_along_axis", inputs, {"Axis": axis, "Reduce": reduce, "Include_self": include_self}, "Result")


def scatter(x: Value, index: Value, updates: Value, overwrite: bool = True, name: str | None = None) -> Value:
    """x with some rows replaced by the last of their updates, or else by the sum of them."""
    if not index.shape:
        index, updates = reshape(index, [1]), reshape(updates, [1, *sizes_of(x)[1:]])
    return call("scatter", {"X": x, "Ids": index, "Updates": updates}, {"overwrite": overwrite})


def scatter_nd_add(x: Value, index: Value, updates: Value, name: str | None = None) -> Value:
    """x with the updates added where `gather_nd` would read."""
    return call("scatter_nd_add", {"X": x, "Index": index, "Updates": updates}, PADDLE2)


@composed
def scatter_nd(index: Value, updates: Value, shape: Any, name: str | None = None) -> Value:
    """Zeros with the updates added where `gather_nd` would read."""
    return scatter_nd_add(zeros(shape, updates.dtype), index, updates)


def index_put(
    x: Value, indices: Sequence[Value], value: Value, accumulate: bool = False, name: str | None = None
) -> Value:
    """x with `value` put, or added, at `x[indices]`."""
    inputs = {"x": x, "indices": list(indices), "value": like(value, x)}
    return call("index_put", inputs, {"accumulate": accumulate}, "out")


def index_add(x: Value, index: Value, axis: int, value: Value, name: str | None = None) -> Value:
    """x with `value` added to the slices at those positions on an axis."""
    return moveaxis(index_put(moveaxis(x, axis, 0), [index], moveaxis(value, axis, 0), True), 0, axis)


def index_fill(x: Value, index: Value, axis: int, value: Any, name: str | None = None) -> Value:
    """x with one value in the slices at those positions on an axis."""
    return moveaxis(index_put(moveaxis(x, axis, 0), [index], value), 0, axis)


def select_scatter(x: Value, values: Value, axis: int, index: int, name: str | None = None) -> Value:
    """x with `values` as the slice at one position on an axis."""
    from .indexing import assigned

    return assigned(x, (*[slice(None)] * axis_of(x, axis), index), values)


@composed
def diagonal_scatter(
    x: Value, y: Value, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Value:
    """x with y as the diagonals that two axes span."""
    front = moveaxis(x, [axis1, axis2], [0, 1])
    places = arange(size_of(front.diagonal(offset), -1))
    y = like(y, x)
    filled = index_put(front, [places + max(-offset, 0), places + max(offset, 0)], moveaxis(y, -1, 0) if y.shape else y)
    return moveaxis(filled, [0, 1], [axis1, axis2])


@composed
def repeat_interleave(x: Value, repeats: Any, axis: int | None = None, name: str | None = None) -> Value:
    """Repeats each slice in its place: all as often, or each as often as a vector says."""
    x, axis = (flatten(x), 0) if axis is None else (x, axis_of(x, axis))
    if isinstance(repeats, Variable) and repeats.shape:
        return call("repeat_interleave", {"X": x, "RepeatsTensor": repeats}, {"dim": axis})
    sizes = [-1] * (len(x.shape) + 1)
    sizes[axis + 1] = repeats
    return flatten(expand(unsqueeze(x, axis + 1), sizes), axis, axis + 1)


@composed
def unfold(x: Value, axis: int, size: int, step: int, name: str | None = None) -> Value:
    """Windows of that size, `step` apart, along an axis. Their elements make a new last axis."""
    axis, sizes = axis_of(x, axis), sizes_of(x)
    if step <= 0 or 0 <= x.shape[axis] < size:
        raise ValueError(f"windows of {size} in steps of {step} do not fit into the size {x.shape[axis]}")
    places = unsqueeze(arange(0, sizes[axis] - size + 1, step), 1) + arange(size)
    windows = reshape(gather(x, flatten(places), axis), [*sizes[:axis], *sizes_of(places), *sizes[axis + 1 :]])
    return moveaxis(windows, axis + 1, -1)


@composed
def as_strided(
    x: Value, shape: Sequence[int], stride: Sequence[int], offset: int = 0, name: str | None = None
) -> Value:
    """A copy of the elements that those strides visit. `offset` counts bytes."""
    flat = flatten(x)
    places = np.tensordot(np.array(stride, "int64"), np.indices(shape), 1) + offset // flat.element_size()
    return reshape(gather(flat, to_tensor(np.ravel(places))), shape)


@composed
def combinations(x: Value, r: int = 2, with_replacement: bool = False, name: str | None = None) -> Value:
    """A row for each choice of r elements of a vector."""
    if len(x.shape) != 1 or x.shape[0] < 0:
        raise ValueError(f"combinations takes a vector of known length, not the shape {list(x.shape)}")
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    places = np.array(list(choose(range(x.shape[0]), r)), "int64")
    return reshape(gather(x, to_tensor(places.ravel())), [len(places), r] if r else [0])


def multiplex(inputs: Sequence[Value], index: Value, name: str | None = None) -> Value:
    """Row i comes from the tensor that index[i] names."""
    return call("multiplex", {"X": list(inputs), "Ids": index})


def shard_index(input: Value, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Value:
    """Each id's position in one shard of the ids, or `ignore_value`."""
    attrs = {"index_num": index_num, "nshards": nshards, "shard_id": shard_id, "ignore_value": ignore_value}
    return call("shard_index", {"X": input}, attrs)
