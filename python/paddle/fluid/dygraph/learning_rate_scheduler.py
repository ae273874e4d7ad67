"""Learning rates for eager optimisers. An optimiser calls its schedule once in each step."""

from __future__ import annotations

import bisect
import copy
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..framework import VarBase

__all__ = [
    "CosineDecay",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LambdaDecay",
    "LearningRateDecay",
    "LinearLrWarmup",
    "MultiStepDecay",
    "NaturalExpDecay",
    "NoamDecay",
    "PiecewiseDecay",
    "PolynomialDecay",
    "ReduceLROnPlateau",
    "StepDecay",
]


def noam(step: float, d_model: float, warmup_steps: float) -> float:
    return d_model**-0.5 * min(step**-0.5, step * warmup_steps**-1.5) if step > 0 else 0.0


def polynomial(step: float, start: float, end: float, steps: float, power: float, cycle: bool) -> float:
    periods = step / steps
    done = periods / max(math.ceil(periods), 1) if cycle else min(periods, 1)
    return (start - end) * (1 - done) ** power + end


def piecewise(step: float, boundaries: Sequence[float], values: Sequence[float]) -> float:
    if len(values) <= len(boundaries):
        raise ValueError(f"{len(boundaries)} boundaries need {len(boundaries) + 1} values, not {len(values)}")
    return next((value for boundary, value in zip(boundaries, values) if step < boundary), values[-1])


def check_decay(rate: float, milestones: Sequence[int] = ()) -> None:
    if rate >= 1:
        raise ValueError(f"the factor of a decay must be below 1, not {rate}")
    if any(earlier >= later for earlier, later in zip(milestones, milestones[1:])):
        raise ValueError(f"the milestones must rise, but are {list(milestones)}")


