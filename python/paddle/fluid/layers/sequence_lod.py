"""Layers over the sequences that a LoD marks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..framework import DTypeLike, Variable, convert_np_dtype_to_dtype_
from ..layer_helper import LayerHelper, call, constant
from .utils import convert_to_list, split_number

__all__ = [
    "im2sequence",
    "lod_append",
    "lod_reset",
    "row_conv",
    "sequence_concat",
    "sequence_conv",
    "sequence_enumerate",
    "sequence_expand",
    "sequence_expand_as",
    "sequence_first_step",
    "sequence_last_step",
    "sequence_mask",
    "sequence_pad",
    "sequence_pool",
    "sequence_reshape",
    "sequence_reverse",
    "sequence_scatter",
    "sequence_slice",
    "sequence_softmax",
    "sequence_unpad",
]


def sequence_pool(input: Variable, pool_type: str, is_test: bool = False, pad_value: float = 0.0) -> Variable:
    """One row for each sequence: its average, sum, sqrt, max, first or last. An empty one gives `pad_value`."""
    attrs = {"pooltype": pool_type.upper(), "is_test": is_test, "pad_value": pad_value}
    return LayerHelper("sequence_pool").call_many("sequence_pool", {"X": input}, attrs, ["Out", "MaxIndex"])[0]


def sequence_first_step(input: Variable) -> Variable:
    """The first row of each sequence."""
    return sequence_pool(input, "first")


def sequence_last_step(input: Variable) -> Variable:
    """The last row of each sequence."""
    return sequence_pool(input, "last")


def sequence_softmax(input: Variable, use_cudnn: bool = False, name: str | None = None) -> Variable:
    """The softmax over each sequence of numbers."""
    return call("sequence_softmax", {"X": input}, name=name)


def sequence_expand(x: Variable, y: Variable, ref_level: int = -1, name: str | None = None) -> Variable:
    """Repeats each row or sequence of `x` as often as its sequence at that level of `y` is long."""
    return call("sequence_expand", {"X": x, "Y": y}, {"ref_level": ref_level}, name=name)


def sequence_expand_as(x: Variable, y: Variable, name: str | None = None) -> Variable:
    """Repeats row i of `x` to fill sequence i of `y`."""
    return call("sequence_expand_as", {"X": x, "Y": y}, name=name)


def sequence_concat(input: Sequence[Variable], name: str | None = None) -> Variable:
    """Sequence i of the result is sequence i of each input, one after another."""
    return call("sequence_concat", {"X": list(input)}, name=name)


def sequence_pad(
    x: Variable, pad_value: Variable, maxlen: int | None = None, name: str | None = None
) -> tuple[Variable, Variable]:
    """A [sequences, steps, ...] batch, and the lengths. `pad_value` is one element or one row."""
    helper = LayerHelper("sequence_pad", name=name)
    inputs = {"X": x, "PadValue": pad_value}
    out, length = helper.call_many("sequence_pad", inputs, {"padded_length": maxlen}, ["Out", "Length"])
    return out, constant(length)


def sequence_unpad(x: Variable, length: Variable, name: str | None = None) -> Variable:
    """The first `length[i]` steps of `x[i]`, as sequences."""
    return call("sequence_unpad", {"X": x, "Length": length}, name=name)


def sequence_mask(
    x: Variable, maxlen: int | Variable | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> Variable:
    """On a new last axis, 1 for the first `x` steps and then 0. `maxlen` is the greatest length by default."""
    inputs, attrs = split_number(maxlen, "MaxLenTensor", "maxlen")
    attrs["out_dtype"] = convert_np_dtype_to_dtype_(dtype)
    return constant(call("sequence_mask", {"X": x, **inputs}, attrs, name=name, slot="Y"))


def sequence_reshape(input: Variable, new_dim: int) -> Variable:
    """Each sequence's elements in rows of `new_dim`."""
    return call("sequence_reshape", {"X": input}, {"new_dim": new_dim})


