"""Inserting the ops that round a program's values as if they were quantised."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....executor import global_scope
from ....framework import Block, Operator, OpRole, Program, Variable, VarType, convert_dtype, grad_var_name

# The slots of the two factors; a weight is usually the second.
FACTORS = {
    "conv2d": ("Input", "Filter"),
    "depthwise_conv2d": ("Input", "Filter"),
    "mul": ("X", "Y"),
    "matmul": ("X", "Y"),
}
ACTIVATION_KINDS = ("abs_max", "range_abs_max", "moving_average_abs_max")
WEIGHT_KINDS = ("abs_max", "channel_wise_abs_max", "range_abs_max", "moving_average_abs_max")
_COUNTER = "@STEP_COUNTER@"
_FIRST_SCALE = 0.001

Initialize = Callable[[Variable, float], None]


def highest_level(bits: int) -> int:
    """The greatest magnitude that so many bits hold."""
    if not 2 <= bits <= 16:
        raise ValueError(f"the number of bits must be 2 to 16, not {bits}")
    return 2 ** (bits - 1) - 1


def check_choices(name: str, values: Sequence[str], choices: Collection[str]) -> None:
    """Raises unless each value is one of the choices."""
    for value in values:
        if value not in choices:
            raise ValueError(f"{name} takes {', '.join(choices)}, not {value!r}")


def is_real(variable: Variable) -> bool:
    """Whether it is a tensor that can be quantised."""
    return variable.type == VarType.LOD_TENSOR and variable.dtype in (VarType.FP32, VarType.FP64)


def _has_role(op: Operator, roles: int) -> bool:
    return op.has_attr("op_role") and bool(op.attr("op_role") & roles)


def forward_ops(block: Block, types: Collection[str], skipped: str | Sequence[str] = ()) -> list[Operator]:
    """The network's ops of those types, but for those whose name scope contains one of `skipped`."""
    patterns = [skipped] if isinstance(skipped, str) else skipped
    return [
        op
        for op in block.ops
        if op.type in types
        and not _has_role(op, OpRole.Backward | OpRole.Optimize | OpRole.LRSched)
        and not (op.has_attr("op_namescope") and any(each in op.attr("op_namescope") for each in patterns))
    ]


def result_of(op: Operator) -> str:
    """The name of the op's main output."""
    return op.output(next(slot for slot in ("Out", "Output", "Y") if slot in op.output_names))[0]


def in_scope(scope: Any, place: Any) -> Initialize:
    """Gives a variable its first value at once. One that has a value keeps it: it may have been trained or loaded."""

    def initialize(variable: Variable, value: float) -> None:
        tensor = (scope or global_scope()).var(variable.name).get_tensor()
        if not tensor._is_initialized():
            tensor.set(np.full(variable.shape, value, convert_dtype(variable.dtype)), place)

    return initialize


class Rounding(NamedTuple):
    """How values are rounded: the rule that finds their scale, and its settings."""

    kind: str
    bits: int
    window_size: int = 10000
    moving_rate: float = 0.9


