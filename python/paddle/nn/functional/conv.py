"""Convolutions, plain and transposed."""

from __future__ import annotations

from typing import Any

from ...fluid.layers.utils import convert_to_list
from ...fluid.layers.windows import Padding, Size, padding_attrs
from ...tensor import manipulation
from ...tensor.dispatch import Value, call, is_eager
from ...tensor.operands import known, number
from .calling import call_layer, channels_last, check_rank

__all__ = ["conv1d", "conv1d_transpose", "conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose"]

_FOR_ONE_ROW = {"strides": 1, "dilations": 1, "ksize": 1, "paddings": 0, "output_padding": 0, "output_size": 1}


def as_one_row(attrs: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a window along a signal, for the same along an image of one row."""
    return {
        name: [_FOR_ONE_ROW[name]] * len(value) + value if name in _FOR_ONE_ROW else value
        for name, value in attrs.items()
    }


def convolve(
    axes: int,
    x: Value,
    weight: Value,
    bias: Value,
    stride: Size,
    padding: Padding,
    dilation: Size,
    groups: int,
    data_format: str,
    output_padding: Size | None = None,
    output_size: Any = None,
) -> Value:
    """Any of the convolutions; a transposed one if `output_padding` is not None."""
    last, transposed = channels_last(data_format, axes), output_padding is not None
    check_rank(x, axes + 2, f"conv{axes}d")
    attrs = {
        "strides": convert_to_list(stride, axes, "stride"),
        "dilations": convert_to_list(dilation, axes, "dilation"),
        "groups": groups,
        # Paddle's transposed ops know only the names of the layouts of images.
        "data_format": data_format if axes == 3 and not transposed else "NHWC" if last else "NCHW",
        **padding_attrs(padding, axes, last),
    }
    if transposed:
        attrs["output_padding"] = convert_to_list(output_padding, axes, "output_padding")
    if output_size is not None:
        if any(attrs["output_padding"]):
            raise ValueError("give output_size or output_padding, not both")
        sizes = known(output_size)
        attrs["output_size"] = convert_to_list(sizes, axes, "output_size", lambda size: number(size, "output_size"))
    if axes == 1:
        x, weight, attrs = manipulation.unsqueeze(x, 2 - last), manipulation.unsqueeze(weight, 2), as_one_row(attrs)
    op_type = f"conv{max(axes, 2)}d" + "_transpose" * transposed
    joined = is_eager(x) and is_eager(weight) and is_eager(bias)
    result = call_layer(op_type, {"Input": x, "Filter": weight, "Bias": bias if joined else None}, attrs, "Output")
    if bias is not None and not joined:
        result = call("elementwise_add", {"X": result, "Y": bias}, {"axis": -1 if last else 1})
    return manipulation.squeeze(result, 2 - last) if axes == 1 else result


def _plain(axes: int, layout: str) -> Any:
    def function(
        x: Value,
        weight: Value,
        bias: Value = None,
        stride: Size = 1,
        padding: Padding = 0,
        dilation: Size = 1,
        groups: int = 1,
        data_format: str = layout,
        name: str | None = None,
    ) -> Value:
        """Slides filters over the spatial axes, and adds the bias. The weight is [filters, channels / groups, ...]."""
        return convolve(axes, x, weight, bias, stride, padding, dilation, groups, data_format)

    function.__name__ = function.__qualname__ = f"conv{axes}d"
    return function


def _transposed(axes: int, layout: str) -> Any:
    def function(
        x: Value,
        weight: Value,
        bias: Value = None,
        stride: Size = 1,
        padding: Padding = 0,
        output_padding: Size = 0,
        groups: int = 1,
        dilation: Size = 1,
        output_size: Any = None,
        data_format: str = layout,
        name: str | None = None,
    ) -> Value:
        """The input gradient of a convolution, plus the bias. The weight is [channels, filters / groups, ...]."""
        return convolve(
            axes, x, weight, bias, stride, padding, dilation, groups, data_format, output_padding, output_size
        )

    function.__name__ = function.__qualname__ = f"conv{axes}d_transpose"
    return function


conv1d, conv2d, conv3d = _plain(1, "NCL"), _plain(2, "NCHW"), _plain(3, "NCDHW")
conv1d_transpose, conv3d_transpose = _transposed(1, "NCL"), _transposed(3, "NCDHW")


def conv2d_transpose(
    x: Value,
    weight: Value,
    bias: Value = None,
    stride: Size = 1,
    padding: Padding = 0,
    output_padding: Size = 0,
    dilation: Size = 1,
    groups: int = 1,
    output_size: Any = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Value:
    """As conv1d_transpose, for images. `dilation` comes before `groups` here."""
    return convolve(2, x, weight, bias, stride, padding, dilation, groups, data_format, output_padding, output_size)
