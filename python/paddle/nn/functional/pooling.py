"""Maxima and means over windows."""

from __future__ import annotations

import math
from typing import Any

from ...fluid.layers.utils import convert_to_list, map_structure
from ...fluid.layers.windows import Padding, Size, padding_attrs
from ...tensor import manipulation
from ...tensor.dispatch import PADDLE2, Value, call, call_many
from ...tensor.operands import converted, known
from .calling import channels_last, check_rank
from .conv import as_one_row

__all__ = [
    *("adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d"),
    *("adaptive_max_pool2d", "adaptive_max_pool3d", "avg_pool1d", "avg_pool2d", "avg_pool3d", "max_pool1d"),
    *("max_pool2d", "max_pool3d", "max_unpool1d", "max_unpool2d", "max_unpool3d"),
]

_LAYOUTS = {1: "NCL", 2: "NCHW", 3: "NCDHW"}


def _run(axes: int, x: Value, attrs: dict[str, Any], indexed: bool = False) -> Any:
    """With `indexed`, the maxima and their places."""
    check_rank(x, axes + 2, f"a pool over {axes} axes")
    if axes == 1:
        results = _run(2, manipulation.unsqueeze(x, 2), as_one_row(attrs), indexed)
        return map_structure(lambda each: manipulation.squeeze(each, 2), results)
    if indexed:
        return tuple(call_many(f"max_pool{axes}d_with_index", {"X": x}, attrs, Out=None, Mask=None))
    return call(f"pool{axes}d", {"X": x}, attrs)


def _window(
    axes: int, kernel_size: Size, stride: Size | None, padding: Padding, ceil_mode: bool, data_format: str
) -> dict[str, Any]:
    attrs = {
        "ksize": convert_to_list(kernel_size, axes, "kernel_size"),
        "strides": convert_to_list(kernel_size if stride is None else stride, axes, "stride"),
        **padding_attrs(padding, axes, channels_last(data_format, axes)),
    }
    if ceil_mode and attrs["padding_algorithm"] == "VALID":
        raise ValueError("ceil_mode would pad the last window, which padding 'VALID' rules out")
    return {**attrs, "ceil_mode": bool(ceil_mode), "data_format": "NCHW" if axes == 1 else data_format}


def _max_pool(axes: int, x: Value, return_mask: bool, attrs: dict[str, Any]) -> Any:
    if not return_mask:
        return _run(axes, x, {**attrs, "pooling_type": "max"})
    if attrs.pop("data_format").endswith("C"):
        raise ValueError("return_mask needs the channels before the spatial axes")
    if attrs.pop("ceil_mode"):
        sides = attrs["paddings"]
        attrs["paddings"] = sides = sides if len(sides) > axes else [size for size in sides for _ in range(2)]
        sides[1::2] = [size + stride - 1 for size, stride in zip(sides[1::2], attrs["strides"])]
    return _run(axes, x, attrs, True)


def _avg_pool(axes: int, x: Value, exclusive: bool, divisor: float | None, attrs: dict[str, Any]) -> Value:
    if divisor is not None and divisor <= 0:
        raise ValueError(f"divisor_override must be positive, not {divisor}")
    means = _run(axes, x, {**attrs, "pooling_type": "avg", "exclusive": bool(exclusive), **PADDLE2})
    return means if divisor is None else means * (math.prod(attrs["ksize"]) / divisor)


