"""Learning rates that change when their `step` is called: after each epoch, or after each batch."""

from __future__ import annotations

import bisect
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..fluid.dygraph.learning_rate_scheduler import Plateau, SavedSchedule, check_decay, noam, piecewise, polynomial

__all__ = [
    "CosineAnnealingDecay",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LRScheduler",
    "LambdaDecay",
    "LinearLR",
    "LinearWarmup",
    "MultiStepDecay",
    "MultiplicativeDecay",
    "NaturalExpDecay",
    "NoamDecay",
    "OneCycleLR",
    "PiecewiseDecay",
    "PolynomialDecay",
    "ReduceOnPlateau",
    "StepDecay",
]


def _check_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not value > 0:
            raise ValueError(f"{name} must be positive, not {value}")


def _straight(start: float, end: float, done: float) -> float:
    return start + (end - start) * done


def _cosine(start: float, end: float, done: float) -> float:
    return _straight(start, end, (1 - math.cos(math.pi * done)) / 2)


class LRScheduler(SavedSchedule):
    """A subclass defines `get_lr`, from `base_lr` and `last_epoch`. Calling a scheduler gives its present rate."""

    base_lr: float
    last_lr: float
    last_epoch: int
    verbose: bool

    def __init__(self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False) -> None:
        self._start(learning_rate, last_epoch, verbose)
        self.step()

    def _start(self, learning_rate: Any, last_epoch: int, verbose: bool) -> None:
        if not isinstance(learning_rate, numbers.Real):
            raise TypeError(f"the learning rate must be a number, not {type(learning_rate).__name__}")
        if learning_rate < 0:
            raise ValueError(f"the learning rate cannot be negative, but is {learning_rate}")
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch, self.verbose = last_epoch, verbose

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        """The rate at `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr")

    def _set_rate(self, rate: float) -> None:
        self.last_lr = rate
        if self.verbose:
            print(f"Epoch {self.last_epoch}: {type(self).__name__} set learning rate to {rate}.")

    def step(self, epoch: Any = None) -> None:
        """Moves to that epoch, or to the next."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._set_rate(self.get_lr())

    def state_keys(self) -> None:
        """Sets `keys` to the attributes that `state_dict` holds."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        """Its progress, as plain numbers."""
        self.state_keys()
        return super().state_dict()

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes on from where `state_dict` was taken."""
        self.state_keys()
        super().set_dict(state_dict)

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        """The older name of `set_state_dict`."""
        self.set_state_dict(state_dict)


