"""Layers that run recurrent cells over padded batches."""

from __future__ import annotations

from typing import Any

from ... import tensor
from ...fluid.layers import cells
from ...fluid.layers.utils import flatten, map_structure
from ...tensor.dispatch import Value, adopt, call_many, composed, is_eager
from ...tensor.operands import converted, size_of
from .cells import GRUCell, LSTMCell, RNNCellBase, SimpleRNNCell
from .container import LayerList
from .layers import Layer

__all__ = ["GRU", "LSTM", "RNN", "BiRNN", "GRUCell", "LSTMCell", "RNNCellBase", "SimpleRNN", "SimpleRNNCell"]


class RNN(Layer):
    """Runs any cell along a sequence, and gives its outputs at every step and its final states.

    Past its `sequence_length`, a sequence's states stay as they are; its outputs there mean nothing.
    """

    def __init__(self, cell: Any, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Value = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        return _run(self.cell, inputs, initial_states, sequence_length, self.time_major, self.is_reverse, kwargs)


def _run(cell: Any, inputs: Any, states: Any, lengths: Value, time_major: bool, reverse: bool, kwargs: Any) -> Any:
    if states is None:
        states = cell.get_initial_states(inputs, batch_dim_idx=int(time_major))

    def step(*operands: Any) -> Any:
        return cell(*adopt(operands), **kwargs)

    run = composed(lambda _: cells.rnn(step, inputs, states, lengths, time_major, reverse))  # type: ignore[arg-type]
    return run(flatten([inputs, states]))


class BiRNN(Layer):
    """Runs one cell forwards and one backwards. Their outputs are joined on the last axis; their states are a pair."""

    def __init__(self, cell_fw: Any, cell_bw: Any, time_major: bool = False) -> None:
        super().__init__()
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Value = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        first, second = (None, None) if initial_states is None else initial_states
        ahead, first = _run(self.cell_fw, inputs, first, sequence_length, self.time_major, False, kwargs)
        back, second = _run(self.cell_bw, inputs, second, sequence_length, self.time_major, True, kwargs)
        return map_structure(lambda *both: tensor.concat(both, -1), ahead, back), (first, second)


class RNNBase(LayerList):
    """Layers of one kind of cell, as one op. The outputs are zeros past each `sequence_length`.

    Each state is [layers * directions, batch, hidden_size]. Dropout acts between the layers.
    """

    mode: str
    _cell_class: Any

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if direction not in ("forward", "bidirect", "bidirectional"):
            raise ValueError(f"direction must be 'forward', 'bidirect' or 'bidirectional', not {direction!r}")
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.time_major, self.dropout = time_major, dropout
        self.num_directions = 1 if direction == "forward" else 2
        attrs = (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        self._cells = []
        for layer in range(num_layers):
            width = hidden_size * self.num_directions if layer else input_size
            made = [self._make_cell(width, attrs) for _ in range(self.num_directions)]
            self.append(RNN(made[0], False, time_major) if len(made) == 1 else BiRNN(made[0], made[1], time_major))
            self._cells += made
        # Paddle's files have each parameter under a second name. It skips the names, but not the parameters, that
        # have an attr of False.
        names = [
            f"{kind}_l{layer}{suffix}"
            for layer in range(num_layers)
            for suffix in ("", "_reverse")[: self.num_directions]
            for kind, attr in zip(("weight_ih", "weight_hh", "bias_ih", "bias_hh"), attrs)
            if attr is not False
        ]
        for alias, parameter in zip(names, self.parameters()):
            setattr(self, alias, parameter)

    def _make_cell(self, width: int, attrs: tuple[Any, ...]) -> Any:
        return self._cell_class(width, self.hidden_size, *attrs)

    def flatten_parameters(self) -> None:
        """Does nothing, since the op reads each weight where it is."""

    def forward(self, inputs: Value, initial_states: Any = None, sequence_length: Value = None) -> tuple[Value, Any]:
        steps = inputs if self.time_major else tensor.transpose(inputs, [1, 0, 2])
        count = 2 if self.mode == "LSTM" else 1
        if initial_states is None:
            zeros = composed(lambda x: tensor.zeros([len(self._cells), size_of(x, 1), self.hidden_size], x.dtype))
            initial_states = [zeros(steps)] * count
        operands = {
            "Input": steps,
            "PreState": flatten(initial_states),
            "WeightList": [
                *(weight for cell in self._cells for weight in (cell.weight_ih, cell.weight_hh)),
                *(bias for cell in self._cells for bias in (cell.bias_ih, cell.bias_hh)),
            ],
            "SequenceLength": None if sequence_length is None else converted(sequence_length, "int32"),
        }
        attrs = {
            "mode": self.mode,
            "input_size": self.input_size,
            "hidden_size": self.hidden_size,
            "num_layers": self.num_layers,
            "is_bidirec": self.num_directions == 2,
            "dropout_prob": self.dropout,
            "is_test": not self.training,
        }
        scratch = {} if is_eager(steps) else {"Reserve": None, "DropoutState": None}
        outputs, states = call_many("rnn", operands, attrs, Out=None, State=count, **scratch)[:2]
        return outputs if self.time_major else outputs.transpose([1, 0, 2]), tuple(states) if count > 1 else states[0]

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}" + f", num_layers={self.num_layers}" * (self.num_layers > 1)


class LSTM(RNNBase):
    """Layers of LSTMCell. Its states are (hidden, cell)."""

    mode, _cell_class = "LSTM", LSTMCell


class GRU(RNNBase):
    """Layers of GRUCell."""

    mode, _cell_class = "GRU", GRUCell


class SimpleRNN(RNNBase):
    """Layers of SimpleRNNCell."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        self.activation, self.mode = activation, f"RNN_{activation.upper()}"
        attrs = (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        super().__init__(input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs)

    def _make_cell(self, width: int, attrs: tuple[Any, ...]) -> Any:
        return SimpleRNNCell(width, self.hidden_size, self.activation, *attrs)
