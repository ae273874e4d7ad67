"""Measures of a model's quality that add up fetched results over batches."""

from __future__ import annotations

import copy
import numbers
from typing import Any

import numpy as np

from .evaluator import DetectionMAP

__all__ = [
    "Accuracy",
    "Auc",
    "ChunkEvaluator",
    "CompositeMetric",
    "DetectionMAP",
    "EditDistance",
    "MetricBase",
    "Precision",
    "Recall",
]


def checked_numbers(value: Any, name: str) -> Any:
    if not isinstance(value, (numbers.Real, np.ndarray)):
        raise ValueError(f"{name} must be a number or a NumPy array, not {type(value).__name__}")
    return value


def checked_number(value: Any, name: str) -> Any:
    if np.size(checked_numbers(value, name)) != 1:
        raise ValueError(f"{name} must be one number, not an array of shape {value.shape}")
    return value


def _paired(preds: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    preds, labels = np.ravel(preds), np.ravel(labels)
    if len(preds) != len(labels):
        raise ValueError(f"there are {len(preds)} predictions but {len(labels)} labels")
    return preds, labels


def _ratio(part: Any, whole: Any) -> Any:
    """0 if `whole` is."""
    return part / whole if whole else part * 0.0


class MetricBase:
    """A metric's state is its attributes whose names do not start with an underscore."""

    def __init__(self, name: str | None) -> None:
        self._name = type(self).__name__ if name is None else str(name)

    def __str__(self) -> str:
        return self._name

    def _states(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def reset(self) -> None:
        """Sets numbers and arrays to 0, and any other state to None."""
        for name, value in self._states().items():
            if isinstance(value, np.ndarray):
                setattr(self, name, np.zeros_like(value))
            else:
                setattr(self, name, type(value)() if isinstance(value, (int, float, np.generic)) else None)

    def get_config(self) -> dict[str, Any]:
        """The name, and a copy of the states."""
        return {"name": self._name, "states": copy.deepcopy(self._states())}

    def update(self, preds: Any, labels: Any) -> None:
        """Counts a batch of predictions and labels."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def eval(self) -> Any:
        """The metric over the batches so far."""
        raise NotImplementedError(f"{type(self).__name__} must define eval")


class CompositeMetric(MetricBase):
    """Several metrics of the same predictions and labels."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self._metrics: list[MetricBase] = []

    def add_metric(self, metric: MetricBase) -> None:
        """Adds a metric that gets every update."""
        if not isinstance(metric, MetricBase):
            raise ValueError(f"a metric must derive from MetricBase, which {type(metric).__name__} does not")
        self._metrics.append(metric)

    def reset(self) -> None:
        for metric in self._metrics:
            metric.reset()

    def update(self, preds: Any, labels: Any) -> None:
        for metric in self._metrics:
            metric.update(preds, labels)

    def eval(self) -> list[Any]:
        return [metric.eval() for metric in self._metrics]


class Precision(MetricBase):
    """Of the predictions that round to 1, the share whose label is 1."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.tp = self.fp = 0

    def update(self, preds: Any, labels: Any) -> None:
        preds, labels = _paired(preds, labels)
        chosen = labels[np.rint(preds) == 1]
        self.tp += int((chosen == 1).sum())
        self.fp += int((chosen != 1).sum())

    def eval(self) -> float:
        return _ratio(self.tp, self.tp + self.fp)


class Recall(MetricBase):
    """Of the labels that are 1, the share whose prediction rounds to 1."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.tp = self.fn = 0

    def update(self, preds: Any, labels: Any) -> None:
        preds, labels = _paired(preds, labels)
        guesses = np.rint(preds[labels == 1])
        self.tp += int((guesses == 1).sum())
        self.fn += int((guesses != 1).sum())

    def eval(self) -> float:
        return _ratio(self.tp, self.tp + self.fn)


class Accuracy(MetricBase):
    """The mean of the batches' accuracies, weighted by their sizes."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.value = self.weight = 0.0

    def update(self, value: Any, weight: Any) -> None:
        """Counts a batch's accuracy, with its size as the weight."""
        if checked_number(weight, "weight") < 0:
            raise ValueError(f"weight must not be negative, but is {weight}")
        self.value = self.value + checked_numbers(value, "value") * weight
        self.weight = self.weight + weight

    def eval(self) -> Any:
        if self.weight == 0:
            raise ValueError(f"{self} has no batches yet: call update first")
        return self.value / self.weight


class ChunkEvaluator(MetricBase):
    """Precision, recall and F1 from the counts that `layers.chunk_eval` gives."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.num_infer_chunks = self.num_label_chunks = self.num_correct_chunks = 0

    def update(self, num_infer_chunks: Any, num_label_chunks: Any, num_correct_chunks: Any) -> None:  # type: ignore[override]
        """Adds a batch's counts, as `chunk_eval` gives them."""
        for count in (num_infer_chunks, num_label_chunks, num_correct_chunks):
            checked_number(count, "a count of chunks")
        self.num_infer_chunks = self.num_infer_chunks + num_infer_chunks
        self.num_label_chunks = self.num_label_chunks + num_label_chunks
        self.num_correct_chunks = self.num_correct_chunks + num_correct_chunks

    def eval(self) -> tuple[Any, Any, Any]:
        """The precision, the recall and the F1 score."""
        precision = _ratio(self.num_correct_chunks, self.num_infer_chunks)
        recall = _ratio(self.num_correct_chunks, self.num_label_chunks)
        return precision, recall, _ratio(2 * precision * recall, precision + recall)


class EditDistance(MetricBase):
    """The mean distance, and the share of sequences with any error, from what `layers.edit_distance` gives."""

    def __init__(self, name: str | None) -> None:
        super().__init__(name)
        self.total_distance = 0.0
        self.seq_num = self.instance_error = 0

    def update(self, distances: Any, seq_num: Any) -> None:
        """Counts a batch's distances and its number of sequences."""
        checked_numbers(distances, "distances")
        self.seq_num = self.seq_num + checked_number(seq_num, "seq_num")
        self.instance_error = self.instance_error + seq_num - int(np.sum(distances == 0))
        self.total_distance += float(np.sum(distances, dtype="float64"))

    def eval(self) -> tuple[Any, Any]:
        """The mean distance, and the share of sequences that are wrong."""
        if self.seq_num == 0:
            raise ValueError(f"{self} has no sequences yet: call update first")
        return self.total_distance / self.seq_num, self.instance_error / self.seq_num


class Auc(MetricBase):
    """The area under the ROC or PR curve. The last column of the predictions is the positive class's probability."""

    def __init__(self, name: str | None, curve: str = "ROC", num_thresholds: int = 4095) -> None:
        super().__init__(name)
        if curve not in ("ROC", "PR"):
            raise ValueError(f"curve must be 'ROC' or 'PR', not {curve!r}")
        self._curve = curve
        self._num_thresholds = num_thresholds
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._stat_pos, self._stat_neg = np.zeros((2, self._num_thresholds + 1))

    def update(self, preds: Any, labels: Any) -> None:
        preds, labels = _paired(np.asarray(preds)[:, -1] if np.ndim(preds) > 1 else preds, labels)
        outside = preds[~((preds >= 0) & (preds <= 1))]
        if len(outside):
            raise ValueError(f"the prediction {outside[0]} is outside [0, 1]")
        bins = (preds * self._num_thresholds).astype("int64")
        self._stat_pos += np.bincount(bins[labels != 0], minlength=len(self._stat_pos))
        self._stat_neg += np.bincount(bins[labels == 0], minlength=len(self._stat_neg))

    def eval(self) -> float:
        """By trapezoids, as the threshold falls. It is 0 where the curve does not exist."""
        counts = np.array([self._stat_pos, self._stat_neg])[:, ::-1]
        right, wrong = counts[:, counts.any(0)]
        found = right.cumsum()
        if self._curve == "ROC":
            return float(_ratio(wrong @ (found - right / 2), right.sum() * wrong.sum()))
        precision = found / (found + wrong.cumsum())
        return float(_ratio(right @ (precision + np.r_[precision[:1], precision[:-1]]) / 2, right.sum()))
