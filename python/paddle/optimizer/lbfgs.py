"""L-BFGS. Its line search branches on every loss, so it works on the host, on all parameters as one vector."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..fluid.framework.eager import enable_grad, no_grad
from .optimizer import Optimizer

_SUFFICIENT_DECREASE, _CURVATURE = 1e-4, 0.9  # Of the strong Wolfe conditions.
_MOST_PROBES = 25


class _Probe(NamedTuple):
    """A point on the line that is searched."""

    distance: float
    loss: float
    slope: float
    gradient: np.ndarray


def _cubic_minimum(a: _Probe, b: _Probe, low: float, high: float) -> float:
    """Where the cubic through both points, with their slopes, is least; within the limits."""
    bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.distance - b.distance)
    square = bend * bend - a.slope * b.slope
    root = math.copysign(math.sqrt(square), b.distance - a.distance) if square >= 0 else math.nan
    share = (b.slope + root - bend) / (b.slope - a.slope + 2 * root or math.nan)
    found = b.distance - (b.distance - a.distance) * share
    return min(max(found, low), high) if math.isfinite(found) else (low + high) / 2


def _strong_wolfe(probe: Callable[[float], _Probe], start: _Probe, distance: float, narrowest: float) -> _Probe:
    """Goes further until a minimum lies between `best` and `beyond`, and then narrows that range."""
    best, beyond = start, None
    for _ in range(_MOST_PROBES):
        point, before = probe(distance), best
        if not point.loss <= min(best.loss, start.loss + _SUFFICIENT_DECREASE * distance * start.slope):
            beyond = point
        elif abs(point.slope) <= -_CURVATURE * start.slope:
            return point
        else:
            ahead = 1 if beyond is None else beyond.distance - best.distance
            best, beyond = point, best if point.slope * ahead >= 0 else beyond
        if beyond is None:
            distance = _cubic_minimum(before, best, distance + (distance - before.distance) / 100, 10 * distance)
            continue
        low, high = sorted([best.distance, beyond.distance])
        if high - low <= narrowest:
            break
        distance = _cubic_minimum(best, beyond, low + (high - low) / 10, high - (high - low) / 10)
    return best


class LBFGS(Optimizer):
    """A quasi-Newton method. `step` takes a function that clears the gradients, calls backward and returns the loss."""

    def __init__(
        self,
        learning_rate: Any = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        if line_search_fn not in (None, "strong_wolfe"):
            raise ValueError(f"line_search_fn must be None or 'strong_wolfe', not {line_search_fn!r}")
        if weight_decay or grad_clip is not None:
            raise NotImplementedError("LBFGS needs the loss's true gradient; add a penalty to the loss instead")
        super().__init__(learning_rate, parameters, name=name)
        self.max_iter, self.max_eval = max_iter, max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad, self.tolerance_change = tolerance_grad, tolerance_change
        self.history_size, self.line_search_fn = history_size, line_search_fn
        self.state: dict[str, Any] = {"func_evals": 0, "n_iter": 0, "old_yk": [], "old_sk": []}

    def _trained(self) -> list[Any]:
        return [each for each in self._eager_parameters() if each.trainable]

    def _move_to(self, position: np.ndarray) -> None:
        for each in self._trained():
            size = math.prod(each.shape)
            each.set_value(position[:size].reshape(each.shape))
            position = position[size:]

    def _evaluate(self, closure: Callable[[], Any]) -> tuple[Any, np.ndarray]:
        with enable_grad():
            loss = closure()
        self.state["func_evals"] += 1
        gradients = [(each.gradient(), each.shape) for each in self._trained()]
        return loss, np.concatenate(
            [(np.zeros(shape) if g is None else g).ravel() for g, shape in gradients], dtype=float
        )

    def _direction(self, gradient: np.ndarray) -> np.ndarray:
        """Notes the last move, and applies the inverse Hessian that the remembered moves imply."""
        state = self.state
        changes, moves = state["old_yk"], state["old_sk"]
        if "prev_flat_grad" in state:
            change, move = gradient - state["prev_flat_grad"], state["d"] * state["alpha"]
            if change @ move > 1e-10:
                changes[:], moves[:] = [*changes, change][-self.history_size :], [*moves, move][-self.history_size :]
        direction, weights = -gradient, []
        for change, move in zip(reversed(changes), reversed(moves)):
            weights.append(move @ direction / (change @ move))
            direction -= weights[-1] * change
        if changes:
            direction *= changes[-1] @ moves[-1] / (changes[-1] @ changes[-1])
        for change, move, weight in zip(changes, moves, reversed(weights)):
            direction += (weight - change @ direction / (change @ move)) * move
        return direction

    def _search(self, closure: Callable[[], Any], start: _Probe, direction: np.ndarray, distance: float) -> _Probe:
        origin = np.concatenate([each.numpy().ravel() for each in self._trained()], dtype=float)

        def probe(distance: float) -> _Probe:
            self._move_to(origin + distance * direction)
            loss, gradient = self._evaluate(closure)
            return _Probe(distance, float(loss), float(gradient @ direction), gradient)

        if self.line_search_fn is None:
            return probe(distance)
        found = _strong_wolfe(probe, start, distance, self.tolerance_change / np.abs(direction).max())
        self._move_to(origin + found.distance * direction)
        return found

    @no_grad
    def step(self, closure: Callable[[], Any]) -> Any:
        """Takes up to `max_iter` steps, and returns the loss before them."""
        state, budget = self.state, self.state["func_evals"] + self.max_eval
        first_loss, gradient = self._evaluate(closure)
        loss = float(first_loss)
        for _ in range(self.max_iter):
            if not np.abs(gradient).max(initial=0) > self.tolerance_grad:
                break
            direction = self._direction(gradient)
            start = _Probe(0, loss, float(gradient @ direction), gradient)
            distance = self.get_lr() * (min(1, 1 / np.abs(gradient).sum()) if state["n_iter"] == 0 else 1)
            state.update(n_iter=state["n_iter"] + 1, d=direction, alpha=0.0, prev_flat_grad=gradient)
            if start.slope > -self.tolerance_change:
                break
            state["alpha"], loss, _, gradient = self._search(closure, start, direction, distance)
            progress = min(np.abs(direction).max() * state["alpha"], abs(loss - start.loss))
            if state["func_evals"] >= budget or progress < self.tolerance_change:
                break
        return first_loss

    def minimize(self, loss: Any, startup_program: Any = None, parameters: Any = None, no_grad_set: Any = None) -> Any:
        raise NotImplementedError("LBFGS evaluates the loss several times in a step; call step(closure)")

    def state_dict(self) -> dict[str, Any]:
        """The remembered moves, and the counts."""
        return {"state": {key: list(value) if isinstance(value, list) else value for key, value in self.state.items()}}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores `state_dict`."""
        saved = state_dict["state"]
        self.state = {key: saved[key] for key in ("func_evals", "n_iter")}
        self.state.update({key: [np.array(each, float) for each in saved[key]] for key in ("old_yk", "old_sk")})
        self.state.update(
            {key: np.array(saved[key], float) for key in ("d", "alpha", "prev_flat_grad") if key in saved}
        )
