"""Training under teachers for some epochs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core import Context, Strategy

__all__ = ["DistillationStrategy"]

_PUT_ASIDE = "distillation_backup_optimize_graph"


class DistillationStrategy(Strategy):
    """From `start_epoch` to before `end_epoch`, `distiller_optimizer` minimises the loss plus the distillers'."""

    def __init__(self, distillers: Sequence[Any] | None = None, start_epoch: int = 0, end_epoch: int = 0) -> None:
        super().__init__(start_epoch, end_epoch)
        self.distillers = list(distillers or ())

    def _start(self, context: Context) -> None:
        if context.distiller_optimizer is None or not context.teacher_graphs:
            raise ValueError("distillation needs the Compressor's teacher_programs and distiller_optimizer")
        graph = context.train_graph.clone()
        for op in reversed(graph.ops()):  # Without a `train_optimizer`, the program trains by itself.
            if op._op.block.idx == 0 and (op.is_bwd_op() or op.is_opt_op()):
                op._op.block._remove_op(op.idx())
        for teacher in context.teacher_graphs:
            graph.merge(teacher)
        if "loss" in graph.out_nodes:
            graph.out_nodes["student_loss"] = graph.out_nodes["loss"]
        for distiller in self.distillers:
            graph = distiller.distiller_loss(graph)
        context.put(_PUT_ASIDE, context.optimize_graph)
        optimizer = context.distiller_optimizer
        context.optimize_graph = graph._trained(optimizer, "distillation_optimizer", context.place, context.scope)

    def restore_from_checkpoint(self, context: Context) -> None:
        if self.start_epoch < context.epoch_id and not self.start_epoch < self.end_epoch <= context.epoch_id:
            self._start(context)

    def on_epoch_begin(self, context: Context) -> None:
        if context.epoch_id == self.start_epoch:
            self._start(context)

    def on_epoch_end(self, context: Context) -> None:
        if self.start_epoch <= context.epoch_id == self.end_epoch - 1:
            context.optimize_graph = context.k_v.pop(_PUT_ASIDE)
