"""Convolutions, plain and transposed."""

from __future__ import annotations

import math
from typing import Any

from ..framework import Variable
from ..initializer import Normal
from ..layer_helper import LayerHelper
from .utils import convert_to_list
from .windows import Padding, Size, is_channels_last, padding_attrs

__all__ = ["conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose"]


def filter_layout(
    channels: int, filters: int, taps: list[int], groups: int, transposed: bool
) -> tuple[list[int], Normal | None]:
    """The shape of a convolution's weight, and its default initializer."""
    whole, shared, what = (channels, filters, "filters") if transposed else (filters, channels, "channels")
    if groups <= 0 or shared % groups:
        raise ValueError(f"the {shared} {what} do not divide into {groups} groups")
    initializer = None if transposed else Normal(0.0, math.sqrt(2 / max(channels * math.prod(taps), 1)))
    return [whole, shared // groups, *taps], initializer


class _Convolution:
    """What the four layers do alike with their arguments."""

    def __init__(
        self, axes: int, x: Variable, stride: Size, padding: Padding, dilation: Size, groups: int | None, layout: str
    ) -> None:
        channels_last = is_channels_last(layout, axes)
        if len(x.shape) != axes + 2:
            raise ValueError(f"the input of a convolution in {layout} has {axes + 2} axes; {x.name} is {list(x.shape)}")
        self.axes, self.x = axes, x
        self.channel_axis = axes + 1 if channels_last else 1
        self.channels = x.shape[self.channel_axis]
        self.groups = 1 if groups is None else groups
        if self.channels < 0:
            raise ValueError(f"a convolution must know how many channels its input has; {x.name} is {list(x.shape)}")
        self.attrs = {
            "strides": convert_to_list(stride, axes, "stride"),
            "dilations": convert_to_list(dilation, axes, "dilation"),
            "groups": self.groups,
            "data_format": layout,
            **padding_attrs(padding, axes, channels_last),
        }

    def _append(self, helper: LayerHelper, filters: int, taps: list[int], transposed: bool) -> Variable:
        shape, initializer = filter_layout(self.channels, filters, taps, self.groups, transposed)
        weight = helper.create_parameter(helper.param_attr, shape, self.x.dtype, default_initializer=initializer)
        result = helper.call(helper.layer_type, {"Input": self.x, "Filter": weight}, self.attrs, slot="Output")
        return helper.append_activation(helper.append_bias_op(result, self.channel_axis, self.channel_axis + 1))

    def plain(self, helper: LayerHelper, filters: int, filter_size: Size) -> Variable:
        return self._append(helper, filters, convert_to_list(filter_size, self.axes, "filter_size"), False)

    def transposed(
        self, helper: LayerHelper, filters: int, output_size: Size | None, filter_size: Size | None
    ) -> Variable:
        sizes = [] if output_size is None else convert_to_list(output_size, self.axes, "output_size")
        taps = self._taps_for(sizes) if filter_size is None else convert_to_list(filter_size, self.axes, "filter_size")
        # Paddle's transposed ops know only the names of the layouts of images.
        self.attrs.update(output_size=sizes, data_format="NCHW" if self.channel_axis == 1 else "NHWC")
        return self._append(helper, filters, taps, True)

    def _taps_for(self, output_size: list[int]) -> list[int]:
        sizes = self.x.shape[2:] if self.channel_axis == 1 else self.x.shape[1:-1]
        if not output_size or min(sizes) < 0:
            raise ValueError("a transposed convolution needs filter_size, or output_size and an input of known size")
        pads, strides, dilations = (self.attrs[name] for name in ("paddings", "strides", "dilations"))
        totals = [2 * pad for pad in pads] if len(pads) == self.axes else map(sum, zip(pads[::2], pads[1::2]))
        return [
            (wanted - (size - 1) * stride + padding - 1) // dilation + 1
            for wanted, size, stride, padding, dilation in zip(output_size, sizes, strides, totals, dilations)
        ]


def conv2d(
    input: Variable,
    num_filters: int,
    filter_size: Size,
    stride: Size = 1,
    padding: Padding = 0,
    dilation: Size = 1,
    groups: int | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Variable:
    """act(input * W + b), where W is [num_filters, channels / groups, *filter_size]."""
    convolution = _Convolution(2, input, stride, padding, dilation, groups, data_format)
    depthwise = convolution.channels == groups and num_filters % convolution.channels == 0 and not use_cudnn
    helper = LayerHelper(
        "depthwise_conv2d" if depthwise else "conv2d", param_attr=param_attr, bias_attr=bias_attr, act=act, name=name
    )
    return convolution.plain(helper, num_filters, filter_size)


def conv3d(
    input: Variable,
    num_filters: int,
    filter_size: Size,
    stride: Size = 1,
    padding: Padding = 0,
    dilation: Size = 1,
    groups: int | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCDHW",
) -> Variable:
    """act(input * W + b), where W is [num_filters, channels / groups, *filter_size]."""
    convolution = _Convolution(3, input, stride, padding, dilation, groups, data_format)
    helper = LayerHelper("conv3d", param_attr=param_attr, bias_attr=bias_attr, act=act, name=name)
    return convolution.plain(helper, num_filters, filter_size)


def conv2d_transpose(
    input: Variable,
    num_filters: int,
    output_size: Size | None = None,
    filter_size: Size | None = None,
    padding: Padding = 0,
    stride: Size = 1,
    dilation: Size = 1,
    groups: int | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Variable:
    """The input gradient of conv2d, as a layer. W is [channels, num_filters / groups, *filter_size]."""
    convolution = _Convolution(2, input, stride, padding, dilation, groups, data_format)
    depthwise = convolution.channels == groups == num_filters and not use_cudnn
    op_type = "depthwise_conv2d_transpose" if depthwise else "conv2d_transpose"
    helper = LayerHelper(op_type, param_attr=param_attr, bias_attr=bias_attr, act=act, name=name)
    return convolution.transposed(helper, num_filters, output_size, filter_size)


def conv3d_transpose(
    input: Variable,
    num_filters: int,
    output_size: Size | None = None,
    filter_size: Size | None = None,
    padding: Padding = 0,
    stride: Size = 1,
    dilation: Size = 1,
    groups: int | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCDHW",
) -> Variable:
    """The input gradient of conv3d, as a layer. W is [channels, num_filters / groups, *filter_size]."""
    convolution = _Convolution(3, input, stride, padding, dilation, groups, data_format)
    helper = LayerHelper("conv3d_transpose", param_attr=param_attr, bias_attr=bias_attr, act=act, name=name)
    return convolution.transposed(helper, num_filters, output_size, filter_size)
