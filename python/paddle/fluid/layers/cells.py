"""Recurrent cells, and the loop that runs one over a padded batch."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from ..framework import DTypeLike, Variable, VarType, mode
from .cell_units import Activation, BasicGRUUnit, BasicLSTMUnit
from .elementwise import elementwise_mul
from .loops import StaticRNN, _assign_together
from .sequence_lod import sequence_mask
from .shapes import reshape, reverse, shape, stack, transpose, unstack
from .tensor import assign, fill_constant_batch_size_like
from .utils import assert_same_structure, flatten, is_sequence, map_structure, pack_sequence_as

__all__ = ["GRUCell", "LSTMCell", "RNNCell", "rnn"]


def _shapes_as_leaves(nest: Any) -> Any:
    """Wraps each list of sizes, so that `flatten` does not open it."""
    if isinstance(nest, Mapping):
        return {key: _shapes_as_leaves(part) for key, part in nest.items()}
    if not is_sequence(nest) or all(isinstance(size, numbers.Integral) for size in nest):
        return iter(flatten(nest))
    parts = map(_shapes_as_leaves, nest)
    return type(nest)(*parts) if hasattr(nest, "_fields") else type(nest)(parts)


class RNNCell:
    """Maps one step's inputs and states to its outputs and the next states. Each may be a nest of variables."""

    def call(self, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any]:
        """One step: returns the outputs and the new states."""
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def __call__(self, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any]:
        return self.call(inputs, states, **kwargs)

    def get_initial_states(
        self, batch_ref: Any, shape: Any = None, dtype: Any = "float32", init_value: float = 0, batch_dim_idx: int = 0
    ) -> Any:
        """Constant states for the batch of `batch_ref`. The shapes and types default to the cell's own."""
        shapes = _shapes_as_leaves(self.state_shape if shape is None else shape)
        dtypes = flatten(self.state_dtype if dtype is None else dtype)
        leaves = [list(sizes) for sizes in flatten(shapes)]
        if len(dtypes) == 1:
            dtypes *= len(leaves)
        states = [
            fill_constant_batch_size_like(
                flatten(batch_ref)[0], sizes if sizes[:1] == [-1] else [-1, *sizes], each, init_value, batch_dim_idx
            )
            for sizes, each in zip(leaves, dtypes)
        ]
        return pack_sequence_as(shapes, states)

    @property
    def state_shape(self) -> Any:
        """Each state's sizes after the batch axis."""
        raise NotImplementedError(f"{type(self).__name__} must define state_shape, or be given initial states")

    @property
    def state_dtype(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_dtype, or be given initial states")


class GRUCell(RNNCell):
    """Its output is its state. See BasicGRUUnit."""

    def __init__(
        self,
        hidden_size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        dtype: DTypeLike = "float32",
        name: str = "GRUCell",
    ) -> None:
        self.hidden_size = hidden_size
        self.gru_unit = BasicGRUUnit(name, hidden_size, param_attr, bias_attr, gate_activation, activation, dtype)

    def call(self, inputs: Variable, states: Variable) -> tuple[Variable, Variable]:  # type: ignore[override]
        hidden = self.gru_unit(inputs, states)
        return hidden, hidden

    @property
    def state_shape(self) -> list[int]:
        return [self.hidden_size]

    @property
    def state_dtype(self) -> DTypeLike:
        return self.gru_unit._dtype


class LSTMCell(RNNCell):
    """Its states are [hidden, cell], and its output is the first. See BasicLSTMUnit."""

    def __init__(
        self,
        hidden_size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        forget_bias: float = 1.0,
        dtype: DTypeLike = "float32",
        name: str = "LSTMCell",
    ) -> None:
        self.hidden_size = hidden_size
        self.lstm_unit = BasicLSTMUnit(
            name, hidden_size, param_attr, bias_attr, gate_activation, activation, forget_bias, dtype
        )

    def call(self, inputs: Variable, states: Any) -> tuple[Variable, list[Variable]]:  # type: ignore[override]
        if not isinstance(states, (list, tuple)) or len(states) != 2:
            raise TypeError(f"the states of an LSTMCell are [hidden, cell], not {states!r}")
        hidden, cell = self.lstm_unit(inputs, *states)
        return hidden, [hidden, cell]

    @property
    def state_shape(self) -> list[list[int]]:
        return [[self.hidden_size], [self.hidden_size]]

    @property
    def state_dtype(self) -> DTypeLike:
        return self.lstm_unit._dtype


def swap_time_and_batch(x: Variable) -> Variable:
    return transpose(x, [1, 0, *range(2, len(x.shape))])


def choose_rows(mask: Variable, chosen: Variable, other: Variable) -> Variable:
    """Rows of `chosen` where `mask`, which has their leading axes, is 1, and of `other` where it is 0."""
    if chosen.dtype == VarType.BOOL:
        return choose_rows(mask, chosen.astype("int32"), other.astype("int32")).astype("bool")
    weight = mask if mask.dtype == chosen.dtype else mask.astype(chosen.dtype)
    return elementwise_mul(chosen, weight, axis=0) + elementwise_mul(other, 1 - weight, axis=0)


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    inputs: Any,
    states: Any,
    sequence_length: Variable | None,
    is_reverse: bool,
    output: Callable[[Any, Any], Any] = lambda outputs, states: outputs,
) -> tuple[Any, Any]:
    """Loops over inputs whose first axis is time. `output` picks what to collect from a step's results."""
    sources = flatten(inputs)
    if sequence_length is not None:
        steps = sources[0].shape[0] if sources[0].shape[0] > 0 else shape(sources[0])[0]
        sources.append(swap_time_and_batch(sequence_mask(reshape(sequence_length, [-1]), steps, sources[0].dtype)))
    if is_reverse:
        sources = [reverse(source, 0) for source in sources]

    def advance(rows: list[Variable], carried: list[Variable]) -> tuple[Any, Any]:
        running = None if sequence_length is None else rows.pop()
        outputs, following = step(pack_sequence_as(inputs, rows), pack_sequence_as(states, carried))
        assert_same_structure(states, following, check_types=False)
        updates = flatten(following)
        if running is not None:
            updates = [choose_rows(running, new, old) for new, old in zip(updates, carried)]
        following = pack_sequence_as(following, updates)
        return output(outputs, following), following

    if mode.now.eager:
        if sources[0].shape[0] == 0:
            raise ValueError("a cell cannot be run eagerly over no steps, since only it knows its outputs' shapes")
        carried, turns = flatten(states), []
        for rows in zip(*map(unstack, sources)):
            outputs, following = advance(list(rows), carried)
            carried = flatten(following)
            turns.append(flatten(outputs))
        collected = [stack(list(each)) for each in zip(*turns)]
    else:
        carried = [assign(state) for state in flatten(states)]
        loop = StaticRNN()
        with loop.step():
            outputs, following = advance([loop.step_input(source) for source in sources], carried)
            loop.output(*flatten(outputs))
            _assign_together(flatten(following), carried)
        collected = flatten(loop())
    results = [reverse(each, 0) if is_reverse else each for each in collected]
    return pack_sequence_as(outputs, results), pack_sequence_as(following, carried)


def rnn(
    cell: RNNCell,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Variable | None = None,
    time_major: bool = False,
    is_reverse: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """The outputs at every step, and the final states. `kwargs` go to the cell.

    Past its `sequence_length`, a sequence's states stay as they are; its outputs there mean nothing.
    """
    if initial_states is None:
        declared = {}
        with contextlib.suppress(NotImplementedError, AttributeError):
            declared["dtype"] = cell.state_dtype
        initial_states = cell.get_initial_states(inputs, batch_dim_idx=1 if time_major else 0, **declared)
    if not time_major:
        inputs = map_structure(swap_time_and_batch, inputs)
    outputs, states = scan(lambda x, h: cell(x, h, **kwargs), inputs, initial_states, sequence_length, is_reverse)
    return outputs if time_major else map_structure(swap_time_and_batch, outputs), states
