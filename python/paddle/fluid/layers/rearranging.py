"""Padding tensors, and moving their elements about."""

from __future__ import annotations

from collections.abc import Sequence

from ..framework import Variable, as_list
from ..layer_helper import call
from .shapes import reshape, shape
from .utils import as_int32, convert_to_list

__all__ = [
    "flip",
    "pad",
    "pad2d",
    "pad_constant_like",
    "pixel_shuffle",
    "roll",
    "shuffle_channel",
    "space_to_depth",
    "temporal_shift",
    "unfold",
]


def pad(x: Variable, paddings: Sequence[int], pad_value: float = 0.0, name: str | None = None) -> Variable:
    """`paddings` has two numbers for each axis: before it and after it."""
    return call("pad", {"X": x}, {"paddings": paddings, "pad_value": pad_value}, name=name)


def pad2d(
    input: Variable,
    paddings: Variable | Sequence[int] = [0, 0, 0, 0],  # noqa: B006
    mode: str = "constant",
    pad_value: float = 0.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Variable:
    """`paddings` are top, bottom, left and right; `mode` is constant, reflect or edge."""
    inputs, sides = ({"Paddings": as_int32(paddings)}, []) if isinstance(paddings, Variable) else ({}, paddings)
    attrs = {"paddings": sides, "mode": mode, "pad_value": pad_value, "data_format": data_format}
    return call("pad2d", {"X": input, **inputs}, attrs, name=name)


def pad_constant_like(x: Variable, y: Variable, pad_value: float = 0.0, name: str | None = None) -> Variable:
    """Pads `y` to the shape of `x`."""
    return call("pad_constant_like", {"X": x, "Y": y}, {"pad_value": pad_value}, name=name)


def flip(input: Variable, dims: int | Sequence[int], name: str | None = None) -> Variable:
    """Reverses the order along the axes `dims`."""
    return call("flip", {"X": input}, {"dims": as_list(dims)}, name=name)


def roll(input: Variable, shifts: int | Sequence[int], dims: int | Sequence[int] | None = None) -> Variable:
    """Without `dims`, the elements move as one vector."""
    if as_list(dims):
        return call("roll", {"X": input}, {"shifts": as_list(shifts), "dims": as_list(dims)})
    return reshape(roll(reshape(input, [-1]), shifts, 0), input.shape, actual_shape=shape(input))


def space_to_depth(x: Variable, blocksize: int, name: str | None = None) -> Variable:
    """Makes images smaller and deeper, as Darknet's reorg does."""
    return call("space_to_depth", {"X": x}, {"blocksize": blocksize}, name=name)


def pixel_shuffle(x: Variable, upscale_factor: int) -> Variable:
    """Turns [N, C r r, H, W] into [N, C, H r, W r], where r is the factor."""
    return call("pixel_shuffle", {"X": x}, {"upscale_factor": upscale_factor})


def shuffle_channel(x: Variable, group: int, name: str | None = None) -> Variable:
    """Interleaves the channels of `group` groups."""
    return call("shuffle_channel", {"X": x}, {"group": group}, name=name)


def temporal_shift(x: Variable, seg_num: int, shift_ratio: float = 0.25, name: str | None = None) -> Variable:
    """The rows of `x` are clips of `seg_num` frames."""
    return call("temporal_shift", {"X": x}, {"seg_num": seg_num, "shift_ratio": shift_ratio}, name=name)


def unfold(
    x: Variable,
    kernel_sizes: int | Sequence[int],
    strides: int | Sequence[int] = 1,
    paddings: int | Sequence[int] = 0,
    dilations: int | Sequence[int] = 1,
    name: str | None = None,
) -> Variable:
    """Each patch as a column. Four paddings are top, left, bottom and right."""
    pairs = {"kernel_sizes": kernel_sizes, "strides": strides, "dilations": dilations}
    attrs = {key: convert_to_list(value, 2, key) for key, value in pairs.items()}
    sides = paddings if len(as_list(paddings)) == 4 else convert_to_list(paddings, 2, "paddings") * 2
    return call("unfold", {"X": x}, {**attrs, "paddings": sides}, name=name, slot="Y")
