"""Convolutions, plain and transposed."""

from __future__ import annotations

from typing import Any

from ...fluid.layers.convolution import filter_layout
from ...fluid.layers.utils import convert_to_list
from ...fluid.layers.windows import Padding, Size, padding_attrs
from ...tensor.dispatch import Value
from ..functional import pad
from ..functional.calling import channels_last
from ..functional.conv import convolve
from .layers import Layer

__all__ = ["Conv1D", "Conv1DTranspose", "Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose"]


class _ConvNd(Layer):
    _axes: int
    _transposed = False

    def _set_up(self, in_channels: int, out_channels: int, kernel_size: Size, attrs: Any, **settings: Any) -> None:
        super().__init__()
        for name, value in settings.items():
            each_axis = name in ("stride", "dilation")
            setattr(self, f"_{name}", convert_to_list(value, self._axes, name) if each_axis else value)
        self._in_channels, self._out_channels = in_channels, out_channels
        self._kernel_size = convert_to_list(kernel_size, self._axes, "kernel_size")
        channels_last(self._data_format, self._axes)
        shape, start = filter_layout(in_channels, out_channels, self._kernel_size, self._groups, self._transposed)
        self.weight = self.create_parameter(shape, attrs[0], default_initializer=start)
        self.bias = self.create_parameter([out_channels], attrs[1], is_bias=True)

    def _convolve(self, x: Value, padding: Padding, *sizing: Any) -> Value:
        window = (self._stride, padding, self._dilation, self._groups, self._data_format)
        return convolve(self._axes, x, self.weight, self.bias, *window, *sizing)

    def extra_repr(self) -> str:
        usual = {"stride": [1] * self._axes, "padding": 0, "dilation": [1] * self._axes, "groups": 1}
        shown = ["kernel_size", *(name for name in usual if getattr(self, f"_{name}") != usual[name]), "data_format"]
        settings = ", ".join(f"{name}={getattr(self, f'_{name}')}" for name in shown)
        return f"{self._in_channels}, {self._out_channels}, {settings}"

    _stride: list[int]
    _padding: Padding
    _dilation: list[int]
    _groups: int
    _data_format: str


def _plain(axes: int, layout: str) -> Any:
    class Plain(_ConvNd):
        _axes = axes
        _padding_mode: str

        def __init__(
            self,
            in_channels: int,
            out_channels: int,
            kernel_size: Size,
            stride: Size = 1,
            padding: Padding = 0,
            dilation: Size = 1,
            groups: int = 1,
            padding_mode: str = "zeros",
            weight_attr: Any = None,
            bias_attr: Any = None,
            data_format: str = layout,
        ) -> None:
            if padding_mode not in ("zeros", "reflect", "replicate", "circular"):
                raise ValueError(f"padding_mode must be zeros, reflect, replicate or circular, not {padding_mode!r}")
            if padding_mode != "zeros" and isinstance(padding, str):
                raise ValueError(f"the padding_mode {padding_mode!r} needs the padding as numbers")
            window = {"stride": stride, "padding": padding, "dilation": dilation, "padding_mode": padding_mode}
            attrs = (weight_attr, bias_attr)
            self._set_up(
                in_channels, out_channels, kernel_size, attrs, groups=groups, data_format=data_format, **window
            )

        def forward(self, x: Value) -> Value:
            if self._padding_mode == "zeros":
                return self._convolve(x, self._padding)
            sizes = padding_attrs(self._padding, axes, channels_last(self._data_format))["paddings"]
            pairs = list(zip(sizes, sizes) if len(sizes) == axes else zip(sizes[::2], sizes[1::2]))
            sides = [size for pair in reversed(pairs) for size in pair]
            return self._convolve(pad(x, sides, self._padding_mode, data_format=self._data_format), 0)

    return Plain


class Conv1D(_plain(1, "NCL")):  # type: ignore[misc]
    """Slides filters along signals, and adds a bias."""


class Conv2D(_plain(2, "NCHW")):  # type: ignore[misc]
    """Slides filters over images, and adds a bias."""


class Conv3D(_plain(3, "NCDHW")):  # type: ignore[misc]
    """Slides filters through volumes, and adds a bias."""


def _transposed(axes: int, layout: str) -> Any:
    class Transposed(_ConvNd):
        _axes = axes
        _transposed = True

        def __init__(
            self,
            in_channels: int,
            out_channels: int,
            kernel_size: Size,
            stride: Size = 1,
            padding: Padding = 0,
            output_padding: Size = 0,
            dilation: Size = 1,
            groups: int = 1,
            weight_attr: Any = None,
            bias_attr: Any = None,
            data_format: str = layout,
        ) -> None:
            window = {"stride": stride, "padding": padding, "dilation": dilation}
            attrs = (weight_attr, bias_attr)
            self._set_up(
                in_channels, out_channels, kernel_size, attrs, groups=groups, data_format=data_format, **window
            )
            self.output_padding = output_padding

        def forward(self, x: Value, output_size: Any = None) -> Value:
            return self._convolve(x, self._padding, self.output_padding if output_size is None else 0, output_size)

    return Transposed


class Conv1DTranspose(_transposed(1, "NCL")):  # type: ignore[misc]
    """The input gradient of Conv1D, as a layer. Here `groups` comes before `dilation`."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Padding = 0,
        output_padding: Size = 0,
        groups: int = 1,
        dilation: Size = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
    ) -> None:
        window = (kernel_size, stride, padding, output_padding, dilation)
        super().__init__(in_channels, out_channels, *window, groups, weight_attr, bias_attr, data_format)


class Conv2DTranspose(_transposed(2, "NCHW")):  # type: ignore[misc]
    """The input gradient of Conv2D, as a layer."""


class Conv3DTranspose(_transposed(3, "NCDHW")):  # type: ignore[misc]
    """The input gradient of Conv3D, as a layer."""