class SavedSchedule:
    """A schedule whose progress is the attributes that `keys` names."""

    keys: Sequence[str]

    def state_dict(self) -> dict[str, Any]:
        """Its progress, as plain numbers."""
        values = {key: getattr(self, key) for key in self.keys}
        return {key: value.item() if hasattr(value, "item") else value for key, value in values.items()}

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes on from where `state_dict` was taken."""
        if missing := [key for key in self.keys if key not in state_dict]:
            raise RuntimeError(f"the state of a {type(self).__name__} needs {', '.join(missing)}")
        for key in self.keys:
            setattr(self, key, state_dict[key])


class Plateau:
    """Watches a measure, and lowers a rate once that has stopped improving."""

    def _watch(self, mode: str, patience: int, threshold: float, threshold_mode: str, cooldown: int) -> None:
        self.mode, self.threshold_mode = mode.lower(), threshold_mode.lower()
        if self.mode not in ("min", "max") or self.threshold_mode not in ("rel", "abs"):
            raise ValueError(f"mode is min or max and threshold_mode rel or abs, not {mode} and {threshold_mode}")
        self.patience, self.threshold, self.cooldown = patience, threshold, cooldown
        self.cooldown_counter = self.num_bad_epochs = 0
        self.best: float | None = None

    def _improves(self, measure: float) -> bool:
        if self.best is None:
            return True
        margin = self.threshold * (self.best if self.threshold_mode == "rel" else 1)
        return measure < self.best - margin if self.mode == "min" else measure > self.best + margin

    def _rate_after(self, measure: Any, rate: float, factor: float, least: float, epsilon: float) -> float:
        measure = np.asarray(measure).item()
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
        elif self._improves(measure):
            self.best, self.num_bad_epochs = measure, 0
        else:
            self.num_bad_epochs += 1
        if self.num_bad_epochs <= self.patience:
            return rate
        self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        lowered = max(rate * factor, least)
        return lowered if rate - lowered > epsilon else rate


class LearningRateDecay(SavedSchedule):
    """A rate that follows `step_num`, which each call advances. A subclass defines `step`."""

    keys: Sequence[str] = ("step_num",)

    def __init__(self, begin: int = 0, step: int = 1, dtype: str = "float32") -> None:
        self.step_num, self.step_size, self.dtype = begin, step, dtype

    def __call__(self) -> VarBase:
        rate = self.create_lr_var(self.step())
        self.step_num += self.step_size
        return rate

    def _peek(self) -> float:
        return float(copy.deepcopy(self)())

    def create_lr_var(self, lr: Any) -> VarBase:
        """The number as a tensor of one element."""
        return VarBase(np.array([float(lr)], self.dtype))

    def step(self) -> Any:
        """The rate at `step_num`."""
        raise NotImplementedError(f"{type(self).__name__} must define step")


class PiecewiseDecay(LearningRateDecay):
    """values[i] until step boundaries[i], and the last value after the last boundary."""

    def __init__(
        self, boundaries: Sequence[int], values: Sequence[float], begin: int, step: int = 1, dtype: str = "float32"
    ) -> None:
        super().__init__(begin, step, dtype)
        self.boundaries, self.values = boundaries, values

    def step(self) -> VarBase:
        return self.create_lr_var(piecewise(self.step_num, self.boundaries, self.values))


class _PeriodicDecay(LearningRateDecay):
    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        decay_rate: float,
        staircase: bool = False,
        begin: int = 0,
        step: int = 1,
        dtype: str = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.decay_steps = learning_rate, decay_steps
        self.decay_rate, self.staircase = decay_rate, staircase

    def _factor(self, periods: float) -> float:
        raise NotImplementedError

    def step(self) -> VarBase:
        periods = self.step_num // self.decay_steps if self.staircase else self.step_num / self.decay_steps
        return self.create_lr_var(self.learning_rate * self._factor(periods))


class NaturalExpDecay(_PeriodicDecay):
    """Falls by e to the `decay_rate` in each `decay_steps`."""

    def _factor(self, periods: float) -> float:
        return math.exp(-self.decay_rate * periods)


class ExponentialDecay(_PeriodicDecay):
    """Is multiplied by `decay_rate` in each `decay_steps`."""

    def _factor(self, periods: float) -> float:
        return self.decay_rate**periods


class InverseTimeDecay(_PeriodicDecay):
    """learning_rate / (1 + decay_rate step / decay_steps)."""

    def _factor(self, periods: float) -> float:
        return 1 / (1 + self.decay_rate * periods)


class PolynomialDecay(LearningRateDecay):
    """Reaches the end rate at `decay_steps`; with `cycle`, at each multiple of it."""

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_learning_rate: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        begin: int = 0,
        step: int = 1,
        dtype: str = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.decay_steps, self.end_learning_rate = learning_rate, decay_steps, end_learning_rate
        self.power, self.cycle = power, cycle

    def step(self) -> VarBase:
        ends = self.learning_rate, self.end_learning_rate
        return self.create_lr_var(polynomial(self.step_num, *ends, self.decay_steps, self.power, self.cycle))


class CosineDecay(LearningRateDecay):
    """Half a cosine over the epochs."""

    def __init__(
        self,
        learning_rate: float,
        step_each_epoch: int,
        epochs: int,
        begin: int = 0,
        step: int = 1,
        dtype: str = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.step_each_epoch, self.epochs = learning_rate, step_each_epoch, epochs

    def step(self) -> VarBase:
        angle = self.step_num // self.step_each_epoch * math.pi / self.epochs
        return self.create_lr_var(self.learning_rate * (math.cos(angle) + 1) / 2)


class NoamDecay(LearningRateDecay):
    """Rises linearly for `warmup_steps`, then falls with the square root of the step."""

    def __init__(
        self,
        d_model: float,
        warmup_steps: float,
        begin: int = 1,
        step: int = 1,
        dtype: str = "float32",
        learning_rate: float = 1.0,
    ) -> None:
        super().__init__(begin, step, dtype)
        self.d_model, self.warmup_steps, self.learning_rate = d_model, warmup_steps, learning_rate

    def step(self) -> VarBase:
        return self.create_lr_var(self.learning_rate * noam(self.step_num, self.d_model, self.warmup_steps))


class LinearLrWarmup(LearningRateDecay):
    """Goes from `start_lr` towards `end_lr`, and then is `learning_rate`: a number, or a schedule that runs along."""

    def __init__(
        self,
        learning_rate: float | LearningRateDecay,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        begin: int = 1,
        step: int = 1,
        dtype: str = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.warmup_steps = learning_rate, warmup_steps
        self.start_lr, self.end_lr = start_lr, end_lr

    def step(self) -> VarBase:
        later = self.learning_rate() if isinstance(self.learning_rate, LearningRateDecay) else self.learning_rate
        if self.step_num >= self.warmup_steps:
            return self.create_lr_var(later)
        return self.create_lr_var(self.start_lr + (self.end_lr - self.start_lr) * self.step_num / self.warmup_steps)

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        before, inner = self.step_num, self.learning_rate
        super().set_dict(state_dict)
        # Paddle's files lack the inner schedule's progress, which follows from this one's.
        if isinstance(inner, LearningRateDecay) and "step_num" in inner.keys:
            inner.step_num += (self.step_num - before) // self.step_size * inner.step_size


class ReduceLROnPlateau(LearningRateDecay, Plateau):
    """Is multiplied by `decay_rate` when the loss given to `step` has not improved for over `patience` calls."""

    keys = ("cooldown_counter", "best_loss", "num_bad_epochs", "epoch_num", "learning_rate")

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        decay_rate: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        threshold: float = 0.0001,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        eps: float = 1e-08,
        dtype: str = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        check_decay(decay_rate)
        self._watch(mode, patience, threshold, threshold_mode, cooldown)
        self.learning_rate, self.decay_rate, self.min_lr, self.eps = float(learning_rate), decay_rate, min_lr, eps
        self.verbose, self.epoch_num = verbose, 0

    @property
    def best_loss(self) -> float | None:
        return self.best

    @best_loss.setter
    def best_loss(self, loss: float | None) -> None:
        self.best = loss

    def __call__(self) -> VarBase:
        return self.create_lr_var(self.learning_rate)

    def step(self, loss: Any) -> None:  # type: ignore[override]
        """Notes an epoch's loss."""
        self.epoch_num += 1
        rate = self._rate_after(loss, self.learning_rate, self.decay_rate, self.min_lr, self.eps)
        if self.verbose and rate != self.learning_rate:
            print(f"Epoch {self.epoch_num}: the learning rate falls from {self.learning_rate} to {rate}.")
        self.learning_rate = rate


