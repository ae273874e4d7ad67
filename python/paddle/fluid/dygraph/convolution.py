"""Layer objects that slide a window."""

from __future__ import annotations

from typing import Any

from .. import layers
from ..framework import DTypeLike, Variable
from ..layers.convolution import filter_layout
from ..layers.utils import convert_to_list
from ..layers.windows import Padding, Size, padding_attrs
from .layers import Layer


class _Convolution(Layer):
    _axes = 2
    _transposed = False
    _adds_bias = True

    def __init__(
        self,
        num_channels: int,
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
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._num_channels, self._num_filters, self._act = num_channels, num_filters, act
        self._filter_size = convert_to_list(filter_size, self._axes, "filter_size")
        self._stride = convert_to_list(stride, self._axes, "stride")
        self._dilation = convert_to_list(dilation, self._axes, "dilation")
        self._groups = 1 if groups is None else groups
        self._op_type = f"conv{self._axes}d" + "_transpose" * self._transposed
        self._attrs = {
            "strides": self._stride,
            "dilations": self._dilation,
            "groups": self._groups,
            **padding_attrs(padding, self._axes, False),
        }
        self._padding = self._attrs["paddings"]
        shape, start = filter_layout(num_channels, num_filters, self._filter_size, self._groups, self._transposed)
        self.weight = self.create_parameter(shape, param_attr, default_initializer=start)
        self.bias = self.create_parameter([num_filters], bias_attr, is_bias=True)

    def forward(self, input: Variable) -> Variable:
        result = self._helper.call(self._op_type, {"Input": input, "Filter": self.weight}, self._attrs, slot="Output")
        return self._helper.finish(result, self.bias if self._adds_bias else None, 1, self._act)


class Conv2D(_Convolution):
    """act(input * weight + bias) over NCHW images."""


class Conv3D(_Convolution):
    """act(input * weight + bias) over NCDHW volumes."""

    _axes = 3


class Conv2DTranspose(_Convolution):
    """The input gradient of Conv2D, as a layer."""

    _transposed = True

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Size,
        output_size: Size | None = None,
        padding: Padding = 0,
        stride: Size = 1,
        dilation: Size = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        window = (filter_size, stride, padding, dilation)
        super().__init__(num_channels, num_filters, *window, groups, param_attr, bias_attr, use_cudnn, act, dtype)
        self._attrs["output_size"] = [] if output_size is None else convert_to_list(output_size, 2, "output_size")


class Conv3DTranspose(_Convolution):
    """The input gradient of Conv3D, as a layer. As in Paddle, its bias is added only if `bias_attr` is given."""

    _axes = 3
    _transposed = True

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Size,
        padding: Padding = 0,
        stride: Size = 1,
        dilation: Size = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        window = (filter_size, stride, padding, dilation)
        super().__init__(num_channels, num_filters, *window, groups, param_attr, bias_attr, use_cudnn, act, dtype)
        self._adds_bias = bool(bias_attr)


class Pool2D(Layer):
    """The "max" or "avg" of each window of NCHW images."""

    def __init__(
        self,
        pool_size: Size = -1,
        pool_type: str = "max",
        pool_stride: Size = 1,
        pool_padding: Padding = 0,
        global_pooling: bool = False,
        use_cudnn: bool = True,
        ceil_mode: bool = False,
        exclusive: bool = True,
    ) -> None:
        super().__init__()
        self._window = (pool_size, pool_type, pool_stride, pool_padding, global_pooling, use_cudnn, ceil_mode)
        self._exclusive = exclusive

    def forward(self, input: Variable) -> Variable:
        return layers.pool2d(input, *self._window, name=self._full_name, exclusive=self._exclusive)
