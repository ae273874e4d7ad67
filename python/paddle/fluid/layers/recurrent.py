"""Recurrent layers over sequences. Their input is already the product with the input weights."""

from __future__ import annotations

from typing import Any

from ..framework import DTypeLike, Variable
from ..layer_helper import LayerHelper

__all__ = ["dynamic_gru", "dynamic_lstm"]


def dynamic_gru(
    input: Variable,
    size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    candidate_activation: str = "tanh",
    h_0: Variable | None = None,
    origin_mode: bool = False,
) -> Variable:
    """The hidden state at each step. `input` is [steps, 3 size]."""
    helper = LayerHelper("gru")
    weight = helper.create_parameter(param_attr, [size, 3 * size], input.dtype)
    bias = helper.create_parameter(bias_attr, [1, 3 * size], input.dtype, is_bias=True)
    attrs = {
        "is_reverse": is_reverse,
        "gate_activation": gate_activation,
        "activation": candidate_activation,
        "origin_mode": origin_mode,
    }
    inputs = {"Input": input, "Weight": weight, "Bias": bias, "H0": h_0}
    return helper.call_many("gru", inputs, attrs, ["Hidden", "BatchGate", "BatchResetHiddenPrev", "BatchHidden"])[0]


def dynamic_lstm(
    input: Variable,
    size: int,
    h_0: Variable | None = None,
    c_0: Variable | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> tuple[Variable, Variable]:
    """The hidden state and the cell at each step. `size` is the input's width: four times theirs."""
    helper = LayerHelper("lstm", name=name)
    size //= 4
    weight = helper.create_parameter(param_attr, [size, 4 * size], dtype)
    bias = helper.create_parameter(bias_attr, [1, (7 if use_peepholes else 4) * size], dtype, is_bias=True)
    attrs = {
        "use_peepholes": use_peepholes,
        "is_reverse": is_reverse,
        "gate_activation": gate_activation,
        "cell_activation": cell_activation,
        "candidate_activation": candidate_activation,
    }
    inputs = {"Input": input, "Weight": weight, "Bias": bias, "H0": h_0, "C0": c_0}
    hidden, cell, _, _ = helper.call_many("lstm", inputs, attrs, ["Hidden", "Cell", "BatchGate", "BatchCellPreAct"])
    return hidden, cell
