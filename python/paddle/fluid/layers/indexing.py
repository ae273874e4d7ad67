"""Taking and placing elements by position."""

from __future__ import annotations

from collections.abc import Sequence

from ..framework import Variable
from ..framework.slicing import range_arguments
from ..layer_helper import call, constant
from .utils import Sizes, as_int32

__all__ = ["gather", "one_hot", "slice", "strided_slice"]


def slice(input: Variable, axes: Sequence[int], starts: Sizes, ends: Sizes) -> Variable:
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
