"""Measures of a model's quality that add up over batches."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np

from .fluid import layers
from .fluid import metrics as fluid
from .fluid.framework import Variable
from .tensor.dispatch import call, composed

__all__ = ["Accuracy", "Auc", "Metric", "Precision", "Recall", "accuracy"]


class Metric(abc.ABC):
    """`compute` works on a batch's tensors, `update` adds its results, and `accumulate` gives the measure so far."""

    @abc.abstractmethod
    def reset(self) -> None:
        """Forgets all batches."""

    @abc.abstractmethod
    def update(self, *args: Any) -> Any:
        """Adds a batch."""

    @abc.abstractmethod
    def accumulate(self) -> Any:
        """The measure over all batches since the last reset."""

    @abc.abstractmethod
    def name(self) -> Any:
        """What logs call it."""

    def compute(self, *args: Any) -> Any:
        """The arguments of `update`, from the predictions and labels."""
        return args


def _one_or_all(values: list[float]) -> Any:
    return values[0] if len(values) == 1 else values


class Accuracy(Metric):
    """The share of samples whose label is among their k best classes, for each k of `topk`."""

    total: list[float]
    count: list[int]

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None, *args: Any, **kwargs: Any) -> None:
        self.topk, self.maxk = topk, max(topk)
        self._name = [name or "acc"] if self.maxk == 1 else [f"{name or 'acc'}_top{k}" for k in topk]
        self.reset()

    @composed
    def compute(self, pred: Any, label: Any, *args: Any) -> Any:
        """1 where the class of each rank is the label, which is an index or a one-hot row."""
        ranked = layers.topk(pred, min(self.maxk, pred.shape[-1]) if pred.shape[-1] > 0 else self.maxk)[1]
        if len(label.shape) == len(pred.shape) and label.shape[-1] != 1:
            label = layers.argmax(label, len(label.shape) - 1)
        if len(label.shape) < len(pred.shape):
            label = layers.unsqueeze(label, [len(label.shape)])
        return layers.cast(call("equal", {"X": ranked, "Y": layers.cast(label, "int64")}), "float32")

    def update(self, correct: Any, *args: Any) -> Any:
        """Takes the result of `compute`, and returns the batch's own accuracy."""
        correct = np.asarray(correct)
        samples, hits = int(np.prod(correct.shape[:-1])), [float(correct[..., :k].sum()) for k in self.topk]
        self.total = [total + hit for total, hit in zip(self.total, hits)]
        self.count = [count + samples for count in self.count]
        return _one_or_all([fluid._ratio(hit, samples) for hit in hits])

    def reset(self) -> None:
        self.total = [0.0] * len(self.topk)
        self.count = [0] * len(self.topk)

    def accumulate(self) -> Any:
        return _one_or_all([fluid._ratio(total, count) for total, count in zip(self.total, self.count)])

    def name(self) -> list[str]:
        return self._name


class _FromFluid(Metric):
    _name: str
    eval: Any

    def accumulate(self) -> float:
        return self.eval()

    def name(self) -> str:
        return self._name


class Precision(fluid.Precision, _FromFluid):
    """Of the predictions of at least 0.5, the share whose label is 1."""

    def __init__(self, name: str = "precision", *args: Any, **kwargs: Any) -> None:
        super().__init__(name)

    def update(self, preds: Any, labels: Any) -> None:
        super().update(np.floor(np.asarray(preds) + 0.5), np.asarray(labels))


class Recall(fluid.Recall, _FromFluid):
    """Of the labels that are 1, the share whose prediction rounds to 1."""

    def __init__(self, name: str = "recall", *args: Any, **kwargs: Any) -> None:
        super().__init__(name)

    def update(self, preds: Any, labels: Any) -> None:
        super().update(np.asarray(preds), np.asarray(labels))


class Auc(fluid.Auc, _FromFluid):
    """The area under the ROC or PR curve. The last column of the predictions is the positive class's probability."""

    def __init__(
        self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc", *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(name, curve, num_thresholds)

    def update(self, preds: Any, labels: Any) -> None:
        super().update(np.asarray(preds), np.asarray(labels))


@composed
def accuracy(
    input: Variable,
    label: Variable,
    k: int = 1,
    correct: Variable | None = None,
    total: Variable | None = None,
    name: str | None = None,
) -> Variable:
    """The share of rows whose label is among their `k` best classes, as a tensor without axes."""
    share = layers.accuracy(input, layers.reshape(layers.cast(label, "int64"), [-1, 1]), k, correct, total)
    return layers.reshape(share, [])
