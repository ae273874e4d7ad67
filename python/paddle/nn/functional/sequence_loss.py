"""Losses that sum over all the alignments of two sequences."""

from __future__ import annotations

from ...tensor import gathering, manipulation, math, stat
from ...tensor.dispatch import Value
from ...tensor.operands import converted, size_of
from .calling import call_layer
from .common import one_hot
from .regression import reduced

__all__ = ["ctc_loss", "rnnt_loss"]


def ctc_loss(
    log_probs: Value,
    labels: Value,
    input_lengths: Value,
    label_lengths: Value,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
) -> Value:
    """The CTC loss of [steps, batch, classes] logits. A mean first divides each loss by its label's length."""
    inputs = {"Logits": log_probs, "Label": labels, "LogitsLength": input_lengths, "LabelLength": label_lengths}
    attrs = {"blank": blank, "norm_by_times": norm_by_times}
    losses = manipulation.squeeze(call_layer("warpctc", inputs, attrs, "Loss", ["WarpCTCGrad"]), -1)
    if reduction == "mean":
        losses = losses / converted(label_lengths, losses.dtype).clip(1)
    return reduced(losses, reduction)


def rnnt_loss(
    input: Value,
    label: Value,
    input_lengths: Value,
    label_lengths: Value,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
    name: str | None = None,
) -> Value:
    """A transducer's loss, from [batch, steps, labels + 1, classes] log-probabilities.

    `fastemit_lambda` adds that share to the gradient of emitting a label. A graph must know the number of steps.
    """
    if len(input.shape) != 4 or input.shape[1] < 1:
        raise ValueError(f"rnnt_loss needs an input of 4 axes with a known number of steps, not {list(input.shape)}")
    chosen = converted(one_hot(label, size_of(input, 3)), input.dtype).unsqueeze(1)
    emits = stat.sum(input[:, :, :-1] * chosen, -1)
    emits = emits + (emits - emits.detach()) * fastemit_lambda
    waits = input[..., blank]
    # The score of emitting the first u labels within one step.
    runs = math.cumsum(manipulation.concat([waits[:, :, :1].detach().clip(0, 0), emits], 2), 2)
    ends: list[Value] = []  # For each step and u, the score of leaving the step after u labels.
    for run, wait in zip(manipulation.unbind(runs, 1), manipulation.unbind(waits, 1)):
        ends.append(run + wait + math.logcumsumexp(ends[-1] - run, 1) if ends else run + wait)
    places = converted((input_lengths - 1) * size_of(input, 2) + label_lengths, "int64")
    totals = gathering.index_sample(manipulation.stack(ends, 1).flatten(1), places.unsqueeze(1))
    return reduced(-totals.squeeze(1), reduction)
