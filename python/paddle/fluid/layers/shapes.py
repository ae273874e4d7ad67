"""Changing a tensor's shape, and cutting and tiling it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..framework import Variable, VarType, as_list, mode
from ..layer_helper import Attrs, LayerHelper, Slots, call, constant
from .utils import Sizes, as_int32, split_sizes

__all__ = [
    "expand",
    "expand_as",
    "flatten",
    "is_empty",
    "rank",
    "reshape",
    "reverse",
    "shape",
    "size",
    "split",
    "squeeze",
    "stack",
    "tensor_array_to_tensor",
    "transpose",
    "unsqueeze",
    "unstack",
]


def _with_xshape(helper: LayerHelper, op_type: str, inputs: Slots, attrs: Attrs) -> Variable:
    return helper.call_many(op_type, inputs, attrs, ["Out", "XShape"])[0]


def reshape(
    x: Variable,
    shape: Sizes,
    actual_shape: Variable | None = None,
    act: str | None = None,
    inplace: bool = False,
    name: str | None = None,
) -> Variable:
    """In `shape`, 0 copies a size and -1 takes what is left. The result is a view.

    With `inplace`, an `x` that is an op's result outside any loop or branch stands for that view from then on.
    """
    helper = LayerHelper("reshape2", name=name, act=act)
    inputs, sizes = split_sizes(shape, "Shape", "ShapeTensor")
    if not inputs and actual_shape is not None:
        inputs = {"Shape": actual_shape}
    out = _with_xshape(helper, "reshape2", {"X": x, **inputs}, {"shape": sizes})
    if inplace and x.op is not None and not x.persistable and out.block.idx == 0 and not mode.is_tracing():
        # Each variable keeps one declared shape, which gradients rely on, so the Python objects change places.
        x.__dict__, out.__dict__ = out.__dict__, x.__dict__
        x.block.vars.update({x.name: x, out.name: out})
        out = x
    return helper.append_activation(out)


def transpose(x: Variable, perm: Sequence[int], name: str | None = None) -> Variable:
    """Permutes the axes: axis i of the result is `perm[i]` of x."""
    return _with_xshape(LayerHelper("transpose", name=name), "transpose2", {"X": x}, {"axis": list(perm)})


def squeeze(input: Variable, axes: Sequence[int], name: str | None = None) -> Variable:
    """With no axes listed, all of size 1 go."""
    return _with_xshape(LayerHelper("squeeze", name=name), "squeeze2", {"X": input}, {"axes": as_list(axes)})


def unsqueeze(input: Variable, axes: int | Sizes, name: str | None = None) -> Variable:
    """Inserts axes of size 1."""
    helper = LayerHelper("unsqueeze2", name=name)
    inputs, known = split_sizes(axes if isinstance(axes, Variable) else as_list(axes), "AxesTensor", "AxesTensorList")
    return _with_xshape(helper, "unsqueeze2", {"X": input, **inputs}, {"axes": None if inputs else known})


def flatten(x: Variable, axis: int = 1, name: str | None = None) -> Variable:
    """A matrix whose rows are the axes before `axis`."""
    return _with_xshape(LayerHelper("flatten", name=name), "flatten2", {"X": x}, {"axis": axis})


def reverse(x: Variable, axis: int | Sequence[int]) -> Variable:
    """Reverses a tensor along those axes, or with the axis 0, the order of a tensor array."""
    if x.type == VarType.LOD_TENSOR_ARRAY:
        from .loops import reverse_array

        return reverse_array(x, as_list(axis))
    return call("reverse", {"X": x}, {"axis": as_list(axis)})


def split(
    input: Variable, num_or_sections: int | Sequence[int | Variable], dim: int | Variable = -1, name: str | None = None
) -> list[Variable]:
    """That many equal parts, or parts of those sizes, of which one may be -1."""
    helper = LayerHelper("split", name=name)
    inputs: dict[str, Any] = {}
    attrs: dict[str, Any] = {}
    if isinstance(num_or_sections, Sequence):
        count = len(num_or_sections)
        inputs, attrs["sections"] = split_sizes(num_or_sections, None, "SectionsTensorList")
    else:
        count = attrs["num"] = int(num_or_sections)
    if isinstance(dim, Variable):
        inputs["AxisTensor"] = as_int32(dim)
    else:
        # Paddle's op takes no negative axis.
        attrs["axis"] = dim + len(input.shape) if -len(input.shape) <= dim < 0 else dim
    return helper.call_many("split", {"X": input, **inputs}, attrs, {"Out": count})[0]


def stack(x: Variable | Sequence[Variable], axis: int = 0) -> Variable:
    """Joins tensors, or the entries of an array, along a new axis."""
    helper, parts = LayerHelper("stack"), as_list(x)
    if len(parts) == 1 and parts[0].type == VarType.LOD_TENSOR_ARRAY:
        attrs = {"axis": axis, "use_stack": True}
        return helper.call_many("tensor_array_to_tensor", {"X": parts}, attrs, ["Out", "OutIndex"])[0]
    return helper.call("stack", {"X": parts}, {"axis": axis}, slot="Y")


def unstack(x: Variable, axis: int = 0, num: int | None = None) -> list[Variable]:
    """The slices along an axis, without that axis. `num` gives their number where the shape does not."""
    num = x.shape[axis] if num is None else num
    if num < 0:
        raise ValueError(f"unstack needs num, since axis {axis} of {x.name} has no known size")
    return LayerHelper("unstack").call_many("unstack", {"X": x}, {"axis": axis, "num": num}, {"Y": num})[0]


def tensor_array_to_tensor(
    input: Variable, axis: int = 1, name: str | None = None, use_stack: bool = False
) -> tuple[Variable, Variable]:
    """The entries joined or stacked, and the size of each on that axis."""
    helper, attrs = LayerHelper("tensor_array_to_tensor", name=name), {"axis": axis, "use_stack": use_stack}
    out, sizes = helper.call_many("tensor_array_to_tensor", {"X": input}, attrs, ["Out", "OutIndex"])
    return out, sizes


def expand(x: Variable, expand_times: Sizes, name: str | None = None) -> Variable:
    """Tiles `x` that many times along each axis."""
    inputs, times = split_sizes(expand_times, "ExpandTimes", "expand_times_tensor")
    return call("expand", {"X": x, **inputs}, {"expand_times": times}, name=name)


def expand_as(x: Variable, target_tensor: Variable, name: str | None = None) -> Variable:
    """Tiles x to the shape of `target_tensor`."""
    return call("expand_as", {"X": x, "target_tensor": target_tensor}, name=name)


def shape(input: Variable) -> Variable:
    """The sizes at run time, as a tensor."""
    return call("shape", {"Input": input})


def size(input: Variable) -> Variable:
    """The number of elements, as a tensor."""
    return call("size", {"Input": input})


def rank(input: Variable) -> Variable:
    """The number of axes, as a tensor."""
    return call(
        "assign_value", {}, {"shape": [], "dtype": VarType.INT32, "int32_values": [len(input.shape)]}, layer="assign"
    )


def is_empty(x: Variable, cond: Variable | None = None) -> Variable:
    """Whether x has no elements."""
    return constant(call("is_empty", {"X": x}, out=cond))
