"""Stacked GRUs and LSTMs over padded batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...framework import DTypeLike, Variable
from ...layers import concat, dropout, reshape, stack, unstack
from ...layers.cell_units import Activation, BasicGRUUnit, BasicLSTMUnit, suffixed
from ...layers.cells import GRUCell, LSTMCell, RNNCell, scan, swap_time_and_batch
from ...layers.utils import flatten, pack_sequence_as

__all__ = ["BasicGRUUnit", "BasicLSTMUnit", "basic_gru", "basic_lstm"]


def _cells(
    make: Callable[..., RNNCell], num_layers: int, bidirectional: bool, param_attr: Any, bias_attr: Any, name: str
) -> list[list[RNNCell]]:
    """Each direction's layers."""
    if num_layers < 1:
        raise ValueError(f"{name}: num_layers must be positive, not {num_layers}")
    return [
        [
            make(
                param_attr=suffixed(param_attr, f"_{side}_w_{layer}"),
                bias_attr=suffixed(bias_attr, f"_{side}_b_{layer}"),
                name=f"{scope}_layers_{layer}",
            )
            for layer in range(num_layers)
        ]
        for side, scope in [("fw", name), ("bw", f"{name}_reverse")][: 2 if bidirectional else 1]
    ]


def _run(
    cells: list[list[Any]],
    input: Variable,
    initial: Sequence[Variable | None],
    sequence_length: Variable | None,
    drop: Callable[[Variable], Variable],
    batch_first: bool,
) -> tuple[Variable, ...]:
    """The directions meet only in the result. States are [layers * directions, batch, hidden], layer by layer."""
    x = swap_time_and_batch(input) if batch_first else input
    count, hidden = len(flatten(cells)), cells[0][0].hidden_size
    given = [None if each is None else unstack(reshape(each, [count, -1, hidden])) for each in initial]
    outputs = []
    finals: list[list[Variable]] = [[]] * count
    for direction, layers in enumerate(cells):
        rows = x
        for layer, cell in enumerate(layers):
            place = layer * len(cells) + direction
            zeros = cell.get_initial_states(x, dtype=None, batch_dim_idx=1)
            states = [zero if each is None else each[place] for zero, each in zip(flatten(zeros), given)]
            # Past a sequence's end, the output is the state that it keeps.
            rows, final = scan(
                cell, rows, pack_sequence_as(zeros, states), sequence_length, direction == 1, lambda _, h: flatten(h)[0]
            )
            rows, finals[place] = drop(rows), flatten(final)
        outputs.append(rows)
    output = concat(outputs, 2) if len(outputs) > 1 else outputs[0]
    return swap_time_and_batch(output) if batch_first else output, *(stack(list(kind)) for kind in zip(*finals))


def basic_gru(
    input: Variable,
    init_hidden: Variable | None,
    hidden_size: int,
    num_layers: int = 1,
    sequence_length: Variable | None = None,
    dropout_prob: float | None = 0.0,
    bidirectional: bool = False,
    batch_first: bool = True,
    param_attr: Any = None,
    bias_attr: Any = None,
    gate_activation: Activation = None,
    activation: Activation = None,
    dtype: DTypeLike = "float32",
    name: str = "basic_gru",
) -> tuple[Variable, ...]:
    """The last layer's outputs, and every layer's final state. Dropout follows each layer, and scales in testing."""

    def make(**names: Any) -> RNNCell:
        return GRUCell(hidden_size, gate_activation=gate_activation, activation=activation, dtype=dtype, **names)

    def drop(x: Variable) -> Variable:
        return dropout(x, dropout_prob) if dropout_prob else x

    cells = _cells(make, num_layers, bidirectional, param_attr, bias_attr, name)
    return _run(cells, input, [init_hidden], sequence_length, drop, batch_first)


def basic_lstm(
    input: Variable,
    init_hidden: Variable | None,
    init_cell: Variable | None,
    hidden_size: int,
    num_layers: int = 1,
    sequence_length: Variable | None = None,
    dropout_prob: float | None = 0.0,
    bidirectional: bool = False,
    batch_first: bool = True,
    param_attr: Any = None,
    bias_attr: Any = None,
    gate_activation: Activation = None,
    activation: Activation = None,
    forget_bias: float = 1.0,
    dtype: DTypeLike = "float32",
    name: str = "basic_lstm",
) -> tuple[Variable, ...]:
    """As `basic_gru`, with the final cells too. Dropout scales in training."""

    def make(**names: Any) -> RNNCell:
        options = {"gate_activation": gate_activation, "activation": activation, **names}
        return LSTMCell(hidden_size, forget_bias=forget_bias, dtype=dtype, **options)

    def drop(x: Variable) -> Variable:
        return dropout(x, dropout_prob, dropout_implementation="upscale_in_train") if dropout_prob else x

    cells = _cells(make, num_layers, bidirectional, param_attr, bias_attr, name)
    return _run(cells, input, [init_hidden, init_cell], sequence_length, drop, batch_first)