class NoamDecay(LRScheduler):
    """Rises linearly for `warmup_steps`, then falls with the square root of the epoch."""

    def __init__(
        self, d_model: float, warmup_steps: int, learning_rate: float = 1.0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        _check_positive(d_model=d_model, warmup_steps=warmup_steps)
        self.d_model, self.warmup_steps = d_model, warmup_steps
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * noam(self.last_epoch, self.d_model, self.warmup_steps)


class PiecewiseDecay(LRScheduler):
    """values[i] until epoch boundaries[i], and the last value after the last boundary."""

    def __init__(
        self, boundaries: Sequence[int], values: Sequence[float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.boundaries, self.values = boundaries, values
        super().__init__(last_epoch=last_epoch, verbose=verbose)

    def get_lr(self) -> float:
        return piecewise(self.last_epoch, self.boundaries, self.values)


class _GammaDecay(LRScheduler):
    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        _check_positive(gamma=gamma)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)


class NaturalExpDecay(_GammaDecay):
    """learning_rate exp(-gamma epoch)."""

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(_GammaDecay):
    """learning_rate / (1 + gamma epoch)."""

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class ExponentialDecay(_GammaDecay):
    """Is multiplied by `gamma` in each epoch."""

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class PolynomialDecay(LRScheduler):
    """Reaches `end_lr` at `decay_steps`; with `cycle`, at each multiple of it."""

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _check_positive(decay_steps=decay_steps, power=power)
        self.decay_steps, self.end_lr, self.power, self.cycle = decay_steps, end_lr, power, cycle
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return polynomial(self.last_epoch, self.base_lr, self.end_lr, self.decay_steps, self.power, self.cycle)


class LinearWarmup(LRScheduler):
    """Goes from `start_lr` towards `end_lr`, and then is `learning_rate`: a number, or a scheduler that starts then."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if not isinstance(learning_rate, (numbers.Real, LRScheduler)):
            raise TypeError(f"learning_rate must be a number or an LRScheduler, not {type(learning_rate).__name__}")
        self.learning_rate: Any = learning_rate
        self.warmup_steps, self.start_lr, self.end_lr = warmup_steps, start_lr, end_lr
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return _straight(self.start_lr, self.end_lr, self.last_epoch / self.warmup_steps)
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate()

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        if isinstance(self.learning_rate, LRScheduler):
            state["LinearWarmup_LR"] = self.learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if isinstance(self.learning_rate, LRScheduler):
            self.learning_rate.set_state_dict(state_dict.get("LinearWarmup_LR", {}))
        super().set_state_dict(state_dict)


class MultiStepDecay(LRScheduler):
    """Is multiplied by `gamma` at each of those epochs."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        check_decay(gamma, milestones)
        self.milestones, self.gamma = milestones, gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect.bisect_right(self.milestones, self.last_epoch)


class StepDecay(LRScheduler):
    """Is multiplied by `gamma` after every `step_size` epochs."""

    def __init__(
        self, learning_rate: float, step_size: int, gamma: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        check_decay(gamma)
        _check_positive(step_size=step_size)
        self.step_size, self.gamma = step_size, gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class LambdaDecay(LRScheduler):
    """learning_rate times lr_lambda(epoch)."""

    def __init__(
        self, learning_rate: float, lr_lambda: Callable[[int], float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class MultiplicativeDecay(LambdaDecay):
    """Is multiplied by lr_lambda(epoch) in each epoch from 1."""

    _known = 0, 1.0  # An epoch and the product up to it.

    def get_lr(self) -> float:
        epoch, product = self._known if self._known[0] <= self.last_epoch else (0, 1.0)
        factors = [self.lr_lambda(each) for each in range(epoch + 1, self.last_epoch + 1)]
        self._known = self.last_epoch, product * math.prod(factors)
        return self.base_lr * self._known[1]


class ReduceOnPlateau(LRScheduler, Plateau):
    """Is multiplied by `factor` when the measure given to `step` has not improved for over `patience` calls."""

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 0.0001,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-08,
        verbose: bool = False,
    ) -> None:
        check_decay(factor)
        self._watch(mode, patience, threshold, threshold_mode, cooldown)
        self.factor, self.min_lr, self.epsilon = factor, min_lr, epsilon
        self._start(learning_rate, 0, verbose)

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Notes an epoch's measure, such as its loss."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        rate = self._rate_after(metrics, self.last_lr, self.factor, self.min_lr, self.epsilon)
        if rate != self.last_lr:
            self._set_rate(rate)


class CosineAnnealingDecay(LRScheduler):
    """A cosine that falls to `eta_min` in `T_max` epochs, and then rises again."""

    def __init__(
        self, learning_rate: float, T_max: int, eta_min: float = 0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        _check_positive(T_max=T_max)
        self.T_max, self.eta_min = T_max, float(eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Half a cosine in `T_0` epochs, again and again, each `T_mult` times as long. `step` takes fractions too."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if T_0 < 1 or T_mult < 1:
            raise ValueError(f"T_0 and T_mult must be at least 1, not {T_0} and {T_mult}")
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        self.T_cur, self.T_i = self.last_epoch % self.T_0 if self.T_mult == 1 else self.last_epoch, self.T_0
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        return _cosine(self.base_lr, self.eta_min, self.T_cur / self.T_i)

    def step(self, epoch: Any = None) -> None:
        super().step(epoch)
        self.last_epoch = math.floor(self.last_epoch)


class OneCycleLR(LRScheduler):
    """Rises to the maximum in `phase_pct` of the steps, and falls to the end rate: with `three_phase`, by the first."""

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _check_positive(total_steps=total_steps, divide_factor=divide_factor)
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', not {anneal_strategy!r}")
        if not 0 <= phase_pct <= 1 or (three_phase and phase_pct >= 0.5):
            raise ValueError(f"phase_pct must be 0 to 1, and below 0.5 for three phases, not {phase_pct}")
        self.total_steps, self._anneal = total_steps, _cosine if anneal_strategy == "cos" else _straight
        first, peak = max_learning_rate / divide_factor, phase_pct * total_steps - 1
        dip = [(2 * peak, first)] if three_phase else []
        self._corners = [(0, first), (peak, max_learning_rate), *dip, (total_steps - 1, end_learning_rate)]
        super().__init__(first, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch > self.total_steps:
            raise ValueError(f"step {self.last_epoch} lies beyond total_steps, {self.total_steps}")
        phases = list(zip(self._corners, self._corners[1:]))
        (begin, start), (stop, end) = next((each for each in phases if self.last_epoch <= each[1][0]), phases[-1])
        return self._anneal(start, end, (self.last_epoch - begin) / (stop - begin) if stop != begin else 1)


class CyclicLR(LRScheduler):
    """Goes up and down between two rates. `mode` or `scale_fn` shrinks the swing, by cycle or by step."""

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._up, self._down = step_size_up, step_size_up if step_size_down is None else step_size_down
        _check_positive(step_size_up=self._up, step_size_down=self._down)
        if scale_fn is None and mode not in ("triangular", "triangular2", "exp_range"):
            raise ValueError(f"mode must be 'triangular', 'triangular2' or 'exp_range', not {mode!r}")
        if scale_mode not in ("cycle", "iterations"):
            raise ValueError(f"scale_mode must be 'cycle' or 'iterations', not {scale_mode!r}")
        self.max_lr, self.mode, self.gamma = max_learning_rate, mode, exp_gamma
        self.scale_fn, self.scale_mode = scale_fn, scale_mode
        super().__init__(base_learning_rate, last_epoch, verbose)

    def _swing(self, finished_cycles: int) -> float:
        if self.scale_fn is not None:
            return self.scale_fn(finished_cycles + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.mode == "exp_range":
            return self.gamma**self.last_epoch
        return 0.5**finished_cycles if self.mode == "triangular2" else 1.0

    def get_lr(self) -> float:
        cycles, step = divmod(self.last_epoch, self._up + self._down)
        height = step / self._up if step <= self._up else 1 - (step - self._up) / self._down
        return _straight(self.base_lr, self.max_lr, height * self._swing(cycles))


class LinearLR(LRScheduler):
    """learning_rate times a factor that goes from `start_factor` to `end_factor` in `total_steps`."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _check_positive(total_steps=total_steps)
        self.total_steps, self.start_factor, self.end_factor = total_steps, start_factor, end_factor
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * _straight(self.start_factor, self.end_factor, min(self.last_epoch / self.total_steps, 1))
