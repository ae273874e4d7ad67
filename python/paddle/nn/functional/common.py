"""Dense layers, embeddings, dropout and padding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...fluid.framework import Variable, mode
from ...fluid.layers.dense import look_up_attrs
from ...tensor import creation, manipulation
from ...tensor.dispatch import Value, call, composed, eagerly
from ...tensor.operands import axes_of, converted, known, like, number, size_of
from .calling import call_layer, channels_last, check_rank

__all__ = [
    *("alpha_dropout", "bilinear", "dropout", "dropout2d", "dropout3d", "embedding", "label_smooth", "linear"),
    *("one_hot", "pad", "zeropad2d"),
]

_linear_at_once = eagerly("linear", "X", "W", "Bias")
_DROPOUT_MODES = {"upscale_in_train": "upscale_in_train", "downscale_in_infer": "downgrade_in_infer"}


def linear(x: Value, weight: Value, bias: Value = None, name: str | None = None) -> Value:
    """x weight + bias, along the last axis. The weight is [in, out]."""
    if mode.now.eager is not False and bias is not None and len(weight.shape) == 2 and bias.shape == weight.shape[1:]:
        result = _linear_at_once(x, weight, bias)
        if result is not NotImplemented:
            return result
    product = call_layer("matmul_v2", {"X": x, "Y": weight}, layer="linear")
    return product if bias is None else call("elementwise_add", {"X": product, "Y": bias})


def bilinear(x1: Value, x2: Value, weight: Value, bias: Value = None, name: str | None = None) -> Value:
    """x1 weight[k] x2 + bias[k] for each k and each pair of rows."""
    return call_layer("bilinear_tensor_product", {"X": x1, "Y": x2, "Weight": weight, "Bias": bias}, layer="bilinear")


def embedding(
    x: Value, weight: Value, padding_idx: int | None = None, sparse: bool = False, name: str | None = None
) -> Value:
    """The rows of `weight` that x names, on a new last axis. `padding_idx` gives zeros."""
    rows = weight.shape[0]
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise ValueError(f"padding_idx must be from {-rows} to {rows - 1}, not {padding_idx}")
    attrs = look_up_attrs(rows, sparse, False, padding_idx)
    return call_layer("lookup_table_v2", {"Ids": x, "W": weight}, attrs, layer="embedding")


def one_hot(x: Value, num_classes: Any, name: str | None = None) -> Value:
    """For each id, a float32 row that is 1 there and 0 elsewhere, on a new last axis."""
    depth = known(num_classes)
    if isinstance(depth, Variable):
        result = call("one_hot_v2", {"X": x, "depth_tensor": converted(depth, "int32")})
    else:
        result = call("one_hot_v2", {"X": x}, {"depth": depth[0] if isinstance(depth, list) else depth})
    result.stop_gradient = True
    return result


def label_smooth(label: Value, prior_dist: Value = None, epsilon: float = 0.1, name: str | None = None) -> Value:
    """(1 - epsilon) label + epsilon prior_dist, which is uniform by default."""
    if not 0 <= epsilon <= 1:
        raise ValueError(f"label_smooth: epsilon must be in [0, 1], not {epsilon}")
    return call("label_smooth", {"X": label, "PriorDist": prior_dist}, {"epsilon": epsilon})


def _rate(p: Any) -> float:
    p = number(p, "p")
    if not 0 <= p <= 1:
        raise ValueError(f"p must be from 0 to 1, not {p}")
    return p


def _drop(x: Value, p: float, training: bool, mode: str) -> Value:
    attrs = {"dropout_prob": p, "is_test": not training, "dropout_implementation": _DROPOUT_MODES[mode]}
    return call_layer("dropout", {"X": x}, attrs, scratch=["Mask"])


@composed
def _ones_along(x: Value, axes: Sequence[int]) -> Value:
    return creation.ones([size_of(x, axis) if axis in axes else 1 for axis in range(len(x.shape))], x.dtype)


def dropout(
    x: Value,
    p: float = 0.5,
    axis: Any = None,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Value:
    """Zeroes elements at random while training. With `axis`, the choice varies only along those axes."""
    if mode not in _DROPOUT_MODES:
        raise ValueError(f"mode must be one of {list(_DROPOUT_MODES)}, not {mode!r}")
    if (p := _rate(p)) == 0:
        return x
    if axis is None or not training:
        return _drop(x, p, training, mode)
    return _drop(_ones_along(x, axes_of(x, axis)), p, True, mode) * x


def _drop_channels(axes: int, x: Value, p: float, training: bool, data_format: str) -> Value:
    check_rank(x, axes + 2, f"dropout{axes}d")
    return dropout(x, p, [0, -1 if channels_last(data_format, axes) else 1], training)


def dropout2d(
    x: Value, p: float = 0.5, training: bool = True, data_format: str = "NCHW", name: str | None = None
) -> Value:
    """Zeroes whole channels of images at random while training."""
    return _drop_channels(2, x, p, training, data_format)


def dropout3d(
    x: Value, p: float = 0.5, training: bool = True, data_format: str = "NCDHW", name: str | None = None
) -> Value:
    """Zeroes whole channels of volumes at random while training."""
    return _drop_channels(3, x, p, training, data_format)


def alpha_dropout(x: Value, p: float = 0.5, training: bool = True, name: str | None = None) -> Value:
    """Dropout for selu: it sets elements to selu's lower limit, and restores a mean of 0 and a variance of 1."""
    if (p := _rate(p)) == 0 or not training:
        return x
    if p == 1:
        return x * 0.0
    limit = -1.7580993408473766
    factor = ((1 - p) * (1 + p * limit**2)) ** -0.5
    return (_drop(x - limit, p, True, "downscale_in_infer") + limit * (1 - p)) * factor


def pad(
    x: Value,
    pad: Any,
    mode: str = "constant",
    value: float = 0.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Value:
    """Adds margins of a "constant", or by "reflect", "replicate" or "circular".

    `pad` has two sizes for each spatial axis, the last axis first; or for a constant, for every axis, the first first.
    """
    sizes, rank, last = known(pad), len(x.shape), channels_last(data_format)
    value = number(value, "value")
    is_list = isinstance(sizes, list)
    if mode == "constant" and is_list and len(sizes) == 2 * rank:
        return call("pad", {"X": x}, {"paddings": sizes, "pad_value": value})
    if not 3 <= rank <= 5 or (len(sizes) if is_list else sizes.shape[0]) not in (2 * rank - 4, -1):
        raise ValueError(f"pad must have two sizes for each spatial axis of the shape {list(x.shape)}, not {pad}")
    added = [axis + (1 if last else 2) for axis in range(5 - rank)]
    inputs = {"X": manipulation.unsqueeze(x, added) if added else x}
    attrs = {"mode": mode, "value": value, "data_format": "NDHWC" if last else "NCDHW"}
    zeros = [0] * 2 * len(added)
    if is_list and not any(isinstance(size, Variable) for size in sizes):
        attrs["paddings"] = sizes + zeros
    else:
        parts = [like(part, x, "int32").reshape([-1]) for part in (sizes if is_list else [sizes]) + zeros]
        inputs["Paddings"] = manipulation.concat(parts)
    padded = call("pad3d", inputs, attrs)
    return manipulation.squeeze(padded, added) if added else padded


def zeropad2d(x: Value, padding: Any, data_format: str = "NCHW", name: str | None = None) -> Value:
    """Adds zeros to the left, right, top and bottom of images."""
    return pad(x, padding, data_format=data_format)
