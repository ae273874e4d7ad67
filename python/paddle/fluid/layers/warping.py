"""Reading images at positions that a tensor gives."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..framework import Variable
from ..initializer import Normal
from ..layer_helper import LayerHelper, call
from .utils import convert_to_list, split_number
from .windows import Size

__all__ = ["affine_grid", "deformable_conv", "grid_sampler"]


def affine_grid(theta: Variable, out_shape: Variable | Sequence[int], name: str | None = None) -> Variable:
    """For `grid_sampler`: each [2, 3] matrix applied to points from -1 to 1, one for each pixel of the NCHW shape."""
    inputs, attrs = split_number(out_shape, "OutputShape", "output_shape")
    return call("affine_grid", {"Theta": theta, **inputs}, attrs, name=name, slot="Output")


def grid_sampler(x: Variable, grid: Variable, name: str | None = None) -> Variable:
    """Bilinear samples at the (x, y) of `grid`, where -1 and 1 are the outermost pixels. Beyond them are zeros."""
    return call("grid_sampler", {"X": x, "Grid": grid}, name=name, slot="Output")


def deformable_conv(
    input: Variable,
    offset: Variable,
    mask: Variable | None,
    num_filters: int,
    filter_size: Size,
    stride: Size = 1,
    padding: Size = 0,
    dilation: Size = 1,
    groups: int | None = None,
    deformable_groups: int | None = None,
    im2col_step: int | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    modulated: bool = True,
    name: str | None = None,
) -> Variable:
    """A convolution whose taps are moved by `offset`, down and across, and if `modulated` weighed by `mask`."""
    if modulated and mask is None:
        raise ValueError("a modulated deformable convolution needs a mask")
    helper = LayerHelper("deformable_conv", name=name, param_attr=param_attr, bias_attr=bias_attr)
    taps = convert_to_list(filter_size, 2, "filter_size")
    channels = input.shape[1]
    if channels <= 0:
        raise ValueError(f"a convolution must know how many channels its input has; {input.name} is {input.shape}")
    shape = [num_filters, channels // (groups or 1), *taps]
    initializer = Normal(0.0, math.sqrt(2 / (channels * math.prod(taps))))
    weight = helper.create_parameter(helper.param_attr, shape, input.dtype, default_initializer=initializer)
    inputs = {"Input": input, "Offset": offset, "Mask": mask if modulated else None, "Filter": weight}
    attrs = {
        "strides": convert_to_list(stride, 2, "stride"),
        "paddings": convert_to_list(padding, 2, "padding"),
        "dilations": convert_to_list(dilation, 2, "dilation"),
        "groups": groups,
        "deformable_groups": deformable_groups,
        "im2col_step": im2col_step,
    }
    result = helper.call("deformable_conv" if modulated else "deformable_conv_v1", inputs, attrs, slot="Output")
    return helper.append_bias_op(result, 1, 2)
