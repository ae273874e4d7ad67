"""Recurrent layers. The input of the dynamic ones, and of `gru_unit`, is already the product with the input weights."""

from __future__ import annotations

import copy
import warnings
from typing import Any

from ..framework import DTypeLike, Variable
from ..initializer import Initializer
from ..layer_helper import LayerHelper
from ..param_attr import ParamAttr
from .dense import fc
from .tensor import concat

__all__ = ["dynamic_gru", "dynamic_lstm", "dynamic_lstmp", "gru_unit", "lstm", "lstm_unit"]

_ACTIVATIONS = ["identity", "sigmoid", "tanh", "relu"]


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


def dynamic_lstmp(
    input: Variable,
    size: int,
    proj_size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    proj_activation: str = "tanh",
    dtype: DTypeLike = "float32",
    name: str | None = None,
    h_0: Variable | None = None,
    c_0: Variable | None = None,
    cell_clip: float | None = None,
    proj_clip: float | None = None,
) -> tuple[Variable, Variable]:
    """As `dynamic_lstm`, with the hidden state projected to `proj_size` at each step.

    If `param_attr` has a name, the projection's weight gets that name with `_proj` appended.
    """
    if min(cell_clip or 0, proj_clip or 0) < 0:
        raise ValueError(f"cell_clip and proj_clip cannot be negative: they are {cell_clip} and {proj_clip}")
    if proj_activation not in ("identity", cell_activation):
        warnings.warn(f"as in Paddle, the projection gets {cell_activation}, not {proj_activation}", stacklevel=2)
    helper = LayerHelper("lstmp", name=name)
    size //= 4
    proj_attr = copy.copy(ParamAttr._to_attr(param_attr))
    proj_attr.name = proj_attr.name and f"{proj_attr.name}_proj"
    inputs = {
        "Input": input,
        "Weight": helper.create_parameter(param_attr, [proj_size, 4 * size], dtype),
        "ProjWeight": helper.create_parameter(proj_attr, [size, proj_size], dtype),
        "Bias": helper.create_parameter(bias_attr, [1, (7 if use_peepholes else 4) * size], dtype, is_bias=True),
        "H0": h_0,
        "C0": c_0,
    }
    attrs = {
        "use_peepholes": use_peepholes,
        "is_reverse": is_reverse,
        "gate_activation": gate_activation,
        "cell_activation": cell_activation,
        "candidate_activation": candidate_activation,
        "proj_activation": proj_activation,
        "cell_clip": cell_clip,
        "proj_clip": proj_clip,
    }
    outputs = ["Projection", "Cell", "BatchHidden", "BatchGate", "BatchCellPreAct"]
    projection, cell, *_ = helper.call_many("lstmp", inputs, attrs, outputs)
    return projection, cell


def gru_unit(
    input: Variable,
    hidden: Variable,
    size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    origin_mode: bool = False,
) -> tuple[Variable, Variable, Variable]:
    """One step: the new state, the old one times the reset gate, and the gates. `size` is the input's width."""
    helper = LayerHelper("gru_unit")
    size //= 3
    weight = helper.create_parameter(param_attr, [size, 3 * size], input.dtype)
    bias = helper.create_parameter(bias_attr, [1, 3 * size], input.dtype, is_bias=True)
    return gru_step(helper, input, hidden, weight, bias, activation, gate_activation, origin_mode)


def gru_step(
    helper: LayerHelper,
    input: Variable,
    hidden: Variable,
    weight: Variable,
    bias: Variable | None,
    activation: str,
    gate_activation: str,
    origin_mode: bool,
) -> tuple[Variable, Variable, Variable]:
    """`gru_unit` with given parameters."""
    if not {activation, gate_activation} <= set(_ACTIVATIONS):
        raise ValueError(f"the activations must be among {_ACTIVATIONS}, not {activation} and {gate_activation}")
    attrs = {
        "activation": _ACTIVATIONS.index(activation),
        "gate_activation": _ACTIVATIONS.index(gate_activation),
        "origin_mode": origin_mode,
    }
    inputs = {"Input": input, "HiddenPrev": hidden, "Weight": weight, "Bias": bias}
    gates, reset, state = helper.call_many("gru_unit", inputs, attrs, ["Gate", "ResetHiddenPrev", "Hidden"])
    return state, reset, gates


def lstm_unit(
    x_t: Variable,
    hidden_t_prev: Variable,
    cell_t_prev: Variable,
    forget_bias: float = 0.0,
    param_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> tuple[Variable, Variable]:
    """One step, with its own input weights: the new hidden state and cell."""
    helper = LayerHelper("lstm_unit", name=name)
    sums = fc(concat([x_t, hidden_t_prev], 1), 4 * cell_t_prev.shape[1], param_attr=param_attr, bias_attr=bias_attr)
    inputs = {"X": sums, "C_prev": cell_t_prev}
    cell, hidden = helper.call_many("lstm_unit", inputs, {"forget_bias": forget_bias}, ["C", "H"])
    return hidden, cell


def lstm(
    input: Variable,
    init_h: Variable,
    init_c: Variable,
    max_len: int,
    hidden_size: int,
    num_layers: int,
    dropout_prob: float = 0.0,
    is_bidirec: bool = False,
    is_test: bool = False,
    name: str | None = None,
    default_initializer: Initializer | None = None,
    seed: int = -1,
) -> tuple[Variable, Variable, Variable]:
    """Layers of LSTMs over a [steps, batch, width] input: the top layer's outputs, and the last states and cells.

    States are [layers * directions, batch, hidden_size]. Dropout comes between layers. `max_len` limits nothing.
    """
    helper = LayerHelper("cudnn_lstm", name=name)
    directions = 2 if is_bidirec else 1
    widths = [input.shape[-1]] + [directions * hidden_size] * (num_layers - 1)
    count = sum(directions * 4 * hidden_size * (width + hidden_size + 2) for width in widths)
    weights = helper.create_parameter(None, [count], input.dtype, default_initializer=default_initializer)
    attrs = {
        "max_len": max_len,
        "input_size": widths[0],
        "hidden_size": hidden_size,
        "num_layers": num_layers,
        "dropout_prob": dropout_prob,
        "is_bidirec": is_bidirec,
        "is_test": is_test,
        "seed": seed,
    }
    inputs = {"Input": input, "InitH": init_h, "InitC": init_c, "W": weights}
    out, last_h, last_c = helper.call_many("cudnn_lstm", inputs, attrs, ["Out", "last_h", "last_c"])
    return out, last_h, last_c
