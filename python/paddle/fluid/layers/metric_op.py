"""Measures of a model's quality, inside its program."""

from __future__ import annotations

from ..framework import Variable
from ..layer_helper import LayerHelper

__all__ = ["accuracy"]


def accuracy(
    input: Variable, label: Variable, k: int = 1, correct: Variable | None = None, total: Variable | None = None
) -> Variable:
    """The share of rows whose label is among their `k` best classes. `correct` and `total` receive the counts."""
    helper = LayerHelper("accuracy")
    best, indices = LayerHelper("top_k").call_many("top_k", {"X": input}, {"k": k}, ["Out", "Indices"])
    inputs = {"Out": best, "Indices": indices, "Label": label}
    return helper.call_many("accuracy", inputs, None, {"Accuracy": None, "Correct": correct, "Total": total})[0]
