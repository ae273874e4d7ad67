"""Passes over an `IrGraph` for training with quantisation. Each `apply` edits the graph and returns it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....executor import _fetch_var, global_scope
from ....framework.ir_graph import IrGraph
from . import freezing
from .simulation import (
    ACTIVATION_KINDS,
    FACTORS,
    WEIGHT_KINDS,
    Rounding,
    Simulator,
    check_choices,
    forward_ops,
    in_scope,
    is_real,
    result_of,
    simulate_products,
)

__all__ = [
    "AddQuantDequantPass",
    "ConvertToInt8Pass",
    "OutScaleForInferencePass",
    "OutScaleForTrainingPass",
    "QuantizationFreezePass",
    "QuantizationTransformPass",
    "TransformForMobilePass",
]

_ACTIVATIONS = ["relu", "relu6", "leaky_relu", "tanh", "swish"]
_WITH_OUTPUT_SCALES = [
    *FACTORS,
    *_ACTIVATIONS,
    *("sigmoid", "prelu", "softmax", "batch_norm", "elementwise_add", "elementwise_mul"),
    *("pool2d", "reshape2", "transpose2", "concat", "scale"),
]


class _Pass:
    def __init__(self, scope: Any = None, place: Any = None) -> None:
        self._scope, self._place = scope or global_scope(), place

    def _simulator(self, graph: IrGraph) -> Simulator:
        return Simulator(graph.graph._program_to_edit(), in_scope(self._scope, self._place), graph.is_test())


class QuantizationTransformPass(_Pass):
    """Rounds the factors of products and convolutions. Apply it after `minimize`."""

    _supported_quantizable_op_type = list(FACTORS)

    def __init__(
        self,
        scope: Any = None,
        place: Any = None,
        weight_bits: int = 8,
        activation_bits: int = 8,
        activation_quantize_type: str = "abs_max",
        weight_quantize_type: str = "abs_max",
        window_size: int = 10000,
        moving_rate: float = 0.9,
        skip_pattern: str | Sequence[str] = ("skip_quant",),
        quantizable_op_type: Sequence[str] = ("conv2d", "depthwise_conv2d", "mul"),
        weight_quantize_func: Any = None,
        act_quantize_func: Any = None,
        weight_preprocess_func: Any = None,
        act_preprocess_func: Any = None,
        optimizer_func: Any = None,
        executor: Any = None,
    ) -> None:
        super().__init__(scope, place)
        if weight_quantize_func or act_quantize_func or weight_preprocess_func or act_preprocess_func:
            raise NotImplementedError("QuantizationTransformPass does not support quantize or preprocess functions")
        check_choices("activation_quantize_type", [activation_quantize_type], ACTIVATION_KINDS)
        check_choices("weight_quantize_type", [weight_quantize_type], WEIGHT_KINDS)
        check_choices("quantizable_op_type", quantizable_op_type, FACTORS)
        self._weights = Rounding(weight_quantize_type, weight_bits, window_size, moving_rate)
        self._activations = Rounding(activation_quantize_type, activation_bits, window_size, moving_rate)
        self._types, self._skipped = quantizable_op_type, skip_pattern

    def apply(self, graph: IrGraph) -> IrGraph:
        """Inserts the rounding ops, and gives their states first values in the scope."""
        simulator = self._simulator(graph)
        ops = forward_ops(simulator.block, self._types, self._skipped)
        simulate_products(
            simulator, [op for op in ops if not op.has_attr("quantization_type")], self._weights, self._activations
        )
        return graph


class AddQuantDequantPass(_Pass):
    """Rounds the inputs of ops that have no weights, on the scale of a moving average."""

    _activation_type = _ACTIVATIONS
    _supported_quantizable_op_type = [
        *("pool2d", "elementwise_add", "elementwise_sub", "softmax", "argmax", "mean", "mul", "matmul"),
        *("concat", "transpose", "gather", "reshape", "reshape2", "slice", "squeeze"),
        *("equal", "not_equal", "greater_equal", "greater_than", "less_equal", "less_than"),
        *("bilinear_interp", "nearest_interp", "trilinear_interp"),
        *_ACTIVATIONS,
    ]

    def __init__(
        self,
        scope: Any = None,
        place: Any = None,
        moving_rate: float = 0.9,
        quant_bits: int = 8,
        skip_pattern: str | Sequence[str] = ("skip_quant",),
        quantizable_op_type: Sequence[str] = ("elementwise_add", "pool2d"),
        is_full_quantized: bool = False,
    ) -> None:
        super().__init__(scope, place)
        self._types = self._supported_quantizable_op_type if is_full_quantized else quantizable_op_type
        check_choices("quantizable_op_type", self._types, self._supported_quantizable_op_type)
        self._how = Rounding("moving_average_abs_max", quant_bits, moving_rate=moving_rate)
        self._skipped = skip_pattern

    def apply(self, graph: IrGraph) -> IrGraph:
        """Inserts the rounding ops, and gives their states first values in the scope."""
        simulator = self._simulator(graph)
        for op in forward_ops(simulator.block, self._types, self._skipped):
            inputs = [simulator.block.var(name) for name in op.input_arg_names]
            rules = {each.name: self._how for each in inputs if is_real(each)}
            if rules and not op.has_attr("quantization_type") and not any(each.persistable for each in inputs):
                simulator.round_inputs(op, rules, simulator.in_one_op)
                op._set_attr("quantization_type", "qat_without_weight")
                op._set_attr("activation_bits", self._how.bits)
        return graph


class QuantizationFreezePass(_Pass):
    """Prepares a test graph for export. The bits and kinds of rounding are those that the graph's ops state."""

    def __init__(
        self,
        scope: Any,
        place: Any,
        weight_bits: int = 8,
        activation_bits: int = 8,
        weight_quantize_type: str = "abs_max",
        quantizable_op_type: Any = None,
    ) -> None:
        super().__init__(scope, place)

    def apply(self, graph: IrGraph) -> IrGraph:
        """Replaces the weights in the scope by their levels, so the other graphs that use them are spent."""
        freezing.freeze(graph.graph._program_to_edit(), self._scope, self._place)
        return graph


