"""Arguments in the forms that ops take: numbers as tensors, common types, axes and sizes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..fluid.framework import DTypeLike, Variable, mode
from ..fluid.initializer import value_attrs
from ..fluid.layers.utils import split_sizes
from ..framework import dtypes
from ..framework.dtypes import FLOATS, as_dtype, dtype_name
from .classes import Tensor
from .dispatch import PADDLE2, Value, call, is_eager

NUMBERS = (float, int, np.number, np.bool_)
_RANKED = (dtypes.bool, *reversed(dtypes.INTEGERS), dtypes.bfloat16, dtypes.float16, dtypes.float32, dtypes.float64)


def converted(x: Value, dtype: DTypeLike) -> Value:
    """In that type; itself if it has it."""
    dtype = as_dtype(dtype)
    return x if x.dtype == dtype else call("cast", {"X": x}, {"in_dtype": x.dtype, "out_dtype": dtype})


def as_floats(x: Value) -> Value:
    """Integers as floats; floats as they are."""
    return x if x.dtype in FLOATS else converted(x, None)


def from_array(array: Any, dtype: DTypeLike, eager: bool) -> Value:
    """A tensor with a copy of the array, in that type."""
    dtype = as_dtype(dtype)
    if dtype == dtypes.bfloat16 and getattr(array, "dtype", None) != np.uint16:
        with mode.switched(eager):
            return converted(from_array(array, "float32", eager), dtype)
    array = np.asarray(array).astype("uint16" if dtype == dtypes.bfloat16 else dtype_name(dtype), copy=False)
    if eager:
        return Tensor(array)
    with mode.switched(False):
        if array.size == 1:
            made = call("fill_constant", {}, {"shape": array.shape, **fill_attrs(array.item(), dtype)})
        else:
            made = call("assign_value", {}, value_attrs(array))
    made.stop_gradient = True
    return made


def fill_attrs(value: Any, dtype: Any) -> dict[str, Any]:
    """The attributes with which fill_constant gives exactly that number."""
    exact = float(value) if dtype in FLOATS else int(bool(value) if dtype == dtypes.bool else value)
    return {"dtype": dtype, "value": float(exact), "str_value": str(exact)}


@functools.lru_cache(maxsize=256, typed=True)
def _eager_number(number: Any, dtype: Any, sign: str) -> Value:
    return from_array(number, dtype, True)


def like(value: Any, model: Value, dtype: DTypeLike = None) -> Value:
    """A number, array or tensor as an operand beside `model`, in its type or in `dtype`. It must not be changed."""
    dtype = model.dtype if dtype is None else dtype
    if isinstance(value, Variable):
        return converted(value, dtype)
    if not is_eager(model):
        return from_array(value, dtype, False)
    if isinstance(value, NUMBERS):
        return _eager_number(value, dtype, "" if value else str(value))  # 0.0 equals -0.0.
    return from_array(value, dtype, True)


def common_type(first: Any, second: Any) -> Any:
    """The type in which two tensors meet: floats before integers before bool, and the wider of a kind."""
    if {first, second} == {dtypes.float16, dtypes.bfloat16}:
        return dtypes.float32
    return max(first, second, key=_RANKED.index)


def _beside(value: Any, x: Value) -> tuple[Value, Value]:
    """A number or array takes the tensor's type, unless that is of a lower kind."""
    if x.dtype not in FLOATS:
        kind = np.asarray(value).dtype.kind
        if kind == "f" or (kind != "b" and x.dtype == dtypes.bool):
            x = converted(x, None if kind == "f" else "int64")
    return like(value, x), x


def promoted(x: Any, y: Any) -> tuple[Value, Value]:
    """Two operands as tensors of one type. One of them may be a number or an array."""
    if not isinstance(y, Variable):
        if not isinstance(x, Variable):
            raise TypeError(f"one operand must be a tensor, but they are {type(x).__name__} and {type(y).__name__}")
        return _beside(y, x)[::-1]
    if not isinstance(x, Variable):
        return _beside(x, y)
    if x.dtype == y.dtype:
        return x, y
    dtype = common_type(x.dtype, y.dtype)
    return converted(x, dtype), converted(y, dtype)


def known(value: Any) -> Any:
    """A number or list for an attribute. Eager tensors give their elements; variables stay."""
    if isinstance(value, (list, tuple, range)):
        return [each if type(each) is int else _known_entry(each) for each in value]
    return value.numpy().tolist() if is_eager(value) else value.tolist() if isinstance(value, np.ndarray) else value


def _known_entry(value: Any) -> Any:
    return value.item() if is_eager(value) else value


def number(value: Any, what: str) -> Any:
    """A number that the op takes only as an attribute."""
    if isinstance(value, Variable) and not is_eager(value):
        raise TypeError(f"{what} must be a number while a graph is being built, not the variable {value.name}")
    return _known_entry(value)


def axis_of(x: Value, axis: Any, extra: int = 0) -> int:
    """The axis, counted from the front, in a tensor with `extra` more axes. A single number counts as a vector."""
    axis, rank = operator.index(number(axis, "axis")), max(len(x.shape) + extra, 1)
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} does not exist in a tensor of rank {len(x.shape) + extra}")
    return axis % rank


def axes_of(x: Value, axis: Any) -> list[int]:
    """One axis or several as a list. None, or an empty list, stands for all."""
    axis = known(axis)
    listed = [] if axis is None else axis if isinstance(axis, list) else [axis]
    axes = [axis_of(x, each) for each in listed]
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is listed twice in {listed}")
    return axes if axes and len(x.shape) > 0 else list(range(len(x.shape)))


def size_arguments(sizes: Any, whole: str | None, each: str | None) -> tuple[dict[str, Any], Any]:
    """The inputs and the attribute for sizes that are a list, a tensor, or a list with tensors in it."""
    sizes = known(sizes)
    if isinstance(sizes, Variable):
        return {str(whole or each): converted(sizes, "int32")}, None
    if not isinstance(sizes, list):
        sizes = [sizes]
    if all(type(size) is int for size in sizes):
        return {}, sizes
    with mode.switched(False):
        return split_sizes(sizes, whole, each)


def size_of(x: Value, axis: int) -> Any:
    """The size of an axis: a number, or an int32 variable without axes if the graph does not know it."""
    if (size := x.shape[axis]) >= 0:
        return size
    axis %= len(x.shape)
    attrs = {"axes": [0], "starts": [axis], "ends": [axis + 1], "decrease_axis": [0], "infer_flags": [1], **PADDLE2}
    return call("slice", {"Input": call("shape", {"Input": x})}, attrs)


def sizes_of(x: Value, axes: Sequence[int] | None = None) -> list[Any]:
    """`size_of` those axes, or of all."""
    return [size_of(x, axis) for axis in (range(len(x.shape)) if axes is None else axes)]


def product_of(sizes: Sequence[Any]) -> Any:
    """The product of sizes as `sizes_of` gives them."""
    return functools.reduce(operator.mul, sizes, 1)