class _EpochDecay(LearningRateDecay):
    """A rate that changes only when `epoch` is called."""

    keys = ("epoch_num", "learning_rate")

    def __init__(self, learning_rate: float) -> None:
        self.base_lr, self.dtype = float(learning_rate), "float32"
        self.epoch(0)

    def __call__(self) -> VarBase:
        return self.create_lr_var(self.learning_rate)

    def get_lr(self) -> float:
        """The rate at `epoch_num`."""
        raise NotImplementedError

    def epoch(self, epoch: int | None = None) -> None:
        """Moves to that epoch, or to the next."""
        self.epoch_num: int = self.epoch_num + 1 if epoch is None else epoch
        self.learning_rate = self.get_lr()


class StepDecay(_EpochDecay):
    """Is multiplied by `decay_rate` after every `step_size` epochs."""

    def __init__(self, learning_rate: float, step_size: int, decay_rate: float = 0.1) -> None:
        check_decay(decay_rate)
        self.step_size, self.decay_rate = step_size, decay_rate
        super().__init__(learning_rate)

    def get_lr(self) -> float:
        return self.base_lr * self.decay_rate ** (self.epoch_num // self.step_size)


class MultiStepDecay(_EpochDecay):
    """Is multiplied by `decay_rate` at each of those epochs."""

    def __init__(self, learning_rate: float, milestones: Sequence[int], decay_rate: float = 0.1) -> None:
        check_decay(decay_rate, milestones)
        self.milestones, self.decay_rate = milestones, decay_rate
        super().__init__(learning_rate)

    def get_lr(self) -> float:
        return self.base_lr * self.decay_rate ** bisect.bisect_right(self.milestones, self.epoch_num)


class LambdaDecay(_EpochDecay):
    """learning_rate times lr_lambda(epoch)."""

    def __init__(self, learning_rate: float, lr_lambda: Callable[[int], float]) -> None:
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.epoch_num)