def avg_pool1d(
    x: Value,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Value:
    """The mean of each window. With `exclusive`, the padding is left out of the count."""
    return _avg_pool(1, x, exclusive, None, _window(1, kernel_size, stride, padding, ceil_mode, "NCL"))


def max_pool1d(
    x: Value,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    """The maximum of each window; with `return_mask`, also its place in its channel."""
    return _max_pool(1, x, return_mask, _window(1, kernel_size, stride, padding, ceil_mode, "NCL"))


def _adaptive(axes: int, x: Value, output_size: Any, last: bool = False) -> dict[str, Any]:
    check_rank(x, axes + 2, f"a pool over {axes} axes")
    sizes = convert_to_list(known(output_size), axes, "output_size", lambda size: size)
    own = x.shape[1:-1] if last else x.shape[2:]
    return {"ksize": [kept if size is None else int(size) for size, kept in zip(sizes, own)], "adaptive": True}


def adaptive_avg_pool1d(x: Value, output_size: Any, name: str | None = None) -> Value:
    """The means of windows that are chosen to give that size."""
    return _run(1, x, {**_adaptive(1, x, output_size), "pooling_type": "avg"})


def _for_axes(axes: int) -> list[Any]:
    """The functions whose arguments are the same for any number of axes."""

    def avg_pool(
        x: Value,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = _LAYOUTS[axes],
        name: str | None = None,
    ) -> Value:
        """The mean of each window. With `exclusive`, the padding is left out of the count.

        `divisor_override` multiplies that by the window's size over the divisor.
        """
        attrs = _window(axes, kernel_size, stride, padding, ceil_mode, data_format)
        return _avg_pool(axes, x, exclusive, divisor_override, attrs)

    def max_pool(
        x: Value,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = _LAYOUTS[axes],
        name: str | None = None,
    ) -> Any:
        """The maximum of each window; with `return_mask`, also its place in its channel."""
        return _max_pool(axes, x, return_mask, _window(axes, kernel_size, stride, padding, ceil_mode, data_format))

    def adaptive_avg_pool(
        x: Value, output_size: Any, data_format: str = _LAYOUTS[axes], name: str | None = None
    ) -> Value:
        """The means of windows that are chosen to give that size. None keeps an axis as it is."""
        attrs = _adaptive(axes, x, output_size, channels_last(data_format, axes))
        return _run(axes, x, {**attrs, "pooling_type": "avg", "data_format": data_format})

    def adaptive_max_pool(x: Value, output_size: Any, return_mask: bool = False, name: str | None = None) -> Any:
        """The maxima of windows that are chosen to give that size; with `return_mask`, also their places."""
        results = _run(axes, x, _adaptive(axes, x, output_size), True)
        return results if return_mask else results[0]

    def max_unpool(
        x: Value,
        indices: Value,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Size = 0,
        data_format: str = _LAYOUTS[axes],
        output_size: Any = None,
        name: str | None = None,
    ) -> Value:
        """Puts a pool's maxima back in their places, among zeros."""
        if channels_last(data_format, axes):
            raise ValueError("max_unpool needs the channels before the spatial axes")
        window = _window(axes, kernel_size, stride, padding, False, data_format)
        attrs = {name: window[name] for name in ("ksize", "strides", "paddings")}
        if output_size is not None:
            attrs["output_size"] = known(output_size)[-axes:]
        elif min(x.shape[2:]) >= 0:
            steps = zip(x.shape[2:], *attrs.values())
            attrs["output_size"] = [(size - 1) * step - 2 * margin + taps for size, taps, step, margin in steps]
        inputs = {"X": x, "Indices": converted(indices, "int32")}
        if axes > 1:
            return call("unpool" if axes == 2 else "unpool3d", inputs, {**attrs, "unpooling_type": "max"})
        rows = {slot: manipulation.unsqueeze(each, 2) for slot, each in inputs.items()}
        return manipulation.squeeze(call("unpool", rows, {**as_one_row(attrs), "unpooling_type": "max"}), 2)

    functions: list[Any] = [adaptive_max_pool, max_unpool, avg_pool, max_pool, adaptive_avg_pool]
    for function in functions:
        function.__name__ = function.__qualname__ = f"{function.__name__}{axes}d"
    return functions


adaptive_max_pool1d, max_unpool1d = _for_axes(1)[:2]
adaptive_max_pool2d, max_unpool2d, avg_pool2d, max_pool2d, adaptive_avg_pool2d = _for_axes(2)
adaptive_max_pool3d, max_unpool3d, avg_pool3d, max_pool3d, adaptive_avg_pool3d = _for_axes(3)
