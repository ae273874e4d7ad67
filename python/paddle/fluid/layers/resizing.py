"""Resizing images."""

from __future__ import annotations

from typing import Any

from ..framework import Variable
from ..layer_helper import call
from .utils import Sizes, split_number, split_sizes

__all__ = [
    "image_resize",
    "image_resize_short",
    "interpolate",
    "resize_bilinear",
    "resize_linear",
    "resize_nearest",
    "resize_trilinear",
]

_SPATIAL_AXES = {"linear": 1, "bilinear": 2, "bicubic": 2, "nearest": 2, "trilinear": 3}


def image_resize(
    input: Variable,
    out_shape: Sizes | None = None,
    scale: float | Variable | None = None,
    name: str | None = None,
    resample: str = "BILINEAR",
    actual_shape: Variable | None = None,
    align_corners: bool = True,
    align_mode: int = 1,
    data_format: str = "NCHW",
) -> Variable:
    """Resizes to `out_shape`, or else by `scale`. The tensor `actual_shape` overrides both when the program runs.

    `resample` is "NEAREST", "LINEAR", "BILINEAR", "TRILINEAR" or "BICUBIC". Without `align_corners`, a linear method
    lines up the pixels' centres if `align_mode` is 0, and their starts if it is 1.
    """
    method = resample.lower()
    if method not in _SPATIAL_AXES:
        raise ValueError(f"resample must be one of {[each.upper() for each in _SPATIAL_AXES]}, not {resample!r}")
    axes = _SPATIAL_AXES[method]
    if len(input.shape) != axes + 2:
        raise ValueError(f"{resample} needs an input of {axes + 2} axes, not of the shape {input.shape}")
    if data_format not in ("NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"):
        raise ValueError(f"data_format must be a layout such as 'NCHW' or 'NHWC', not {data_format!r}")
    if align_mode not in (0, 1):
        raise ValueError(f"align_mode must be 0 or 1, not {align_mode!r}")
    attrs: dict[str, Any] = {"out_d": -1, "out_h": -1, "out_w": -1}
    if out_shape is not None:
        inputs, sizes = split_sizes(out_shape, "OutSize", "SizeTensor")
        if sizes is not None and len(sizes) != axes:
            raise ValueError(f"out_shape must have {axes} sizes, not {len(sizes)}")
        attrs.update(zip(list(attrs)[-axes:], sizes or []))
    elif isinstance(scale, Variable) or (scale is not None and scale > 0):
        inputs, factor = split_number(scale, "Scale", "scale")
        attrs.update(factor)
    else:
        raise ValueError(f"give out_shape, or a positive scale; it is {scale}")
    if actual_shape is not None:
        inputs["OutSize"] = actual_shape
    attrs.update(
        interp_method=method,
        align_corners=align_corners,
        align_mode=align_mode,
        data_layout="NHWC" if data_format.endswith("C") else "NCHW",
    )
    return call(f"{method}_interp", {"X": input, **inputs}, attrs, name=name)


interpolate = image_resize


def image_resize_short(input: Variable, out_short_len: int, resample: str = "BILINEAR") -> Variable:
    """Resizes NCHW images so that their shorter side has that length, and keeps their proportions."""
    sides = input.shape[2:]
    if len(sides) != 2 or min(sides) <= 0:
        raise ValueError(f"the input must be NCHW with a known height and width, not of the shape {input.shape}")
    return image_resize(input, [int(side * (out_short_len / min(sides)) + 0.5) for side in sides], resample=resample)


def resize_linear(
    input: Variable,
    out_shape: Sizes | None = None,
    scale: float | Variable | None = None,
    name: str | None = None,
    actual_shape: Variable | None = None,
    align_corners: bool = True,
    align_mode: int = 1,
    data_format: str = "NCW",
) -> Variable:
    """`image_resize` for signals, by linear interpolation."""
    return image_resize(input, out_shape, scale, name, "LINEAR", actual_shape, align_corners, align_mode, data_format)


def resize_bilinear(
    input: Variable,
    out_shape: Sizes | None = None,
    scale: float | Variable | None = None,
    name: str | None = None,
    actual_shape: Variable | None = None,
    align_corners: bool = True,
    align_mode: int = 1,
    data_format: str = "NCHW",
) -> Variable:
    """`image_resize` by bilinear interpolation."""
    return image_resize(input, out_shape, scale, name, "BILINEAR", actual_shape, align_corners, align_mode, data_format)


def resize_trilinear(
    input: Variable,
    out_shape: Sizes | None = None,
    scale: float | Variable | None = None,
    name: str | None = None,
    actual_shape: Variable | None = None,
    align_corners: bool = True,
    align_mode: int = 1,
    data_format: str = "NCDHW",
) -> Variable:
    """`image_resize` for volumes, by trilinear interpolation."""
    return image_resize(
        input, out_shape, scale, name, "TRILINEAR", actual_shape, align_corners, align_mode, data_format
    )


def resize_nearest(
    input: Variable,
    out_shape: Sizes | None = None,
    scale: float | Variable | None = None,
    name: str | None = None,
    actual_shape: Variable | None = None,
    align_corners: bool = True,
    data_format: str = "NCHW",
) -> Variable:
    """`image_resize` by copying the nearest pixel."""
    return image_resize(input, out_shape, scale, name, "NEAREST", actual_shape, align_corners, 1, data_format)
