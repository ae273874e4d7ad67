"""Layer objects that normalise."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any

from ..framework import DTypeLike, Variable
from ..initializer import Constant, Normal
from ..layers.normalization import create_moving_statistics, normalize, normalize_batch, normalize_last_axes
from .layers import Layer


def scale_and_bias(layer: Layer, count: int, scale_attr: Any, bias_attr: Any) -> tuple[Any, Any]:
    """Parameters that start as 1 and 0. Each is None if its attr is False."""
    scale = layer.create_parameter([count], scale_attr, layer._dtype, default_initializer=Constant(1.0))
    return scale, layer.create_parameter([count], bias_attr, layer._dtype, is_bias=True)


def as_shape(sizes: Any) -> list[int]:
    """A list of sizes, from one or several."""
    return [int(sizes)] if isinstance(sizes, numbers.Integral) else list(sizes)


class BatchNorm(Layer):
    """Normalises each channel by the batch's statistics, or after `eval()` by the moving ones.

    With `is_test` the layer starts as after `eval()`.
    """

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: DTypeLike = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        super().__init__(dtype=dtype)
        self.training = not is_test
        self._act, self._momentum, self._epsilon, self._data_layout = act, momentum, epsilon, data_layout
        self._use_global_stats, self._trainable_statistics = use_global_stats, trainable_statistics
        self.weight, self.bias = scale_and_bias(self, num_channels, param_attr, bias_attr)
        names = (moving_mean_name, moving_variance_name)
        self._mean, self._variance = create_moving_statistics(
            self._helper, num_channels, dtype, names, do_model_average_for_mean_and_var
        )

    def forward(self, input: Variable) -> Variable:
        inputs = {"X": input, "Scale": self.weight, "Bias": self.bias, "Mean": self._mean, "Variance": self._variance}
        attrs = {
            "momentum": self._momentum,
            "epsilon": self._epsilon,
            "is_test": not self.training,
            "data_layout": self._data_layout,
            "use_global_stats": self._use_global_stats,
            "trainable_statistics": self._trainable_statistics,
        }
        return self._helper.append_activation(normalize_batch(self._helper, inputs, attrs), self._act)


class InstanceNorm(Layer):
    """Normalises each channel of each sample."""

    def __init__(
        self,
        num_channels: int,
        epsilon: float = 1e-05,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._epsilon = epsilon
        self.scale, self.bias = scale_and_bias(self, num_channels, param_attr, bias_attr)

    def forward(self, input: Variable) -> Variable:
        inputs = {"X": input, "Scale": self.scale, "Bias": self.bias}
        outputs = ["SavedMean", "SavedVariance", "Y"]
        return normalize(self._helper, "instance_norm", inputs, {"epsilon": self._epsilon}, outputs)


class LayerNorm(Layer):
    """Normalises over the last axes, which have `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        scale: bool = True,
        shift: bool = True,
        epsilon: float = 1e-05,
        param_attr: Any = None,
        bias_attr: Any = None,
        act: str | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._normalized_shape, self._epsilon, self._act = as_shape(normalized_shape), epsilon, act
        self.weight, self.bias = scale_and_bias(
            self, math.prod(self._normalized_shape), param_attr if scale else False, bias_attr if shift else False
        )

    def forward(self, input: Variable) -> Variable:
        result = normalize_last_axes(self._helper, input, self._normalized_shape, self.weight, self.bias, self._epsilon)
        return self._helper.append_activation(result, self._act)


class GroupNorm(Layer):
    """Normalises each group of channels of each sample. As in Paddle, a scale or bias exists only if it has an attr."""

    def __init__(
        self,
        channels: int,
        groups: int,
        epsilon: float = 1e-05,
        param_attr: Any = None,
        bias_attr: Any = None,
        act: str | None = None,
        data_layout: str = "NCHW",
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._act, self._attrs = act, {"epsilon": epsilon, "groups": groups, "data_layout": data_layout}
        self.weight, self.bias = scale_and_bias(self, channels, param_attr or False, bias_attr or False)

    def forward(self, input: Variable) -> Variable:
        inputs = {"X": input, "Scale": self.weight, "Bias": self.bias}
        result = normalize(self._helper, "group_norm", inputs, self._attrs, ["Mean", "Variance", "Y"])
        return self._helper.append_activation(result, self._act)


class SpectralNorm(Layer):
    """Divides a weight by an estimate of its greatest singular value, as a matrix whose rows are along `dim`."""

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._attrs = {"dim": dim, "power_iters": power_iters, "eps": eps}
        columns = list(weight_shape)
        self.weight_u, self.weight_v = (
            self._helper.create_parameter(None, [size], dtype, False, Normal(), stop_gradient=True)
            for size in (columns.pop(dim), math.prod(columns))
        )

    def forward(self, weight: Variable) -> Variable:
        inputs = {"Weight": weight, "U": self.weight_u, "V": self.weight_v}
        return self._helper.call("spectral_norm", inputs, self._attrs)
