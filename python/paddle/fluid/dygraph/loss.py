"""Layer objects that give a loss."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import layers
from ..framework import DTypeLike, Variable
from ..layers.sampled_losses import NoiseContrast
from .layers import Layer


def checked_reduction(reduction: str) -> str:
    """Refuses anything but "mean", "sum" and "none"."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    return reduction


class _Loss(Layer):
    def __init__(self, reduction: str = "mean") -> None:
        super().__init__()
        self.reduction = checked_reduction(reduction)

    def _reduced(self, losses: Variable) -> Variable:
        if self.reduction == "none":
            return losses
        return layers.reduce_sum(losses) if self.reduction == "sum" else layers.reduce_mean(losses)


class MSELoss(_Loss):
    """The squared differences."""

    def forward(self, input: Variable, label: Variable) -> Variable:
        return self._reduced(layers.square_error_cost(input, label))


class L1Loss(_Loss):
    """The absolute differences."""

    def forward(self, input: Variable, label: Variable) -> Variable:
        return self._reduced(layers.abs(layers.elementwise_sub(input, label)))


class BCELoss(_Loss):
    """The binary cross entropy of probabilities, each times its `weight`."""

    def __init__(self, weight: Variable | None = None, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.weight = weight

    def forward(self, input: Variable, label: Variable) -> Variable:
        losses = self._helper.call("bce_loss", {"X": input, "Label": label})
        return self._reduced(losses if self.weight is None else layers.elementwise_mul(losses, self.weight))


class NLLLoss(_Loss):
    """Minus the label's score on axis 1, times its class's `weight`. A mean divides by the sum of those weights."""

    def __init__(self, weight: Variable | None = None, reduction: str = "mean", ignore_index: int = -100) -> None:
        super().__init__(reduction)
        self.weight, self.ignore_index = weight, ignore_index

    def forward(self, input: Variable, label: Variable) -> Variable:
        inputs = {"X": input, "Label": label, "Weight": self.weight}
        attrs = {"reduction": self.reduction, "ignore_index": self.ignore_index}
        return self._helper.call_many("nll_loss", inputs, attrs, ["Out", "Total_weight"])[0]


class NCE(Layer):
    """Noise-contrastive estimation, as `layers.nce`. As in Paddle, it has a bias only if `bias_attr` is given."""

    def __init__(
        self,
        num_total_classes: int,
        dim: int,
        sample_weight: Variable | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        num_neg_samples: int | None = None,
        sampler: str = "uniform",
        custom_dist: Sequence[float] | None = None,
        seed: int = 0,
        is_sparse: bool = False,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._sample_weight = sample_weight
        self._contrast = NoiseContrast(
            self._helper, num_total_classes, num_neg_samples, sampler, custom_dist, seed, is_sparse
        )
        self.weight = self.create_parameter([num_total_classes, dim], param_attr)
        self.bias = self.create_parameter([num_total_classes, 1], bias_attr or False, is_bias=True)

    def forward(self, input: Variable, label: Variable, sample_weight: Variable | None = None) -> Variable:
        weights = self._sample_weight if sample_weight is None else sample_weight
        return self._contrast(input, label, self.weight, self.bias, weights)
