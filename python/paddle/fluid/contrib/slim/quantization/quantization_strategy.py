"""Training with quantisation under a `Compressor`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .... import core
from ....executor import scope_guard
from ....framework.ir_graph import Graph, IrGraph
from ....io.variables import is_persistable
from ..core import Context, Strategy
from ..graph import GraphWrapper
from .quantization_pass import (
    ConvertToInt8Pass,
    QuantizationFreezePass,
    QuantizationTransformPass,
    TransformForMobilePass,
)

__all__ = ["QuantizationStrategy"]


class QuantizationStrategy(Strategy):
    """Simulates quantisation from `start_epoch` on, and after `end_epoch` saves the frozen model in each path given.

    Its files are `model` and `weights`. It leads from `save_in_nodes` to `save_out_nodes`, or as the evaluation does.
    """

    def __init__(
        self,
        start_epoch: int = 0,
        end_epoch: int = 0,
        float_model_save_path: str | None = None,
        mobile_model_save_path: str | None = None,
        int8_model_save_path: str | None = None,
        activation_bits: int = 8,
        weight_bits: int = 8,
        activation_quantize_type: str = "abs_max",
        weight_quantize_type: str = "abs_max",
        save_in_nodes: Sequence[str] | None = None,
        save_out_nodes: Sequence[str] | None = None,
    ) -> None:
        super().__init__(start_epoch, end_epoch)
        self.float_model_save_path, self.int8_model_save_path = float_model_save_path, int8_model_save_path
        self.mobile_model_save_path = mobile_model_save_path
        self.weight_bits, self.activation_bits = weight_bits, activation_bits
        self.activation_quantize_type, self.weight_quantize_type = activation_quantize_type, weight_quantize_type
        self.save_in_nodes, self.save_out_nodes = save_in_nodes, save_out_nodes

    def _simulate(self, context: Context) -> None:
        """It runs in every epoch, since another strategy may have brought another graph."""
        kinds = self.activation_quantize_type, self.weight_quantize_type
        rounding = QuantizationTransformPass(
            context.scope, context.place, self.weight_bits, self.activation_bits, *kinds
        )
        for graph, for_test in (context.optimize_graph, False), (context.eval_graph, True):
            if not any(op._op.has_attr("quantization_type") for op in graph.ops()):
                graph.program = rounding.apply(IrGraph(Graph(graph.program.desc), for_test)).to_program()

    def _export(self, context: Context) -> None:
        # Freezing replaces the weights, and training may go on.
        scope, source = core.Scope(), context.eval_graph
        for name, array in context._read(var.name() for var in source.vars() if is_persistable(var._var)).items():
            scope.var(name).get_tensor().set(array, context.place)
        ends = self.save_in_nodes or source.in_nodes.values(), self.save_out_nodes or source.out_nodes.values()
        stages: list[tuple[Any, str | None]] = [
            (QuantizationFreezePass(scope, context.place), self.float_model_save_path),
            (ConvertToInt8Pass(scope, context.place), self.int8_model_save_path),
            (TransformForMobilePass(), self.mobile_model_save_path),
        ]
        graph = IrGraph(Graph(source.program.desc), for_test=True)
        for index, (stage, path) in enumerate(stages):
            if any(later for _, later in stages[index:]):
                stage.apply(graph)
            if path:
                with scope_guard(scope):
                    GraphWrapper(graph.to_program())._export(path, *ends, "model", "weights")

    def restore_from_checkpoint(self, context: Context) -> None:
        if context.epoch_id > self.start_epoch:
            self._simulate(context)

    def on_epoch_begin(self, context: Context) -> None:
        if context.epoch_id >= self.start_epoch:
            self._simulate(context)

    def on_epoch_end(self, context: Context) -> None:
        # A run that ends earlier saves them after its last epoch.
        if context.epoch_id == min(max(self.start_epoch, self.end_epoch), context.epoch - 1) >= self.start_epoch:
            self._export(context)