def sequence_reverse(x: Variable, name: str | None = None) -> Variable:
    """Reverses the rows of each sequence."""
    return call("sequence_reverse", {"X": x}, name=name, slot="Y")


def sequence_slice(input: Variable, offset: Variable, length: Variable, name: str | None = None) -> Variable:
    """`length[i]` rows of sequence i, starting at `offset[i]`."""
    return call("sequence_slice", {"X": input, "Offset": offset, "Length": length}, name=name)


def sequence_scatter(input: Variable, index: Variable, updates: Variable, name: str | None = None) -> Variable:
    """Adds sequence i of `updates` to row i of `input`, at the columns in sequence i of `index`."""
    return call("sequence_scatter", {"X": input, "Ids": index, "Updates": updates}, name=name)


def sequence_enumerate(input: Variable, win_size: int, pad_value: int = 0, name: str | None = None) -> Variable:
    """The `win_size` ids that start at each step, padded past the sequence's end."""
    return constant(call("sequence_enumerate", {"X": input}, {"win_size": win_size, "pad_value": pad_value}, name=name))


def sequence_conv(
    input: Variable,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: Any = None,
    param_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Variable:
    """A convolution along each sequence, which keeps its length.

    A step's window starts `padding_start` rows from it, and is centred by default. Rows past either end are zeros,
    whatever `padding` says: Paddle replaced that argument by `padding_start`.
    """
    helper = LayerHelper("sequence_conv", bias_attr=bias_attr, act=act, name=name)
    weight = helper.create_parameter(param_attr, [filter_size * input.shape[1], num_filters], input.dtype)
    attrs = {
        "contextLength": filter_size,
        "contextStart": -(filter_size // 2) if padding_start is None else padding_start,
        "contextStride": filter_stride,
    }
    out = helper.call("sequence_conv", {"X": input, "Filter": weight}, attrs)
    return helper.append_activation(helper.append_bias_op(out))


def row_conv(input: Variable, future_context_size: int, param_attr: Any = None, act: str | None = None) -> Variable:
    """Each column's weighted sum over a step and the `future_context_size` after it."""
    helper = LayerHelper("row_conv", act=act)
    weight = helper.create_parameter(param_attr, [future_context_size + 1, input.shape[-1]], input.dtype)
    return helper.append_activation(helper.call("row_conv", {"X": input, "Filter": weight}))


def im2sequence(
    input: Variable,
    filter_size: int | Sequence[int] = 1,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    input_image_size: Variable | None = None,
    out_stride: int | Sequence[int] = 1,
    name: str | None = None,
) -> Variable:
    """The windows of each NCHW image, as a sequence of rows.

    `padding` is one number, (vertical, horizontal) or (up, left, down, right). In a batch that was padded to one
    size, `input_image_size` divided by `out_stride` is each image's own height and width.
    """
    sides = list(padding) if isinstance(padding, Sequence) else [padding] * 2
    attrs = {
        "kernels": convert_to_list(filter_size, 2, "filter_size"),
        "strides": convert_to_list(stride, 2, "stride"),
        "paddings": sides * 2 if len(sides) == 2 else sides,
        "out_stride": convert_to_list(out_stride, 2, "out_stride"),
    }
    return call("im2sequence", {"X": input, "Y": input_image_size}, attrs, name=name)


def lod_reset(x: Variable, y: Variable | None = None, target_lod: Sequence[int] | None = None) -> Variable:
    """`x` with the LoD of `y`, or with the offsets that `y` or `target_lod` holds."""
    if y is None and target_lod is None:
        raise ValueError("lod_reset needs y or target_lod")
    return call("lod_reset", {"X": x, "Y": y}, {"target_lod": target_lod})


def lod_append(x: Variable, level: Variable | Sequence[int]) -> Variable:
    """`x` with one more level of offsets."""
    y, offsets = (level, None) if isinstance(level, Variable) else (None, level)
    return call("lod_reset", {"X": x, "Y": y}, {"target_lod": offsets, "append": True}, layer="lod_append")
