"""Running sums for click-rate metrics."""

from __future__ import annotations

from ... import layers
from ...framework import Variable

__all__ = ["ctr_metric_bundle"]


def ctr_metric_bundle(input: Variable, label: Variable) -> tuple[Variable, ...]:
    """Sums over all runs so far: of squared errors, absolute errors, predictions, their sigmoids, labels and rows."""
    if list(input.shape[1:]) != list(label.shape[1:]):
        raise ValueError(f"input and label must have one shape, not {list(input.shape)} and {list(label.shape)}")
    predicted, clicked = input.astype("float32"), label.astype("float32")
    error = predicted - clicked
    rows = layers.fill_constant_batch_size_like(label, [-1, 1], "float32", 1)
    totals = []
    for terms in (error * error, layers.abs(error), predicted, layers.sigmoid(predicted), clicked, rows):
        total = layers.create_global_var([1], 0, "float32", persistable=True)
        totals.append(layers.assign(total + layers.reduce_sum(terms), total))
    return tuple(totals)
