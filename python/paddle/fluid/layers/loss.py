"""Losses. Labels and targets get no gradient, except from the losses of a difference."""

from __future__ import annotations

from typing import Any

from ..framework import DTypeLike, Variable
from ..framework.eager import is_eager
from ..layer_helper import LayerHelper, call
from .dense import matmul
from .elementwise import equal
from .indexing import one_hot
from .ops import square
from .reductions import reduce_mean, reduce_sum
from .sampled_losses import hsigmoid, nce, sampled_softmax_with_cross_entropy
from .shapes import reshape
from .tagging import edit_distance, warpctc  # noqa: F401
from .tensor import fill_constant, zeros_like

__all__ = [
    "bpr_loss",
    "center_loss",
    "cross_entropy",
    "dice_loss",
    "hsigmoid",
    "huber_loss",
    "kldiv_loss",
    "label_smooth",
    "log_loss",
    "margin_rank_loss",
    "mse_loss",
    "nce",
    "npair_loss",
    "rank_loss",
    "sampled_softmax_with_cross_entropy",
    "sigmoid_cross_entropy_with_logits",
    "smooth_l1",
    "softmax_with_cross_entropy",
    "square_error_cost",
    "teacher_student_sigmoid_loss",
]

kIgnoreIndex = -100


def softmax_with_cross_entropy(
    logits: Variable,
    label: Variable,
    soft_label: bool = False,
    ignore_index: int = kIgnoreIndex,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """-log softmax(logits) at each label; with `return_softmax`, also the softmax. It is always stable."""
    attrs = {
        "soft_label": soft_label,
        "ignore_index": ignore_index,
        "numeric_stable_mode": numeric_stable_mode,
        "axis": axis,
    }
    softmax, loss = LayerHelper("softmax_with_cross_entropy").call_many(
        "softmax_with_cross_entropy", {"Logits": logits, "Label": label}, attrs, ["Softmax", "Loss"]
    )
    return (loss, softmax) if return_softmax else loss


def cross_entropy(
    input: Variable, label: Variable, soft_label: bool = False, ignore_index: int = kIgnoreIndex
) -> Variable:
    """-log input at each label, where the last axis of `input` holds probabilities."""
    if not soft_label:
        return cross_entropy2(input, label, ignore_index)
    return call(
        "cross_entropy", {"X": input, "Label": label}, {"soft_label": True, "ignore_index": ignore_index}, slot="Y"
    )


def cross_entropy2(input: Variable, label: Variable, ignore_index: int = kIgnoreIndex) -> Variable:
    return LayerHelper("cross_entropy2").call_many(
        "cross_entropy2", {"X": input, "Label": label}, {"ignore_index": ignore_index}, ["Y", "XShape", "MatchX"]
    )[0]


def sigmoid_cross_entropy_with_logits(
    x: Variable, label: Variable, ignore_index: int = kIgnoreIndex, name: str | None = None, normalize: bool = False
) -> Variable:
    """With `normalize`, each loss is divided by the number of labels that are not ignored."""
    attrs = {"ignore_index": ignore_index, "normalize": normalize}
    return call("sigmoid_cross_entropy_with_logits", {"X": x, "Label": label}, attrs, name=name)


def square_error_cost(input: Variable, label: Variable) -> Variable:
    """(input - label)^2, element by element."""
    helper = LayerHelper("square_error_cost")
    return helper.call("square", {"X": helper.call("elementwise_sub", {"X": input, "Y": label})})


def mse_loss(input: Variable, label: Variable) -> Variable:
    """The mean of (input - label)^2."""
    return reduce_mean(square_error_cost(input, label))


def log_loss(input: Variable, label: Variable, epsilon: float = 1e-4, name: str | None = None) -> Variable:
    """The cross entropy of probabilities and binary labels, with `epsilon` inside each logarithm."""
    return call("log_loss", {"Predicted": input, "Labels": label}, {"epsilon": epsilon}, name=name, slot="Loss")


def huber_loss(input: Variable, label: Variable, delta: float) -> Variable:
    """Half the squared error up to `delta`, and linear beyond it, for each element."""
    inputs = {"X": input, "Y": label}
    return LayerHelper("huber_loss").call_many("huber_loss", inputs, {"delta": delta}, ["Residual", "Out"])[1]


def smooth_l1(
    x: Variable,
    y: Variable,
    inside_weight: Variable | None = None,
    outside_weight: Variable | None = None,
    sigma: float | None = None,
) -> Variable:
    """One loss for each row. `inside_weight` scales the differences and `outside_weight` their losses."""
    inputs = {"X": x, "Y": y, "InsideWeight": inside_weight, "OutsideWeight": outside_weight}
    return LayerHelper("smooth_l1_loss").call_many("smooth_l1_loss", inputs, {"sigma": sigma}, ["Diff", "Out"])[1]


def kldiv_loss(x: Variable, target: Variable, reduction: str = "mean", name: str | None = None) -> Variable:
    """`x` holds logarithms of probabilities, and `target` probabilities."""
    return call("kldiv_loss", {"X": x, "Target": target}, {"reduction": reduction}, name=name, slot="Loss")


def rank_loss(label: Variable, left: Variable, right: Variable, name: str | None = None) -> Variable:
    """`label` is the probability that the left one ranks higher."""
    return call("rank_loss", {"Label": label, "Left": left, "Right": right}, name=name)


def margin_rank_loss(
    label: Variable, left: Variable, right: Variable, margin: float = 0.1, name: str | None = None
) -> Variable:
    """`label` is 1 if the left one ranks higher, and else -1."""
    return LayerHelper("margin_rank_loss", name=name).call_many(
        "margin_rank_loss", {"Label": label, "X1": left, "X2": right}, {"margin": margin}, ["Out", "Activated"]
    )[0]


def bpr_loss(input: Variable, label: Variable, name: str | None = None) -> Variable:
    """For each row, the mean of -log sigmoid(the label's score - another class's)."""
    return call("bpr_loss", {"X": input, "Label": label}, name=name, slot="Y")


def teacher_student_sigmoid_loss(
    input: Variable, label: Variable, soft_max_up_bound: float = 15.0, soft_max_lower_bound: float = -15.0
) -> Variable:
    """No gradient reaches an input that is outside the bounds."""
    attrs = {"soft_max_up_bound": soft_max_up_bound, "soft_max_lower_bound": soft_max_lower_bound}
    return call("teacher_student_sigmoid_loss", {"X": input, "Label": label}, attrs, slot="Y")


def label_smooth(
    label: Variable,
    prior_dist: Variable | None = None,
    epsilon: float = 0.1,
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> Variable:
    """(1 - epsilon) label + epsilon prior_dist.

    As in Paddle, it has the type of `label`, not `dtype`, and in a graph it sets `label.stop_gradient`.
    """
    if not 0 <= epsilon <= 1:
        raise ValueError(f"label_smooth: epsilon must be in [0, 1], not {epsilon}")
    if not is_eager(label):
        label.stop_gradient = True
    return call("label_smooth", {"X": label, "PriorDist": prior_dist}, {"epsilon": epsilon}, name=name)


def dice_loss(input: Variable, label: Variable, epsilon: float = 1e-5, name: str | None = None) -> Variable:
    """The mean over the batch of 1 - 2 overlap / (size of `input` + size of the one-hot `label`)."""
    truth = one_hot(label, input.shape[-1]).astype(input.dtype)
    axes = list(range(1, len(input.shape)))
    overlap = reduce_sum(input * truth, axes)
    return reduce_mean(1 - overlap * 2 / (reduce_sum(input, axes) + reduce_sum(truth, axes) + epsilon))


def npair_loss(anchor: Variable, positive: Variable, labels: Variable, l2_reg: float = 0.002) -> Variable:
    """The cross entropy of picking, by inner product, a row of `positive` that has the anchor's label."""
    differences = reshape(labels, [-1, 1]) - reshape(labels, [1, -1])
    same = equal(differences, zeros_like(differences)).astype(anchor.dtype)
    targets = same / reduce_sum(same, 1, keep_dim=True)
    size = reduce_mean(reduce_sum(square(anchor), 1)) + reduce_mean(reduce_sum(square(positive), 1))
    losses = softmax_with_cross_entropy(matmul(anchor, positive, transpose_y=True), targets, soft_label=True)
    return size * (l2_reg / 4) + reduce_mean(losses)


def center_loss(
    input: Variable,
    label: Variable,
    num_classes: int,
    alpha: float | Variable,
    param_attr: Any,
    update_center: bool = True,
) -> Variable:
    """Half the squared distance of each row to its class's centre. Each run moves the centres at the rate `alpha`."""
    helper = LayerHelper("center_loss")
    centers = helper.create_parameter(param_attr, [num_classes, input.shape[1]], input.dtype, stop_gradient=True)
    rate = alpha if isinstance(alpha, Variable) else fill_constant([1], input.dtype, alpha)
    return helper.call_many(
        "center_loss",
        {"X": input, "Label": label, "Centers": centers, "CenterUpdateRate": rate},
        {"cluster_num": num_classes, "need_update": update_center},
        {"SampleCenterDiff": None, "Loss": None, "CentersOut": centers},
    )[1]
