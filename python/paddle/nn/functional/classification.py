"""Losses of scores for classes."""

from __future__ import annotations

import functools
from typing import Any

from ...fluid import _core
from ...fluid.dygraph.loss import checked_reduction
from ...tensor import elementwise, gathering, manipulation, stat
from ...tensor.classes import Tensor
from ...tensor.dispatch import PADDLE2, Value, call, call_many, is_eager
from ...tensor.operands import axis_of, converted, like, size_of, sizes_of
from .activation import log_sigmoid, relu
from .calling import call_layer
from .common import label_smooth, one_hot
from .regression import reduced

__all__ = [
    *("binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "dice_loss", "hsigmoid_loss"),
    *("log_loss", "margin_cross_entropy", "multi_label_soft_margin_loss", "multi_margin_loss", "nll_loss"),
    *("sigmoid_focal_loss", "softmax_with_cross_entropy"),
]


@functools.lru_cache(maxsize=64)
def _mean_cross_entropy(axis: int, ignore_index: int) -> Any:
    attrs, outputs = {"axis": axis, "ignore_index": ignore_index}, dict.fromkeys(["Loss", "Softmax", "Shares"])
    return _core.function_of_op("mean_cross_entropy", [("Logits", 1), ("Label", 1)], attrs, outputs, Tensor)


def _entropies(logits: Value, label: Value, **attrs: Any) -> list[Value]:
    """The losses, with the axis of classes as 1, and the softmax."""
    if not attrs["soft_label"] and len(label.shape) < len(logits.shape):
        label = manipulation.unsqueeze(label, attrs["axis"])
    return call_many("softmax_with_cross_entropy", {"Logits": logits, "Label": label}, attrs, Loss=None, Softmax=None)


def softmax_with_cross_entropy(
    logits: Value,
    label: Value,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """-log softmax(logits) at each label; with `return_softmax`, also the softmax. It is always stable."""
    loss, softmax = _entropies(logits, label, soft_label=soft_label, ignore_index=ignore_index, axis=axis)
    return (loss, softmax) if return_softmax else loss


def cross_entropy(
    input: Value,
    label: Value,
    weight: Value = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Value:
    """-log softmax(input) at each label, times its class's `weight`. A mean divides by the sum of those weights.

    With `soft_label` the labels are distributions. Without `use_softmax` the input is one too.
    """
    plain = weight is None and use_softmax and not soft_label and not label_smoothing
    if plain and reduction == "mean" and is_eager(input) and is_eager(label):
        return _mean_cross_entropy(axis, ignore_index)(input, label)[0]
    if soft_label and ignore_index >= 0:
        raise ValueError("ignore_index needs labels that are class numbers, not soft ones")
    axis, rank = axis_of(input, axis), len(input.shape)
    squeezes = not soft_label and not label_smoothing and len(label.shape) < rank
    shares = None  # What each loss counts for in a mean.
    if not soft_label and (len(label.shape) < rank or label.shape[axis] == 1 or not label_smoothing):
        label = manipulation.unsqueeze(label, axis) if len(label.shape) < rank else label
        counted = elementwise.not_equal(label, ignore_index)
        shares, classes = converted(counted, input.dtype), converted(counted, label.dtype) * label
        if label_smoothing:
            label = one_hot(manipulation.squeeze(classes, axis), size_of(input, axis)).moveaxis(-1, axis)
        elif weight is not None:
            shares = shares * gathering.gather(weight, classes.flatten()).reshape(
                [size_of(label, i) for i in range(rank)]
            )
    if label_smoothing:
        smooth = label_smooth(converted(label, input.dtype).moveaxis(axis, -1), epsilon=label_smoothing)
        label, soft_label = smooth.moveaxis(-1, axis), True
    if soft_label and weight is not None:
        expected = stat.sum(weight.reshape([-1] + [1] * (rank - axis - 1)) * label, axis, keepdim=True)
        shares = expected if shares is None else shares * expected
    attrs = {"soft_label": soft_label, "ignore_index": ignore_index, "axis": axis, "use_softmax": bool(use_softmax)}
    losses = _entropies(input, label, **attrs)[0]
    if shares is not None and not plain:
        losses = losses * shares
    if checked_reduction(reduction) == "mean" and shares is not None:
        total = stat.sum(shares)
        return stat.sum(losses) / gathering.where(total == 0, like(1, total), total)
    return reduced(manipulation.squeeze(losses, axis) if squeezes else losses, reduction)


def nll_loss(
    input: Value,
    label: Value,
    weight: Value = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Value:
    """Minus the label's score on axis 1, times its class's `weight`. A mean divides by the sum of those weights."""
    if len(input.shape) not in (1, 2, 4) and not is_eager(input):  # Paddle's op takes only rows and images.
        loss = nll_loss(input.flatten(2).unsqueeze(2), label.flatten(1).unsqueeze(1), weight, ignore_index, reduction)
        return loss.reshape(sizes_of(label)) if reduction == "none" else loss
    attrs = {"reduction": checked_reduction(reduction), "ignore_index": ignore_index, **PADDLE2}
    return call_many("nll_loss", {"X": input, "Label": label, "Weight": weight}, attrs, Out=None, Total_weight=None)[0]


def binary_cross_entropy(
    input: Value, label: Value, weight: Value = None, reduction: str = "mean", name: str | None = None
) -> Value:
    """-label log(input) - (1 - label) log(1 - input), times `weight`."""
    losses = call("bce_loss", {"X": input, "Label": label})
    return reduced(losses if weight is None else losses * weight, reduction)


def _logistic(logit: Value, label: Value) -> Value:
    return call("sigmoid_cross_entropy_with_logits", {"X": logit, "Label": label})


def binary_cross_entropy_with_logits(
    logit: Value,
    label: Value,
    weight: Value = None,
    reduction: str = "mean",
    pos_weight: Value = None,
    name: str | None = None,
) -> Value:
    """binary_cross_entropy of sigmoid(logit). `pos_weight` is the weight of a label of 1 against that of a 0."""
    losses = _logistic(logit, label)
    if pos_weight is not None:
        losses = losses * ((pos_weight - 1) * label + 1)
    return reduced(losses if weight is None else losses * weight, reduction)


def sigmoid_focal_loss(
    logit: Value,
    label: Value,
    normalizer: Value = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Value:
    """The logistic loss times (1 - the truth's probability)^gamma, and by alpha or 1 - alpha, over `normalizer`."""
    missed = label + elementwise.sigmoid(logit) * (1 - label * 2)
    losses = _logistic(logit, label) * (label * (2 * alpha - 1) + (1 - alpha)) * missed**gamma
    return reduced(losses if normalizer is None else losses / normalizer, reduction)


def log_loss(input: Value, label: Value, epsilon: float = 0.0001, name: str | None = None) -> Value:
    """The binary cross entropy of each element, with `epsilon` added to each probability."""
    return call("log_loss", {"Predicted": input, "Labels": label}, {"epsilon": epsilon}, "Loss")


def multi_label_soft_margin_loss(
    input: Value, label: Value, weight: Value = None, reduction: str = "mean", name: str | None = None
) -> Value:
    """The mean over the last axis of the logistic losses, each times its `weight`."""
    losses = (label - 1) * log_sigmoid(-input) - label * log_sigmoid(input)
    return reduced(stat.mean(losses if weight is None else losses * weight, -1), reduction)


def _truth(scores: Value, label: Value) -> Value:
    return converted(one_hot(label.flatten(), size_of(scores, -1)), scores.dtype)


def multi_margin_loss(
    input: Value,
    label: Value,
    p: int = 1,
    margin: float = 1.0,
    weight: Value = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Value:
    """The mean over the classes of (the label's `weight` * by how much each other one is within the margin)^p."""
    truth = _truth(input, label)
    excess = relu(input - stat.sum(input * truth, 1, keepdim=True) + margin) * (1 - truth)
    if weight is not None:
        excess = excess * stat.sum(truth * weight.flatten(), 1, keepdim=True)
    return reduced(stat.mean(excess**p, 1), reduction)


def margin_cross_entropy(
    logits: Value,
    label: Value,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: Any = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Any:
    """The cross entropy of scaled cosines, where the label's becomes cos(margin1 angle + margin2) - margin3."""
    if group:
        raise NotImplementedError("margin_cross_entropy: a group needs several processes, which Oarlock does not have")
    truth = _truth(logits, label)
    own = stat.sum(logits * truth, 1, keepdim=True)
    moved = own if (margin1, margin2) == (1, 0) else (own.acos() * margin1 + margin2).cos()
    scores = (logits + truth * (moved - own - margin3)) * scale
    losses, softmax = softmax_with_cross_entropy(scores, label, return_softmax=True)
    loss = reduced(losses, reduction or "none")
    return (loss, softmax) if return_softmax else loss


def dice_loss(input: Value, label: Value, epsilon: float = 1e-05, name: str | None = None) -> Value:
    """The mean over the batch of 1 - 2 overlap / (size of `input` + size of the one-hot `label`)."""
    truth, axes = _truth(input, label).reshape(sizes_of(input)), list(range(1, len(input.shape)))
    return stat.mean(1 - stat.sum(input * truth, axes) * 2 / (stat.sum(input + truth, axes) + epsilon))


def hsigmoid_loss(
    input: Value,
    label: Value,
    num_classes: int,
    weight: Value,
    bias: Value = None,
    path_table: Value = None,
    path_code: Value = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Value:
    """The logistic losses along each label's path in a binary tree: the complete one, or that of the tables."""
    inputs = {"X": input, "W": weight, "Bias": bias, "Label": label, "PathTable": path_table, "PathCode": path_code}
    attrs = {"num_classes": num_classes, "is_sparse": is_sparse}
    return call_layer("hierarchical_sigmoid", inputs, attrs, scratch=["PreOut", "W_Out"])
