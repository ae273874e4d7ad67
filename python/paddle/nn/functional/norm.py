"""Normalisations."""

from __future__ import annotations

from collections.abc import Sequence

from ...fluid.dygraph.normalization import as_shape
from ...fluid.layer_helper import LayerHelper
from ...fluid.layers.normalization import normalize_batch, normalize_last_axes
from ...fluid.layers.utils import split_number
from ...tensor import manipulation
from ...tensor.dispatch import Value, adopt, call, is_eager
from ...tensor.operands import sizes_of
from .calling import call_layer, channels_last

__all__ = ["batch_norm", "instance_norm", "layer_norm", "local_response_norm"]


_UNNUMBERED = LayerHelper("norm", name="norm")


def _helper(layer: str, x: Value) -> LayerHelper:
    """An eager call must not use up a name, which the next layer's parameters would have had."""
    return _UNNUMBERED if is_eager(x) else LayerHelper(layer)


def batch_norm(
    x: Value,
    running_mean: Value,
    running_var: Value,
    weight: Value = None,
    bias: Value = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-05,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Value:
    """Normalises each channel by the batch's statistics, which move the running ones, or else by those.

    `use_global_stats` chooses the running ones; if it is None, they serve outside training.
    """
    tensor, attr = split_number(momentum, "MomentumTensor", "momentum")
    inputs = {"X": x, "Scale": weight, "Bias": bias, "Mean": running_mean, "Variance": running_var, **tensor}
    attrs = {
        **attr,
        "epsilon": epsilon,
        "is_test": not training,
        "data_layout": "NHWC" if channels_last(data_format) else "NCHW",
        "use_global_stats": bool(not training if use_global_stats is None else use_global_stats),
        "trainable_statistics": use_global_stats is not None and not use_global_stats,
    }
    return adopt(normalize_batch(_helper("batch_norm", x), inputs, attrs))


def layer_norm(
    x: Value,
    normalized_shape: int | Sequence[int],
    weight: Value = None,
    bias: Value = None,
    epsilon: float = 1e-05,
    name: str | None = None,
) -> Value:
    """Normalises over the last axes, which have `normalized_shape`."""
    return adopt(normalize_last_axes(_helper("layer_norm", x), x, as_shape(normalized_shape), weight, bias, epsilon))


def instance_norm(
    x: Value,
    running_mean: Value = None,
    running_var: Value = None,
    weight: Value = None,
    bias: Value = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-05,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Value:
    """Normalises each channel of each sample. As in Paddle, it neither reads nor moves the running statistics."""
    if not use_input_stats:
        raise NotImplementedError("instance_norm always uses the input's statistics; use batch_norm for running ones")
    if channels_last(data_format):
        first = manipulation.moveaxis(x, -1, 1)
        return manipulation.moveaxis(instance_norm(first, weight=weight, bias=bias, eps=eps), 1, -1)
    inputs = {"X": x, "Scale": weight, "Bias": bias}
    return call_layer("instance_norm", inputs, {"epsilon": eps}, "Y", ["SavedMean", "SavedVariance"])


def local_response_norm(
    x: Value,
    size: int,
    alpha: float = 0.0001,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Value:
    """x / (k + alpha * the mean of x^2 over `size` neighbouring channels)^beta."""
    if len(x.shape) < 3:
        raise ValueError(f"the input of local_response_norm must have at least 3 axes, not the shape {list(x.shape)}")
    # The channels become the rows of an image.
    if channels_last(data_format):
        squares = manipulation.flatten(x * x, 1, -2).unsqueeze(-1)
    else:
        squares = manipulation.flatten(x * x, 2).unsqueeze(1)
    attrs = {"ksize": [size, 1], "paddings": [size // 2, (size - 1) // 2, 0, 0], "pooling_type": "avg"}
    means = call("pool2d", {"X": squares}, {**attrs, "exclusive": False})
    return (means.reshape(sizes_of(x)) * alpha + k) ** -beta * x
