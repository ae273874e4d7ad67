"""Maxima and means over windows."""

from __future__ import annotations

from typing import Any

from ..framework import Variable
from ..layer_helper import LayerHelper, call, constant
from .utils import convert_to_list
from .windows import Padding, Size, is_channels_last, padding_attrs

__all__ = ["adaptive_pool2d", "adaptive_pool3d", "maxout", "pool2d", "pool3d"]


def _pool(
    axes: int, x: Variable, size: Size, stride: Size, padding: Padding, name: str | None, **attrs: Any
) -> Variable:
    if size == -1 and not attrs["global_pooling"]:
        raise ValueError("pool_size must be given, unless global_pooling is set")
    attrs.update(
        padding_attrs(padding, axes, is_channels_last(attrs["data_format"], axes)),
        ksize=convert_to_list(size, axes, "pool_size"),
        strides=convert_to_list(stride, axes, "pool_stride"),
    )
    if attrs["padding_algorithm"] == "VALID" and attrs["ceil_mode"]:
        raise ValueError("ceil_mode would pad the last window, which padding 'VALID' rules out")
    return call(f"pool{axes}d", {"X": x}, attrs, name=name)


def pool2d(
    input: Variable,
    pool_size: Size = -1,
    pool_type: str = "max",
    pool_stride: Size = 1,
    pool_padding: Padding = 0,
    global_pooling: bool = False,
    use_cudnn: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
    exclusive: bool = True,
    data_format: str = "NCHW",
) -> Variable:
    """The "max" or "avg" of each window. With `exclusive`, a mean leaves the padding out of its count."""
    return _pool(
        2,
        input,
        pool_size,
        pool_stride,
        pool_padding,
        name,
        pooling_type=pool_type,
        global_pooling=global_pooling,
        ceil_mode=ceil_mode,
        exclusive=exclusive,
        data_format=data_format,
    )


def pool3d(
    input: Variable,
    pool_size: Size = -1,
    pool_type: str = "max",
    pool_stride: Size = 1,
    pool_padding: Padding = 0,
    global_pooling: bool = False,
    use_cudnn: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
    exclusive: bool = True,
    data_format: str = "NCDHW",
) -> Variable:
    """The "max" or "avg" of each window. With `exclusive`, a mean leaves the padding out of its count."""
    return _pool(
        3,
        input,
        pool_size,
        pool_stride,
        pool_padding,
        name,
        pooling_type=pool_type,
        global_pooling=global_pooling,
        ceil_mode=ceil_mode,
        exclusive=exclusive,
        data_format=data_format,
    )


def _adaptive_pool(axes: int, x: Variable, size: Size, kind: str, require_index: bool, name: str | None) -> Any:
    attrs = {"ksize": convert_to_list(size, axes, "pool_size"), "adaptive": True}
    if kind != "max":
        if require_index:
            raise ValueError("require_index needs pool_type 'max'")
        return call(f"pool{axes}d", {"X": x}, {"pooling_type": kind, **attrs}, name=name)
    helper = LayerHelper(f"max_pool{axes}d_with_index", name=name)
    result, places = helper.call_many(helper.layer_type, {"X": x}, attrs, ["Out", "Mask"])
    return (result, constant(places)) if require_index else result


def adaptive_pool2d(
    input: Variable, pool_size: Size, pool_type: str = "max", require_index: bool = False, name: str | None = None
) -> Any:
    """Pools to an output of `pool_size`. With `require_index`, also gives each maximum's place in its channel."""
    return _adaptive_pool(2, input, pool_size, pool_type, require_index, name)


def adaptive_pool3d(
    input: Variable, pool_size: Size, pool_type: str = "max", require_index: bool = False, name: str | None = None
) -> Any:
    """Pools to an output of `pool_size`. With `require_index`, also gives each maximum's place in its channel."""
    return _adaptive_pool(3, input, pool_size, pool_type, require_index, name)


def maxout(x: Variable, groups: int, name: str | None = None, axis: int = 1) -> Variable:
    """The maximum of each run of `groups` channels."""
    return call("maxout", {"X": x}, {"groups": groups, "axis": axis + len(x.shape) if axis < 0 else axis}, name=name)