class Simulator:
    """Edits block 0 of one program."""

    def __init__(self, program: Program, initialize: Initialize, is_test: bool) -> None:
        self.block, self._initialize, self._is_test = program.global_block(), initialize, is_test
        self._copies: dict[tuple[str, Operator | None, str], str] = {}
        self._reader: Any = None  # New ops go before this one.

    def _state(self, name: str, value: float, dtype: Any, size: int = 1) -> Variable:
        state = self.block.create_var(name=name, shape=[size], dtype=dtype, persistable=True, stop_gradient=True)
        self._initialize(state, value)
        return state

    def _emit(self, op_type: str, inputs: dict[str, Any], outputs: dict[str, Any], attrs: dict[str, Any]) -> None:
        self.block._insert_op(self._reader.idx, op_type, inputs, outputs, attrs)

    def _average(self, scale: Variable) -> tuple[dict[str, Any], dict[str, Any]]:
        """The inputs and outputs that keep a moving average."""
        states = {part: self._state(f"{scale.name}.{part.lower()}", 1, scale.dtype) for part in ("State", "Accum")}
        return {f"In{k}": v for k, v in states.items()}, {f"Out{k}": v for k, v in states.items()}

    def _counter(self) -> Variable:
        if not self.block.has_var(_COUNTER):
            counter = self._state(_COUNTER, 0, "int64")
            self.block._prepend_op("increment", {"X": counter}, {"Out": counter}, {"step": 1.0})
        return self.block.var(_COUNTER)

    def _round(self, op_type: str, x: Variable, name: str, scale_name: str, how: Rounding) -> tuple[Variable, Variable]:
        inputs: dict[str, Any] = {"X": x}
        outputs: dict[str, Any] = {"Out": self.block.create_var(name=name, dtype=x.dtype)}
        attrs: dict[str, Any] = {"bit_length": how.bits}
        if how.kind in ("abs_max", "channel_wise_abs_max"):
            scale = self.block.create_var(name=scale_name, dtype=x.dtype)
        else:
            scale = inputs["InScale"] = self._state(scale_name, _FIRST_SCALE, x.dtype)
            attrs["is_test"] = self._is_test
        if how.kind == "range_abs_max":
            attrs["window_size"] = how.window_size
            if not self._is_test:
                inputs["Iter"] = self._counter()
                outputs["OutScales"] = self._state(f"{scale_name}.window", 0, x.dtype, how.window_size)
        elif how.kind == "moving_average_abs_max":
            attrs["moving_rate"] = float(how.moving_rate)
            if not self._is_test:
                read, written = self._average(scale)
                inputs, outputs = {**inputs, **read}, {**outputs, **written}
        self._emit(op_type, inputs, {**outputs, "OutScale": scale}, attrs)
        return outputs["Out"], scale

    def through_levels(self, x: Variable, stem: str, how: Rounding) -> Variable:
        """Two ops, to the levels and back, which freezing can move apart."""
        by_channel = how.kind == "channel_wise_abs_max"
        op_type = "fake_channel_wise_quantize_abs_max" if by_channel else f"fake_quantize_{how.kind}"
        levels, scale = self._round(op_type, x, f"{stem}.quantized", f"{stem}.scale", how)
        out = self.block.create_var(name=f"{levels.name}.dequantized", dtype=x.dtype)
        if by_channel:
            inputs = {"X": levels, "Scales": scale}
            self._emit("fake_channel_wise_dequantize_max_abs", inputs, {"Out": out}, {"quant_bits": [how.bits]})
        else:
            attrs = {"max_range": float(highest_level(how.bits))}
            self._emit("fake_dequantize_max_abs", {"X": levels, "Scale": scale}, {"Out": out}, attrs)
        return out

    def in_one_op(self, x: Variable, stem: str, how: Rounding) -> Variable:
        """One op that rounds and restores."""
        name = f"{stem}.quant_dequant"
        return self._round(f"fake_quantize_dequantize_{how.kind}", x, name, f"{name}.scale", how)[0]

    def round_inputs(
        self, op: Operator, rules: dict[str, Rounding], insert: Callable[[Variable, str, Rounding], Variable]
    ) -> None:
        """Makes the op, and the ops of its gradient, read rounded copies of those variables."""
        before, self._reader = self.block.ops[: op.idx], op
        # Gradients are composed of other ops, which are known by what they read. They pass the rounding unchanged.
        traces = {result_of(op), grad_var_name(result_of(op))}
        gradient = [
            other
            for other in self.block.ops
            if _has_role(other, OpRole.Backward)
            and (traces & (read := {*other.input_arg_names}) or (len(rules) > 1 and read >= rules.keys()))
        ]
        for name, how in rules.items():
            writer = next((each for each in reversed(before) if name in each.output_arg_names), None)
            key = name, writer, how.kind
            if key not in self._copies:
                earlier = sum(known[0] == name for known in self._copies)
                self._copies[key] = insert(self.block.var(name), f"{name}.{earlier}" if earlier else name, how).name
            for reader in [op, *(each for each in gradient if name in each.input_arg_names)]:
                reader._rename_input(name, self._copies[key])

    def observe_result(self, op: Operator, moving_rate: float) -> None:
        """Keeps a moving average of the largest magnitude of the op's result, in `<result>@scale`."""
        result = self.block.var(result_of(op))
        scale = self._state(f"{result.name}@scale", 1, result.dtype)
        inputs, outputs = self._average(scale)
        attrs = {"moving_rate": float(moving_rate), "is_test": self._is_test}
        slots = {"X": result, **inputs}, {"OutScale": scale, **outputs}
        self.block._insert_op(op.idx + 1, "moving_average_abs_max_scale", *slots, attrs)


def simulate_products(simulator: Simulator, ops: Sequence[Operator], weights: Rounding, activations: Rounding) -> None:
    """Rounds both factors of each op. Only a convolution's filters get a scale for each channel."""
    for op in ops:
        plain = weights.kind == "channel_wise_abs_max" and "conv" not in op.type
        of_weight = weights._replace(kind="abs_max") if plain else weights
        factors = [simulator.block.var(op.input(slot)[0]) for slot in FACTORS[op.type]]
        if all(map(is_real, factors)):
            rules = {each.name: of_weight if each.persistable else activations for each in factors}
            simulator.round_inputs(op, rules, simulator.through_levels)
            op._set_attr("quantization_type", "qat_with_weight")
