"""Normalisations."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from ...fluid.dygraph import normalization
from ...fluid.dygraph.normalization import as_shape, scale_and_bias
from ...fluid.layers.normalization import create_moving_statistics, normalize_batch
from ...framework.dtypes import get_default_dtype
from ...tensor.creation import ones_like, zeros_like
from ...tensor.dispatch import Value, adopt, composed, is_eager
from .. import functional as F
from ..functional.calling import call_layer, channels_last, check_rank
from .layers import Layer
from .wrapping import layer_of, publish

LocalResponseNorm = layer_of("LocalResponseNorm", F.local_response_norm, "input")


class BatchNorm(normalization.BatchNorm, Layer):
    """Fluid's BatchNorm, for any number of spatial axes and with an activation."""

    forward = composed(normalization.BatchNorm.forward)


class SpectralNorm(normalization.SpectralNorm, Layer):
    """Divides a weight by an estimate of its greatest singular value, as a matrix whose rows are along `dim`."""

    @composed
    def forward(self, x: Value) -> Value:
        return super().forward(x)


class _BatchNormBase(Layer):
    _ranks: tuple[int, ...] = (2, 3, 4, 5)

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._num_features, self._momentum, self._epsilon = num_features, momentum, epsilon
        self._data_format, self._use_global_stats = data_format, use_global_stats
        self.weight, self.bias = scale_and_bias(self, num_features, weight_attr, bias_attr)
        names = (name and f"{name}_mean", name and f"{name}_variance")
        self._mean, self._variance = adopt(create_moving_statistics(self._helper, num_features, self._dtype, names))

    def forward(self, input: Value) -> Value:
        if len(input.shape) not in self._ranks:
            check_rank(input, self._ranks[-1], type(self).__name__)
        settings = (self.training, self._momentum, self._epsilon, self._data_format, self._use_global_stats)
        return F.batch_norm(input, self._mean, self._variance, self.weight, self.bias, *settings)

    def extra_repr(self) -> str:
        return f"num_features={self._num_features}, momentum={self._momentum}, epsilon={self._epsilon}"


class _InstanceNormBase(Layer):
    _ranks: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-05,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._num_features, self._epsilon, self._data_format = num_features, epsilon, data_format
        self.scale, self.bias = scale_and_bias(self, num_features, weight_attr, bias_attr)

    def forward(self, input: Value) -> Value:
        if len(input.shape) not in self._ranks:
            check_rank(input, self._ranks[-1], type(self).__name__)
        return F.instance_norm(
            input, None, None, self.scale, self.bias, eps=self._epsilon, data_format=self._data_format
        )

    def extra_repr(self) -> str:
        return f"num_features={self._num_features}, epsilon={self._epsilon}"


def _for_layout(constructor: Any, layout: str) -> Any:
    """The same constructor with another default for `data_format`."""
    defaults = tuple(layout if default == "NCHW" else default for default in constructor.__defaults__)
    return type(constructor)(constructor.__code__, globals(), "__init__", defaults, constructor.__closure__)


class BatchNorm1D(_BatchNormBase):
    """Normalises each channel of rows or signals by the batch's statistics, or after `eval()` by the moving ones."""

    _ranks = (2, 3)
    __init__ = _for_layout(_BatchNormBase.__init__, "NCL")


class BatchNorm2D(_BatchNormBase):
    """Normalises each channel of images by the batch's statistics, or after `eval()` by the moving ones."""

    _ranks = (4,)


class BatchNorm3D(_BatchNormBase):
    """Normalises each channel of volumes by the batch's statistics, or after `eval()` by the moving ones."""

    _ranks = (5,)
    __init__ = _for_layout(_BatchNormBase.__init__, "NCDHW")


class SyncBatchNorm(_BatchNormBase):
    """Batch normalisation with the statistics of all ranks' batches."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format, None, name)

    def forward(self, x: Value) -> Value:
        from ...distributed import job, replication

        if job.size() == 1 or not self.training or self._use_global_stats:
            return super().forward(x)
        if not is_eager(x):
            program = x.block.program
            mark = program._replication or replication.Replication(averages=False)
            program._replication = dataclasses.replace(mark, sync_batch_norm=True)
            return super().forward(x)
        scale = ones_like(self._mean) if self.weight is None else self.weight
        bias = zeros_like(self._mean) if self.bias is None else self.bias
        inputs = {"X": x, "Scale": scale, "Bias": bias, "Mean": self._mean, "Variance": self._variance}
        layout = "NHWC" if channels_last(self._data_format) else "NCHW"
        attrs = {"momentum": self._momentum, "epsilon": self._epsilon, "data_layout": layout}
        with job.within(job.open_step(), in_step=True):
            frozen = {"is_test": False, "use_global_stats": False}
            return adopt(normalize_batch(self._helper, inputs, {**attrs, **frozen}, op_type="team_batch_norm"))

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """The model, with each BatchNorm1D, 2D and 3D changed into this class."""
        for each in layer.sublayers(include_self=True):
            if isinstance(each, _BatchNormBase):
                each.__class__ = cls
        return layer


class InstanceNorm1D(_InstanceNormBase):
    """Normalises each channel of each signal."""

    _ranks = (2, 3)
    __init__ = _for_layout(_InstanceNormBase.__init__, "NCL")


class InstanceNorm2D(_InstanceNormBase):
    """Normalises each channel of each image."""

    _ranks = (4,)


class InstanceNorm3D(_InstanceNormBase):
    """Normalises each channel of each volume."""

    _ranks = (5,)
    __init__ = _for_layout(_InstanceNormBase.__init__, "NCDHW")


class LayerNorm(Layer):
    """Normalises over the last axes, which have `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._normalized_shape, self._epsilon = as_shape(normalized_shape), epsilon
        self.weight, self.bias = scale_and_bias(self, math.prod(self._normalized_shape), weight_attr, bias_attr)

    def forward(self, input: Value) -> Value:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return f"normalized_shape={self._normalized_shape}, epsilon={self._epsilon}"


class GroupNorm(Layer):
    """Normalises each group of channels of each sample. An attr of False gives a parameter that is not trained."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._num_groups, self._num_channels, self._epsilon = num_groups, num_channels, epsilon
        self._layout = "NHWC" if channels_last(data_format) else "NCHW"
        self.weight, self.bias = scale_and_bias(self, num_channels, weight_attr or None, bias_attr or None)
        self.weight.stop_gradient |= weight_attr is False
        self.bias.stop_gradient |= bias_attr is False

    def forward(self, input: Value) -> Value:
        inputs = {"X": input, "Scale": self.weight, "Bias": self.bias}
        attrs = {"epsilon": self._epsilon, "groups": self._num_groups, "data_layout": self._layout}
        return call_layer("group_norm", inputs, attrs, "Y", ["Mean", "Variance"])

    def extra_repr(self) -> str:
        return f"num_groups={self._num_groups}, num_channels={self._num_channels}, epsilon={self._epsilon}"


__all__ = publish(globals())