class ConvertToInt8Pass(_Pass):
    """Gives a frozen graph int8 weights, for Paddle Lite. An executor cannot run the result."""

    def __init__(self, scope: Any, place: Any, quantizable_op_type: Any = None) -> None:
        super().__init__(scope, place)

    def apply(self, graph: IrGraph) -> IrGraph:
        """Adds `<weight>.int8` to the scope for each frozen weight."""
        freezing.store_as_int8(graph.graph._program_to_edit(), self._scope, self._place)
        return graph


class TransformForMobilePass:
    """Gives a frozen graph's rounding ops the names that Paddle Mobile knows. An executor cannot run the result."""

    def apply(self, graph: IrGraph) -> IrGraph:
        """Renames them `quantize` and `dequantize`."""
        for op in graph.graph._program_to_edit().global_block().ops:
            kinds = [kind for kind in ("quantize", "dequantize") if f"_{kind}_" in op.type]
            if op.type.startswith("fake_") and len(kinds) == 1:
                op.desc.set_type(kinds[0])
        return graph


class OutScaleForTrainingPass(_Pass):
    """Tracks the largest magnitude of common ops' results."""

    def __init__(self, scope: Any = None, place: Any = None, moving_rate: float = 0.9) -> None:
        super().__init__(scope, place)
        self._moving_rate = moving_rate

    def apply(self, graph: IrGraph) -> IrGraph:
        """Inserts the ops that keep each `<result>@scale`."""
        simulator = self._simulator(graph)
        for op in forward_ops(simulator.block, _WITH_OUTPUT_SCALES):
            if is_real(simulator.block.var(result_of(op))):
                simulator.observe_result(op, self._moving_rate)
        return graph


class OutScaleForInferencePass(_Pass):
    """Writes the magnitudes that `OutScaleForTrainingPass` tracked into a test graph."""

    def __init__(self, scope: Any = None) -> None:
        super().__init__(scope)

    def apply(self, graph: IrGraph) -> IrGraph:
        """Sets the attribute `out_threshold` of each such op."""
        block = graph.graph._program_to_edit().global_block()
        for op in forward_ops(block, _WITH_OUTPUT_SCALES):
            if is_real(block.var(result_of(op))):
                name = result_of(op).removesuffix(".levels")
                op._set_attr("out_threshold", float(_fetch_var(f"{name}@scale", self._scope)[0]))
        return graph
