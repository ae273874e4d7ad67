"""Pruning to a given share of the arithmetic."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ....io.checkpoint import read_dict, write_files
from ....io.pickles import dumps
from ..core import Context, Strategy
from ..core.context import metric_of
from ..core.strategy import logger
from .cutting import Cutter, Ratios
from .pruner import StructurePruner

__all__ = ["PruneStrategy", "SensitivePruneStrategy", "UniformPruneStrategy"]


class PruneStrategy(Strategy):
    """Prunes the parameters whose names start with a match of `pruned_params`, to spare `target_ratio` of the FLOPs."""

    def __init__(
        self,
        pruner: Any = None,
        start_epoch: int = 0,
        end_epoch: int = 0,
        target_ratio: float = 0.5,
        metric_name: Any = None,
        pruned_params: str = "conv.*_weights",
    ) -> None:
        super().__init__(start_epoch, end_epoch)
        if not 0 <= target_ratio < 1:
            raise ValueError(f"the share to prune must be at least 0 and less than 1, not {target_ratio}")
        self.pruner = pruner or StructurePruner({"*": 0}, {"*": "l1_norm"})
        self.target_ratio, self.metric_name, self.pruned_params = target_ratio, metric_name, pruned_params

    def _cutter(self, context: Context) -> Cutter:
        return Cutter(context, self.pruner, self.pruned_params)

    def _prune(self, cutter: Cutter, ratios: Ratios) -> None:
        listed = ", ".join(f"{name} by {ratio:.2f}" for name, ratio in ratios.items())
        logger.info("Pruning %s, which spares %.2f of the FLOPs", listed, cutter.saving(ratios))
        cutter.cut(ratios)


class UniformPruneStrategy(PruneStrategy):
    """Removes the same share of each parameter's channels, at the start of `start_epoch`."""

    def on_epoch_begin(self, context: Context) -> None:
        if context.epoch_id == self.start_epoch:
            cutter = self._cutter(context)
            self._prune(cutter, cutter.uniform(self.target_ratio))


class SensitivePruneStrategy(PruneStrategy):
    """Prunes each parameter as far as costs the same amount of the metric, of which more is better.

    It measures that at each multiple of `delta_rate`, on the share `eval_rate` of the batches, unless `sensitivities`
    or the file have it. The first of `num_steps` is at `start_epoch`, and each other when the metric has settled.
    """

    def __init__(
        self,
        pruner: Any = None,
        start_epoch: int = 0,
        end_epoch: int = 0,
        delta_rate: float = 0.2,
        target_ratio: float = 0.5,
        metric_name: str = "top1_acc",
        pruned_params: str = "conv.*_weights",
        sensitivities_file: str | None = "./sensitivities.data",
        sensitivities: Mapping[str, Any] | None = None,
        num_steps: int = 1,
        eval_rate: float | None = None,
    ) -> None:
        super().__init__(pruner, start_epoch, end_epoch, target_ratio, metric_name, pruned_params)
        if not 0.01 <= delta_rate < 1 or num_steps < 1:
            raise ValueError(f"delta_rate must be 0.01 to 0.99 and num_steps positive, not {delta_rate}, {num_steps}")
        self.delta_rate, self.num_steps, self.eval_rate = delta_rate, num_steps, eval_rate
        self.sensitivities_file, self.sensitivities = sensitivities_file, dict(sensitivities or {})
        self._steps_done = 0

    def _measure(self, context: Context, cutter: Cutter) -> dict[str, Any]:
        """For each parameter, the metric that is lost at each ratio. The file follows, so that a restart can go on."""

        def score() -> float:
            return float(metric_of(context._evaluate(self.eval_rate, context.epoch_id), self.metric_name))

        path, known = self.sensitivities_file, {} if self._steps_done else dict(self.sensitivities)
        if path and self._steps_done:
            path += f".epoch{context.epoch_id}"
        if path and os.path.exists(path):
            known = {**read_dict(path), **known}
        whole = None
        for name in cutter.names:
            if name not in known or known[name].get("size", cutter.size(name)) != cutter.size(name):
                known[name] = {"pruned_percent": [], "loss": [], "size": cutter.size(name)}
            entry = known[name] = {**known[name]}
            ratios = np.round(np.arange(self.delta_rate, 0.995, self.delta_rate), 2).tolist()
            for ratio in (each for each in ratios if each not in entry["pruned_percent"]):
                whole = score() if whole is None else whole
                before = cutter.cut({name: ratio}, lazy=True)
                try:
                    loss = whole - score()
                finally:
                    context._write(before)
                logger.info("Pruning %s by %.2f loses %g of %s", name, ratio, loss, self.metric_name)
                entry.update(pruned_percent=[*entry["pruned_percent"], ratio], loss=[*entry["loss"], loss])
                if path:
                    write_files(path, {"": dumps(known)})
        return known

    def on_epoch_begin(self, context: Context) -> None:
        is_due = context.epoch_id == self.start_epoch or (
            self._steps_done > 0 and context.eval_converged(self.metric_name, 0.005)
        )
        if not is_due or self._steps_done >= self.num_steps:
            return
        cutter, curves = self._cutter(context), {}
        measured = self._measure(context, cutter)
        for name in cutter.names:
            ratios, losses = np.transpose(
                sorted([(0, 0), *zip(measured[name]["pruned_percent"], measured[name]["loss"])])
            )
            # Noise makes no larger ratio cheaper, and among equal losses the smaller ratios come first.
            curves[name] = np.maximum.accumulate(losses) + 1e-4 * ratios, ratios
        worst = max(losses[-1] for losses, _ in curves.values())

        def ratios_at(share: float) -> Ratios:
            return {name: float(np.interp(share * worst, *curve)) for name, curve in curves.items()}

        self._prune(cutter, cutter.search(ratios_at, 1 - (1 - self.target_ratio) ** (1 / self.num_steps)))
        self._steps_done += 1
