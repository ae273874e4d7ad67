"""Searching for each parameter's ratio."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core import Context
from ..searcher import SAController
from ..searcher.trials import Trials
from .prune_strategy import PruneStrategy

__all__ = ["AutoPruneStrategy"]


class AutoPruneStrategy(PruneStrategy):
    """Tries ratios that spare `min_ratio` to `max_ratio` of the FLOPs, and at `end_epoch` prunes by the best.

    A token is a ratio in hundredths, below `uniform_range` or else its first value. Each trial starts from the weights
    of `start_epoch`, and trains for `retrain_epoch` epochs.
    """

    def __init__(
        self,
        pruner: Any = None,
        controller: Any = None,
        start_epoch: int = 0,
        end_epoch: int = 10,
        min_ratio: float = 0.5,
        max_ratio: float = 0.7,
        metric_name: str = "top1_acc",
        pruned_params: str = "conv.*_weights",
        retrain_epoch: int = 0,
        uniform_range: int | None = None,
        init_tokens: Sequence[int] | None = None,
    ) -> None:
        super().__init__(pruner, start_epoch, end_epoch, (min_ratio + max_ratio) / 2, metric_name, pruned_params)
        self.min_ratio, self.max_ratio = min_ratio, max_ratio
        self.uniform_range, self.init_tokens = uniform_range, init_tokens
        self._trials = Trials(controller or SAController(), start_epoch, end_epoch, retrain_epoch, metric_name)

    def _ratios(self, tokens: Sequence[int]) -> dict[str, float]:
        return {name: token / 100 for name, token in zip(self._model.names, tokens)}

    def _start(self, context: Context) -> None:
        self._model = self._cutter(context)
        self._weights = context._read(context._state())
        uniform = [round(ratio * 100) for ratio in self._model.uniform(self.target_ratio).values()]
        tokens = list(self.init_tokens or uniform)
        if len(tokens) != len(uniform):
            raise ValueError(f"init_tokens needs a token for each of {self._model.names}, but has {len(tokens)}")
        ranges = [self.uniform_range or token for token in tokens]
        self._trials.start(
            ranges, tokens, lambda each: self.min_ratio <= self._model.saving(self._ratios(each)) <= self.max_ratio
        )

    def on_epoch_begin(self, context: Context) -> None:
        if context.epoch_id == self.start_epoch:
            self._start(context)
        if (tokens := self._trials.begin(context)) is not None:
            self._prune(self._model, self._ratios(tokens))

    def on_epoch_end(self, context: Context) -> None:
        if self._trials.end(context):
            context._write(self._weights)
