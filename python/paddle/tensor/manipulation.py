"""Changing a tensor's shape, and joining, cutting and repeating tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..fluid.framework import Variable, VarType, as_list, convert_dtype, mode
from ..fluid.framework.slicing import range_arguments
from ..framework.dtypes import as_dtype
from .dispatch import PADDLE2, Value, call, call_many, is_eager
from .operands import axes_of, axis_of, converted, from_array, known, number, size_arguments, sizes_of

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_tensors",
    "broadcast_to",
    "chunk",
    "concat",
    "crop",
    "diagonal",
    "expand",
    "expand_as",
    "flatten",
    "flip",
    "moveaxis",
    "reshape",
    "reverse",
    "roll",
    "rot90",
    "slice",
    "split",
    "squeeze",
    "stack",
    "strided_slice",
    "t",
    "tile",
    "transpose",
    "unbind",
    "unflatten",
    "unsqueeze",
    "unstack",
    "view",
    "view_as",
    "vsplit",
]


def reshape(x: Value, shape: Any, name: str | None = None) -> Value:
    """The same elements in another shape, where -1 takes what is left and 0 copies a size."""
    inputs, sizes = size_arguments(shape, "Shape", "ShapeTensor")
    return call("reshape2", {"X": x, **inputs}, {"shape": sizes})


def view(x: Value, shape_or_dtype: Any, name: str | None = None) -> Value:
    """`reshape`; or for a type, the same bytes read as that."""
    if isinstance(shape_or_dtype, (list, tuple)):
        return reshape(x, shape_or_dtype)
    return from_array(x.numpy().view(convert_dtype(as_dtype(shape_or_dtype))), shape_or_dtype, True)


def view_as(x: Value, other: Value, name: str | None = None) -> Value:
    """The same elements in the shape of `other`."""
    return reshape(x, sizes_of(other))


def flatten(x: Value, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Value:
    """Merges the axes from `start_axis` to `stop_axis`."""
    return call("flatten_contiguous_range", {"X": x}, {"start_axis": start_axis, "stop_axis": stop_axis})


def unflatten(x: Value, axis: int, shape: Any, name: str | None = None) -> Value:
    """Gives one axis that shape."""
    axis, sizes = axis_of(x, axis), sizes_of(x)
    return reshape(x, [*sizes[:axis], *known(shape), *sizes[axis + 1 :]])


def squeeze(x: Value, axis: Any = None, name: str | None = None) -> Value:
    """Removes those of the axes, or of all, that have the size 1."""
    return call("squeeze2", {"X": x}, {"axes": [] if axis is None else axes_of(x, axis), **PADDLE2})


def unsqueeze(x: Value, axis: Any, name: str | None = None) -> Value:
    """Inserts axes of size 1, one after another."""
    inputs, axes = size_arguments(axis, "AxesTensor", "AxesTensorList")
    return call("unsqueeze2", {"X": x, **inputs}, {"axes": None if inputs else axes})


def _with_rank(inputs: Sequence[Any], new_axes: Sequence[list[int]]) -> Any:
    from .creation import to_tensor

    tensors = [each if isinstance(each, Variable) else to_tensor(each) for each in inputs]
    results = [unsqueeze(x, new_axes[len(x.shape)]) if len(x.shape) < len(new_axes) else x for x in tensors]
    return results[0] if len(results) == 1 else results


def atleast_1d(*inputs: Any, name: str | None = None) -> Any:
    """Each input with at least one axis."""
    return _with_rank(inputs, [[0]])


def atleast_2d(*inputs: Any, name: str | None = None) -> Any:
    """Each input with at least two axes."""
    return _with_rank(inputs, [[0, 1], [0]])


def atleast_3d(*inputs: Any, name: str | None = None) -> Any:
    """Each input with at least three axes."""
    return _with_rank(inputs, [[0, 1, 2], [0, 2], [2]])


def transpose(x: Value, perm: Sequence[int], name: str | None = None) -> Value:
    """Puts the axes in that order."""
    return call("transpose2", {"X": x}, {"axis": known(perm)})


def t(input: Value, name: str | None = None) -> Value:
    """The transpose of a matrix; a vector as it is."""
    if len(input.shape) > 2:
        raise ValueError(f"t takes at most two axes, not the shape {list(input.shape)}; use transpose")
    return transpose(input, range(len(input.shape))[::-1])


def moveaxis(x: Value, source: Any, destination: Any, name: str | None = None) -> Value:
    """Moves some axes, and keeps the order of the others."""
    sources, destinations = axes_of(x, source), axes_of(x, destination)
    if len(sources) != len(destinations):
        raise ValueError(f"there are {len(sources)} axes to move but {len(destinations)} destinations")
    order = [axis for axis in range(len(x.shape)) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources)):
        order.insert(place, axis)
    return transpose(x, order)


def flip(x: Value, axis: Any, name: str | None = None) -> Value:
    """Reverses the elements along those axes."""
    return call("flip", {"X": x}, {"axis": axes_of(x, axis) if as_list(known(axis)) else []})


reverse = flip


def rot90(x: Value, k: int = 1, axes: Sequence[int] = [0, 1], name: str | None = None) -> Value:
    """Turns the plane of two axes k times, from the first towards the second."""
    first, second = axes_of(x, axes)
    if k % 2 == 0:
        return flip(x, [first, second] if k % 4 else [])
    return moveaxis(flip(x, second if k % 4 == 1 else first), [first, second], [second, first])


def roll(x: Value, shifts: Any, axis: Any = None, name: str | None = None) -> Value:
    """Shifts the elements along some axes, or as one vector; those that leave come back in."""
    shifts, axes = known(shifts), as_list(known(axis))
    if isinstance(shifts, Variable):
        return call("roll", {"X": x, "ShiftsTensor": converted(shifts, "int64")}, {"axis": axes})
    return call("roll", {"X": x}, {"shifts": as_list(shifts), "axis": axes})


def diagonal(x: Value, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Value:
    """The diagonals that two axes span, as the last axis."""
    return call("diagonal", {"Input": x}, {"offset": offset, "axis1": axis1, "axis2": axis2})


def _is_array(x: Any) -> bool:
    return isinstance(x, Variable) and x.type == VarType.LOD_TENSOR_ARRAY


def _join_array(x: Value, axis: int, use_stack: bool) -> Value:
    return call_many(
        "tensor_array_to_tensor", {"X": x}, {"axis": axis, "use_stack": use_stack}, Out=None, OutIndex=None
    )[0]


def concat(x: Sequence[Value], axis: Any = 0, name: str | None = None) -> Value:
    """Joins tensors along an axis."""
    if _is_array(x):
        return _join_array(x, axis, False)
    parts = list(x)
    # Code grows a result from an empty tensor of any shape.
    parts = [part for part in parts if 0 not in part.shape] or parts
    if isinstance(axis, Variable) and not is_eager(axis):
        return call("concat", {"X": parts, "AxisTensor": axis})
    return call("concat", {"X": parts}, {"axis": number(axis, "axis")})


def stack(x: Sequence[Value], axis: int = 0, name: str | None = None) -> Value:
    """Joins tensors of one shape along a new axis."""
    return _join_array(x, axis, True) if _is_array(x) else call("stack", {"X": list(x)}, {"axis": axis}, "Y")


def split(x: Value, num_or_sections: Any, axis: Any = 0, name: str | None = None) -> list[Value]:
    """That many equal parts, or parts of those sizes, of which one may be -1."""
    inputs: dict[str, Any] = {}
    if isinstance(num_or_sections, (list, tuple)):
        count = len(num_or_sections)
        inputs, sections = size_arguments(num_or_sections, None, "SectionsTensorList")
        attrs = {"sections": sections}
    else:
        count = int(num_or_sections)
        attrs = {"num": count}
    if count <= 0:
        raise ValueError(f"a tensor cannot be split into {count} parts")
    if isinstance(axis, Variable) and not is_eager(axis):
        inputs["AxisTensor"] = axis
    else:
        attrs["axis"] = axis_of(x, axis)
    return call_many("split", {"X": x, **inputs}, attrs, Out=count)[0]


def chunk(x: Value, chunks: int, axis: Any = 0, name: str | None = None) -> list[Value]:
    """That many equal parts."""
    return split(x, chunks, axis)


def vsplit(x: Value, num_or_sections: Any, name: str | None = None) -> list[Value]:
    """`split` along the first axis."""
    return split(x, num_or_sections, 0)


def unstack(x: Value, axis: int = 0, num: int | None = None) -> list[Value]:
    """One tensor for each position on the axis, without that axis."""
    axis = axis_of(x, axis)
    num = x.shape[axis] if num is None else num
    if num < 0:
        raise ValueError(f"axis {axis} of {x.name} has no known size, so it cannot be taken apart")
    return call_many("unstack", {"X": x}, {"axis": axis, "num": num}, Y=num)[0] if num else []


def unbind(input: Value, axis: int = 0) -> list[Value]:
    """One tensor for each position on the axis, without that axis."""
    return unstack(input, axis)


def slice_op(x: Value, axes: Sequence[int], dropped: Sequence[int] = (), **bounds: Any) -> Value:
    """A slice, strided if there are strides, without the axes in `dropped`."""
    bounds = {name: known(given) for name, given in bounds.items()}
    with mode.switched(False):
        inputs, attrs = range_arguments(axes, **bounds)
    op_type = "strided_slice" if "strides" in bounds else "slice"
    return call(op_type, {"Input": x, **inputs}, {**attrs, "decrease_axis": list(dropped), **PADDLE2})


def slice(input: Value, axes: Sequence[int], starts: Any, ends: Any) -> Value:
    """A range of positions along each of some axes."""
    return slice_op(input, known(axes), starts=starts, ends=ends)


def strided_slice(
    x: Value, axes: Sequence[int], starts: Any, ends: Any, strides: Any, name: str | None = None
) -> Value:
    """Every nth position of a range along each of some axes."""
    return slice_op(x, known(axes), starts=starts, ends=ends, strides=strides)


def crop(x: Value, shape: Any = None, offsets: Any = None, name: str | None = None) -> Value:
    """A box of that shape at those offsets. A size of -1 reaches the end."""
    rank = len(x.shape)
    sized, sizes = size_arguments([-1] * rank if shape is None else shape, "Shape", "ShapeTensor")
    placed, corner = size_arguments([0] * rank if offsets is None else offsets, "Offsets", "OffsetsTensor")
    if "ShapeTensor" in sized:  # For this op, 0 stands for a tensor.
        sizes = [0 if isinstance(given, Variable) else size for given, size in zip(shape, sizes)]
    return call("crop_tensor", {"X": x, **sized, **placed}, {"shape": sizes, "offsets": corner})


def expand(x: Value, shape: Any, name: str | None = None) -> Value:
    """Repeats x to that shape, in which -1 keeps a size."""
    inputs, sizes = size_arguments(shape, "Shape", "expand_shapes_tensor")
    if "expand_shapes_tensor" in inputs:  # For this op, -2 stands for a tensor.
        sizes = [-2 if isinstance(given, Variable) else size for given, size in zip(known(shape), sizes)]
    return call("expand_v2", {"X": x, **inputs}, {"shape": sizes})


def broadcast_to(x: Value, shape: Any, name: str | None = None) -> Value:
    """Repeats x to that shape, in which -1 keeps a size."""
    return expand(x, shape)


def expand_as(x: Value, y: Value, name: str | None = None) -> Value:
    """Repeats x to the shape of y."""
    return call("expand_as_v2", {"X": x, "Y": y}, {"target_shape": None if is_eager(y) else list(y.shape)})


def broadcast_tensors(input: Sequence[Value], name: str | None = None) -> list[Value]:
    """The tensors, each repeated to the shape that they make together."""
    if len(input) == 1:  # Paddle's op wants two.
        return [call("assign", {"X": input[0]})]
    return call_many("broadcast_tensors", {"X": list(input)}, None, Out=len(input))[0]


def tile(x: Value, repeat_times: Any, name: str | None = None) -> Value:
    """Repeats x that many times along each of the last axes."""
    inputs, times = size_arguments(repeat_times, "RepeatTimes", "repeat_times_tensor")
    return call("tile", {"X": x, **inputs}, {"repeat_times": times})
