"""Losses of numbers against targets, and of distances against margins."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ...fluid import layers
from ...fluid.dygraph.loss import checked_reduction
from ...tensor import elementwise, gathering, manipulation, stat
from ...tensor.dispatch import Value, call, composed, is_eager
from ...tensor.operands import converted, like, promoted, size_of
from .activation import log_sigmoid, relu
from .calling import call_layer
from .distance import pairwise_distance

__all__ = [
    *("cosine_embedding_loss", "gaussian_nll_loss", "hinge_embedding_loss", "kl_div", "l1_loss"),
    *("margin_ranking_loss", "mse_loss", "npair_loss", "poisson_nll_loss", "smooth_l1_loss", "soft_margin_loss"),
    *("square_error_cost", "triplet_margin_loss", "triplet_margin_with_distance_loss"),
]


def reduced(losses: Value, reduction: str) -> Value:
    """Their "mean" or "sum", or for "none", themselves."""
    if reduction == "mean":
        return stat.mean(losses)
    return stat.sum(losses) if checked_reduction(reduction) == "sum" else losses


def square_error_cost(input: Value, label: Value) -> Value:
    """(input - label)^2."""
    return elementwise.square(elementwise.subtract(input, label))


def mse_loss(input: Value, label: Value, reduction: str = "mean", name: str | None = None) -> Value:
    """The squared differences."""
    return reduced(square_error_cost(input, label), reduction)


def l1_loss(input: Value, label: Value, reduction: str = "mean", name: str | None = None) -> Value:
    """The absolute differences."""
    return reduced(elementwise.abs(elementwise.subtract(input, label)), reduction)


def smooth_l1_loss(
    input: Value, label: Value, reduction: str = "mean", delta: float = 1.0, name: str | None = None
) -> Value:
    """Huber's loss: half the squared difference up to `delta`, and linear beyond."""
    losses = call_layer("huber_loss", {"X": input, "Y": label}, {"delta": delta}, scratch=["Residual"])
    return reduced(losses, reduction)


def kl_div(input: Value, label: Value, reduction: str = "mean", name: str | None = None) -> Value:
    """label (log(label) - input). "batchmean" divides the sum by the size of the first axis."""
    input, label = promoted(input, label)
    losses = call("kldiv_loss", {"X": input, "Target": label}, {"reduction": "none"}, "Loss")
    if reduction != "batchmean":
        return reduced(losses, reduction)
    return stat.sum(losses) / like(size_of(input, 0) if len(input.shape) else 1, losses)


def poisson_nll_loss(
    input: Value,
    label: Value,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-08,
    reduction: str = "mean",
    name: str | None = None,
) -> Value:
    """Minus the log-likelihood of counts under rates, or their logarithms. `full` adds Stirling's log(label!)."""
    losses = input.exp() - label * input if log_input else input - label * (input + epsilon).log()
    if full:
        count = label.clip(1)
        stirling = count * count.log() - count + (count * (2 * math.pi)).log() * 0.5
        losses = losses + stirling * converted(label > 1, losses.dtype)
    return reduced(losses, reduction)


def gaussian_nll_loss(
    input: Value,
    label: Value,
    variance: Value,
    full: bool = False,
    epsilon: float = 1e-06,
    reduction: str = "mean",
    name: str | None = None,
) -> Value:
    """Minus the log-likelihood of the labels under normal distributions. `full` adds the constant."""
    if len(variance.shape) < len(input.shape):
        variance = manipulation.unsqueeze(variance, -1)
    if is_eager(variance) and bool(stat.any(variance < 0)):
        raise ValueError("gaussian_nll_loss: a variance is negative")
    # The limit passes the gradient on.
    variance = variance.detach().clip(epsilon) + (variance - variance.detach())
    losses = (variance.log() + square_error_cost(input, label) / variance) * 0.5
    return reduced(losses + math.log(2 * math.pi) / 2 if full else losses, reduction)


def soft_margin_loss(input: Value, label: Value, reduction: str = "mean", name: str | None = None) -> Value:
    """log(1 + e^(-label input)), for labels of 1 and -1."""
    return reduced(-log_sigmoid(input * converted(label, input.dtype)), reduction)


def margin_ranking_loss(
    input: Value, other: Value, label: Value, margin: float = 0.0, reduction: str = "mean", name: str | None = None
) -> Value:
    """max(margin - label (input - other), 0), for labels of 1 and -1."""
    return reduced(relu(elementwise.subtract(other, input) * label + margin), reduction)


def _by_sign(label: Value, positive: Value, negative: Value) -> Value:
    zero = like(0, positive)
    return gathering.where(label == 1, positive, zero) + gathering.where(label == -1, negative, zero)


def hinge_embedding_loss(
    input: Value, label: Value, margin: float = 1.0, reduction: str = "mean", name: str | None = None
) -> Value:
    """The input where the label is 1, and max(margin - input, 0) where it is -1."""
    return reduced(_by_sign(label, input, relu(margin - input)), reduction)


def cosine_embedding_loss(
    input1: Value, input2: Value, label: Value, margin: float = 0, reduction: str = "mean", name: str | None = None
) -> Value:
    """1 - the rows' cosine where the label is 1, and max(cosine - margin, 0) where it is -1."""
    first, second = (stat.sum(each * each, -1) + 1e-11 for each in (input1, input2))
    cosine = stat.sum(input1 * input2, -1) / (first * second).sqrt()
    return reduced(_by_sign(label, 1 - cosine, relu(cosine - margin)), reduction)


def triplet_margin_with_distance_loss(
    input: Value,
    positive: Value,
    negative: Value,
    distance_function: Callable[[Any, Any], Any] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Value:
    """max(margin + the distance to `positive` - that to `negative`, 0). `swap` also tries that from `positive`."""
    if margin < 0:
        raise ValueError(f"margin cannot be negative, as {margin} is")
    distance = distance_function or pairwise_distance
    far = distance(input, negative)
    if swap:
        far = elementwise.minimum(far, distance(positive, negative))
    return reduced(relu(distance(input, positive) - far + margin), reduction)


def triplet_margin_loss(
    input: Value,
    positive: Value,
    negative: Value,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-06,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Value:
    """triplet_margin_with_distance_loss, where the distance is a p-norm."""
    return triplet_margin_with_distance_loss(
        input, positive, negative, lambda x, y: pairwise_distance(x, y, p, epsilon), margin, swap, reduction
    )


@composed
def npair_loss(anchor: Value, positive: Value, labels: Value, l2_reg: float = 0.002) -> Value:
    """The cross entropy of picking, by inner product, a row of `positive` that has the anchor's label."""
    return manipulation.reshape(layers.npair_loss(anchor, positive, labels, l2_reg), [])
