"""Measures of a model's quality, inside its program."""

from __future__ import annotations

from ..framework import Variable
from ..initializer import Constant
from ..layer_helper import LayerHelper
from .ordering import topk

__all__ = ["accuracy", "auc", "mean_iou"]


def accuracy(
    input: Variable, label: Variable, k: int = 1, correct: Variable | None = None, total: Variable | None = None
) -> Variable:
    """The share of rows whose label is among their `k` best classes. `correct` and `total` receive the counts."""
    helper = LayerHelper("accuracy")
    best, indices = topk(input, k)
    inputs = {"Out": best, "Indices": indices, "Label": label}
    return helper.call_many("accuracy", inputs, None, {"Accuracy": None, "Correct": correct, "Total": total})[0]


def auc(
    input: Variable,
    label: Variable,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
) -> tuple[Variable, Variable, list[Variable]]:
    """The area over all batches, that over the last `slide_steps`, and the four statistics, recent ones first.

    The last column of `input` is the probability of the positive class. Setting the statistics to 0 starts afresh.
    """
    if topk != 1:
        raise NotImplementedError("auc: topk must be 1, since there are only two classes")
    helper = LayerHelper("auc")
    overall, recent = (helper.create_variable_for_type_inference("float64") for _ in range(2))
    bins = num_thresholds + 1
    statistics = []
    for area, steps in ((recent, slide_steps), (overall, 0)):
        shape = [(steps + 1) * bins + 1] if steps else [1, bins]
        positive, negative = (helper.create_global_variable(True, dtype="int64", shape=shape) for _ in range(2))
        for counts in (positive, negative):
            helper.set_variable_initializer(counts, Constant(0))
            statistics.append(counts)
        helper.append_op(
            "auc",
            {"Predict": input, "Label": label, "StatPos": positive, "StatNeg": negative},
            {"AUC": area, "StatPosOut": positive, "StatNegOut": negative},
            {"curve": curve, "num_thresholds": num_thresholds, "slide_steps": steps},
        )
    return overall, recent, statistics


def mean_iou(input: Variable, label: Variable, num_classes: int) -> tuple[Variable, ...]:
    """The mean intersection over union, and each class's counts of wrong and of correct predictions."""
    inputs = {"Predictions": input, "Labels": label}
    outputs = ["OutMeanIou", "OutWrong", "OutCorrect"]
    return tuple(LayerHelper("mean_iou").call_many("mean_iou", inputs, {"num_classes": num_classes}, outputs))
