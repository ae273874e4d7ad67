"""A search laid over a `Compressor`'s epochs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..core import Context
from ..core.context import metric_of
from ..core.strategy import logger


class Trials:
    """From the epoch `first` until `last`, each trial has `length` epochs of training, or one epoch without any."""

    def __init__(self, controller: Any, first: int, last: int, length: int, metric: str) -> None:
        self._controller, self._epochs, self._length, self._metric = controller, range(first, last), length, metric
        self.best_tokens: list[int] = []
        self.best_reward = -math.inf

    def start(self, ranges: Sequence[int], tokens: Sequence[int], allows: Callable[[list[int]], bool]) -> None:
        """Starts at those tokens, or at allowed ones near them."""
        self._controller.reset(list(ranges), list(tokens), allows)
        self._tokens = list(tokens) if allows(list(tokens)) else self._controller.next_tokens()
        if not allows(self._tokens):
            raise ValueError(f"neither the first tokens {list(tokens)} nor any near them meet the search's limits")
        self.best_tokens = self._tokens

    def _step(self, context: Context, ahead: int) -> int:
        return (context.epoch_id + ahead - self._epochs.start) % max(self._length, 1)

    def begin(self, context: Context) -> list[int] | None:
        """The tokens to build a model from, if this epoch starts a trial; or the best, if it follows the last."""
        if context.epoch_id == self._epochs.stop:
            context.skip_training = context._is_trial = False
            return self.best_tokens
        if context.epoch_id not in self._epochs or self._step(context, 0):
            return None
        context.skip_training, context._is_trial = self._length == 0, True
        self._evaluations = len(context.eval_results.get(self._metric, ()))
        return self._tokens

    def end(self, context: Context) -> bool:
        """Whether this epoch ends a trial. If so, the controller gets its reward."""
        if context.epoch_id not in self._epochs or (self._step(context, 1) and context.epoch_id + 1 in self._epochs):
            return False
        recent = context.eval_results.get(self._metric, [])[self._evaluations :]
        reward = float(recent[-1] if recent else metric_of(context._evaluate(), self._metric))
        if reward > self.best_reward:
            self.best_tokens, self.best_reward = self._tokens, reward
        logger.info("%s scored %g; the best is %s with %g", self._tokens, reward, self.best_tokens, self.best_reward)
        self._controller.update(self._tokens, reward)
        self._tokens = self._controller.next_tokens()
        return True
