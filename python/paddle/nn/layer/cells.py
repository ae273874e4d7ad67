"""Recurrent cells: one step of a sequence each."""

from __future__ import annotations

import math
from typing import Any

from ... import tensor
from ...fluid.layers.cells import RNNCell
from ...fluid.layers.utils import flatten
from ...framework.dtypes import get_default_dtype
from ...tensor.dispatch import Value, composed
from .. import functional as F
from ..initializer import Constant, Uniform
from .layers import Layer


class RNNCellBase(Layer):
    """Its `forward` maps one step's inputs and states to the outputs and the next states."""

    def get_initial_states(
        self, batch_ref: Any, shape: Any = None, dtype: Any = None, init_value: float = 0.0, batch_dim_idx: int = 0
    ) -> Any:
        """Constant states for the batch of `batch_ref`. The shapes and types default to the cell's own."""
        if dtype is None:
            try:
                dtype = self.state_dtype
            except NotImplementedError:
                dtype = get_default_dtype()
        fill: Any = composed(RNNCell.get_initial_states)
        return fill(self, flatten(batch_ref), shape, dtype, init_value, batch_dim_idx)

    state_shape: Any = RNNCell.state_shape
    state_dtype: Any = RNNCell.state_dtype


class _Cell(RNNCellBase):
    _gates: int

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if hidden_size < 1:
            raise ValueError(f"hidden_size must be positive, not {hidden_size}")
        self.input_size, self.hidden_size = input_size, hidden_size
        self.weight_ih = self._create(weight_ih_attr, input_size)
        self.weight_hh = self._create(weight_hh_attr, hidden_size)
        self.bias_ih = self._create(bias_ih_attr)
        self.bias_hh = self._create(bias_hh_attr)

    def _create(self, attr: Any, *columns: int) -> Value:
        """A matrix or a bias. As in Paddle, an attr of False gives ones or zeros that are not trained."""
        limit = 1 / math.sqrt(self.hidden_size)
        start = Constant(len(columns)) if attr is False else Uniform(-limit, limit)
        shape = [self._gates * self.hidden_size, *columns]
        parameter = self.create_parameter(shape, attr or None, None, not columns, start)
        parameter.stop_gradient |= attr is False
        return parameter

    def _sums(self, inputs: Value, hidden: Value) -> tuple[Value, Value]:
        return (
            tensor.matmul(inputs, self.weight_ih, transpose_y=True) + self.bias_ih,
            tensor.matmul(hidden, self.weight_hh, transpose_y=True) + self.bias_hh,
        )

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    @property
    def state_dtype(self) -> Any:
        return self.weight_hh.dtype

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(_Cell):
    """h = "tanh" or "relu" of x W_ih' + b_ih + h W_hh' + b_hh."""

    _gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise ValueError(f"activation must be 'tanh' or 'relu', not {activation!r}")
        super().__init__(input_size, hidden_size, weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        self.activation = activation

    def forward(self, inputs: Value, states: Value = None) -> tuple[Value, Value]:
        total = tensor.add(*self._sums(inputs, self.get_initial_states(inputs) if states is None else states))
        hidden = F.tanh(total) if self.activation == "tanh" else F.relu(total)
        return hidden, hidden


class LSTMCell(_Cell):
    """Its states are (hidden, cell). The weights' rows are the input and forget gates, candidate and output gate."""

    _gates = 4

    def forward(self, inputs: Value, states: Any = None) -> tuple[Value, tuple[Value, Value]]:
        hidden, cell = self.get_initial_states(inputs) if states is None else states
        let_in, keep, new, let_out = tensor.split(tensor.add(*self._sums(inputs, hidden)), 4, -1)
        cell = keep.sigmoid() * cell + let_in.sigmoid() * new.tanh()
        hidden = let_out.sigmoid() * cell.tanh()
        return hidden, (hidden, cell)

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,), (self.hidden_size,)


class GRUCell(_Cell):
    """The weights' rows are the reset gate, the update gate and the candidate. The reset follows the product."""

    _gates = 3

    def forward(self, inputs: Value, states: Value = None) -> tuple[Value, Value]:
        old = self.get_initial_states(inputs) if states is None else states
        given, carried = (tensor.split(each, 3, -1) for each in self._sums(inputs, old))
        reset, update = (given[0] + carried[0]).sigmoid(), (given[1] + carried[1]).sigmoid()
        new = (given[2] + reset * carried[2]).tanh()
        hidden = new + update * (old - new)
        return hidden, hidden
