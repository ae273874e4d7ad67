"""Taking and placing elements by position."""

from __future__ import annotations

from collections.abc import Sequence

from ..framework import Variable
from ..framework.slicing import range_arguments
from ..layer_helper import call, constant
from .tensor import zeros
from .utils import Sizes, as_int32, split_number, split_sizes

__all__ = [
    "crop",
    "crop_tensor",
    "gather",
    "gather_nd",
    "index_sample",
    "index_select",
    "multiplex",
    "one_hot",
    "scatter",
    "scatter_nd",
    "scatter_nd_add",
    "shard_index",
    "slice",
    "strided_slice",
]


def slice(input: Variable, axes: Sequence[int], starts: Sizes, ends: Sizes) -> Variable:
    """The part from `starts` to `ends` along `axes`. Negative bounds count from the end."""
    inputs, attrs = range_arguments(axes, starts=starts, ends=ends)
    return call("slice", {"Input": input, **inputs}, attrs)


def strided_slice(input: Variable, axes: Sequence[int], starts: Sizes, ends: Sizes, strides: Sizes) -> Variable:
    """With a negative stride, an end of -1 lies before the first element."""
    inputs, attrs = range_arguments(axes, starts=starts, ends=ends, strides=strides)
    return call("strided_slice", {"Input": input, **inputs}, attrs)


def gather(input: Variable, index: Variable, overwrite: bool = True) -> Variable:
    """The rows that `index` names. The gradients of a repeated row add up, whatever `overwrite` says."""
    return call("gather", {"X": input, "Index": index}, {"overwrite": overwrite})


def encode_one_hot(op_type: str, input: Variable, depth: int | Variable, allow_out_of_range: bool) -> Variable:
    attrs = {"allow_out_of_range": allow_out_of_range}
    if isinstance(depth, Variable):
        return constant(call(op_type, {"X": input, "depth_tensor": as_int32(depth)}, attrs))
    return constant(call(op_type, {"X": input}, {**attrs, "depth": depth}))


def one_hot(input: Variable, depth: int | Variable, allow_out_of_range: bool = False) -> Variable:
    """The last axis of `input` is 1, and becomes `depth`."""
    return encode_one_hot("one_hot", input, depth, allow_out_of_range)


def gather_nd(input: Variable, index: Variable, name: str | None = None) -> Variable:
    """The last axis of `index` holds coordinates on the first axes of `input`."""
    return call("gather_nd", {"X": input, "Index": index}, name=name)


def index_select(input: Variable, index: Variable, dim: int = 0) -> Variable:
    """The slices along `dim` that `index` names."""
    return call("index_select", {"X": input, "Index": index}, {"dim": dim})


def index_sample(x: Variable, index: Variable) -> Variable:
    """From each row of x, the elements that the same row of `index` names."""
    return call("index_sample", {"X": x, "Index": index})


def scatter(
    input: Variable, index: Variable, updates: Variable, name: str | None = None, overwrite: bool = True
) -> Variable:
    """Replaces each row that `index` names: with the last of its updates, or without `overwrite` with their sum."""
    return call("scatter", {"X": input, "Ids": index, "Updates": updates}, {"overwrite": overwrite}, name=name)


def scatter_nd_add(ref: Variable, index: Variable, updates: Variable, name: str | None = None) -> Variable:
    """`ref`, with `updates` added at the positions that the last axis of `index` gives."""
    return call("scatter_nd_add", {"X": ref, "Index": index, "Updates": updates}, name=name)


def scatter_nd(index: Variable, updates: Variable, shape: Sizes, name: str | None = None) -> Variable:
    """Zeros of the shape, with `updates` added at `index`."""
    return scatter_nd_add(zeros(shape, updates.dtype), index, updates, name)


def multiplex(inputs: Sequence[Variable], index: Variable) -> Variable:
    """Row i comes from inputs[index[i]]."""
    return call("multiplex", {"X": list(inputs), "Ids": as_int32(index)})


def shard_index(input: Variable, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Variable:
    """Each id's position in shard `shard_id`, or `ignore_value` if it lies in another."""
    attrs = {"index_num": index_num, "nshards": nshards, "shard_id": shard_id, "ignore_value": ignore_value}
    return call("shard_index", {"X": input}, attrs)


def crop(
    x: Variable,
    shape: Variable | Sequence[int] | None = None,
    offsets: Variable | Sequence[int] | None = None,
    name: str | None = None,
) -> Variable:
    """A variable as `shape` gives its own shape, not its values."""
    inputs, attrs = split_number(shape, "Y", "shape")
    corner, known = split_number([0] * len(x.shape) if offsets is None else offsets, "Offsets", "offsets")
    return call("crop", {"X": x, **inputs, **corner}, {**attrs, **known}, name=name)


def crop_tensor(
    x: Variable, shape: Sizes | None = None, offsets: Sizes | None = None, name: str | None = None
) -> Variable:
    """A size of -1 reaches the end of its axis."""
    shape = [-1] * len(x.shape) if shape is None else shape
    inputs, sizes = split_sizes(shape, "Shape", "ShapeTensor")
    if not isinstance(shape, Variable):
        sizes = [0 if isinstance(size, Variable) else size for size in shape]
    corner, known = split_sizes([0] * len(x.shape) if offsets is None else offsets, "Offsets", "OffsetsTensor")
    return call("crop_tensor", {"X": x, **inputs, **corner}, {"shape": sizes, "offsets": known}, name=name)
