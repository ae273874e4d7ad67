"""Resizing, sampling and rearranging images."""

from __future__ import annotations

from typing import Any

from ...fluid.framework import Variable
from ...fluid.layers.utils import convert_to_list
from ...fluid.layers.windows import Size
from ...tensor.dispatch import Value, call, composed
from ...tensor.operands import converted, known, size_arguments
from . import pooling
from .calling import channels_last

__all__ = [
    *("affine_grid", "channel_shuffle", "fold", "grid_sample", "interpolate", "pixel_shuffle", "pixel_unshuffle"),
    *("temporal_shift", "unfold", "upsample"),
]

_AXES_OF_MODES = {
    "nearest": (2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
    "area": (1, 2, 3),
}


def _pool_to(x: Value, size: Any, scales: Any, last: bool) -> Value:
    own = x.shape[1:-1] if last else x.shape[2:]
    size = size or [int(each * scale) for each, scale in zip(own, scales)]
    pooled = getattr(pooling, f"adaptive_avg_pool{len(own)}d")(x.moveaxis(-1, 1) if last else x, size)
    return pooled.moveaxis(1, -1) if last else pooled


@composed
def interpolate(
    x: Value,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Value:
    """Resizes the spatial axes to `size`, or by `scale_factor`."""
    mode, axes, last = mode.lower(), len(x.shape) - 2, channels_last(data_format)
    if axes not in _AXES_OF_MODES.get(mode, ()):
        usable = [each for each, counts in _AXES_OF_MODES.items() if axes in counts]
        raise ValueError(f"for the shape {list(x.shape)}, mode must be one of {usable}, not {mode!r}")
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate needs either size or scale_factor")
    if align_corners and mode in ("nearest", "area"):
        raise ValueError(f"align_corners has no meaning for the mode {mode!r}")
    size, scales = (
        each if each is None or isinstance(each, Variable) else convert_to_list(each, axes, what, lambda one: one)
        for each, what in ((known(size), "size"), (known(scale_factor), "scale_factor"))
    )
    if mode == "area":
        return _pool_to(x, size, scales, last)
    inputs = {"X": x}
    attrs: dict[str, Any] = {
        "interp_method": mode,
        "align_corners": bool(align_corners),
        "align_mode": align_mode,
        "data_layout": "NHWC" if last else "NCHW",
        **dict.fromkeys(("out_d", "out_h", "out_w"), -1),
    }
    if size is not None:
        tensors, numbers = size_arguments(size, "OutSize", "SizeTensor")
        inputs.update(tensors)
        attrs.update(zip(("out_w", "out_h", "out_d"), reversed(numbers or [])))
    elif isinstance(scales, Variable):
        inputs["Scale"] = converted(scales, "float32")
    else:
        attrs["scale"] = [float(scale) for scale in scales or ()]
    return call(f"{mode}_interp_v2", inputs, attrs)


upsample = interpolate


@composed
def affine_grid(theta: Value, out_shape: Any, align_corners: bool = True, name: str | None = None) -> Value:
    """The coordinates at which grid_sample reads, for a batch of affine maps."""
    shape = known(out_shape)
    if isinstance(shape, list) and any(isinstance(size, Variable) for size in shape):
        sizes = size_arguments(shape, None, "X")[0]["X"]
        shape = call("concat", {"X": [size.reshape([1]) for size in sizes]})
    inputs, sizes = size_arguments(shape, "OutputShape", None)
    attrs = {"output_shape": sizes, "align_corners": bool(align_corners)}
    return call("affine_grid", {"Theta": theta, **inputs}, attrs, "Output")


def grid_sample(
    x: Value,
    grid: Value,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Value:
    """Reads x at the grid's coordinates, in which -1 and 1 are the edges."""
    attrs = {"mode": mode, "padding_mode": padding_mode, "align_corners": bool(align_corners)}
    return call("grid_sampler", {"X": x, "Grid": grid}, attrs, "Output")


def pixel_shuffle(x: Value, upscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Value:
    """Turns groups of channels into squares of pixels."""
    return call("pixel_shuffle", {"X": x}, {"upscale_factor": upscale_factor, "data_format": data_format})


def pixel_unshuffle(x: Value, downscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Value:
    """Turns squares of pixels into groups of channels."""
    return call("pixel_unshuffle", {"X": x}, {"downscale_factor": downscale_factor, "data_format": data_format})


def channel_shuffle(x: Value, groups: int, data_format: str = "NCHW", name: str | None = None) -> Value:
    """Interleaves groups of channels."""
    return call("channel_shuffle", {"X": x}, {"groups": groups, "data_format": data_format})


def temporal_shift(
    x: Value, seg_num: int, shift_ratio: float = 0.25, name: str | None = None, data_format: str = "NCHW"
) -> Value:
    """In runs of `seg_num` frames, takes some channels from the frame before, and some from the one after."""
    return call(
        "temporal_shift", {"X": x}, {"seg_num": seg_num, "shift_ratio": shift_ratio, "data_format": data_format}
    )


def _patches(kernel_sizes: Size, strides: Size, paddings: Size, dilations: Size) -> dict[str, Any]:
    if isinstance(paddings, (list, tuple)) and len(paddings) == 2:
        paddings = [*paddings, *paddings]
    return {
        "kernel_sizes": convert_to_list(kernel_sizes, 2, "kernel_sizes"),
        "strides": convert_to_list(strides, 2, "strides"),
        "paddings": convert_to_list(paddings, 4, "paddings"),
        "dilations": convert_to_list(dilations, 2, "dilations"),
    }


def unfold(
    x: Value, kernel_sizes: Size, strides: Size = 1, paddings: Size = 0, dilations: Size = 1, name: str | None = None
) -> Value:
    """Each patch of NCHW images as a column. Four paddings are the top, left, bottom and right."""
    return call("unfold", {"X": x}, _patches(kernel_sizes, strides, paddings, dilations), "Y")


def fold(
    x: Value,
    output_sizes: Size,
    kernel_sizes: Size,
    strides: Size = 1,
    paddings: Size = 0,
    dilations: Size = 1,
    name: str | None = None,
) -> Value:
    """Adds each column to the patch from which `unfold` would take it."""
    sizes = {"output_sizes": convert_to_list(output_sizes, 2, "output_sizes")}
    return call("fold", {"X": x}, {**sizes, **_patches(kernel_sizes, strides, paddings, dilations)}, "Y")
