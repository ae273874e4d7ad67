"""One step of a GRU or an LSTM, as a layer that owns its weights."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, Optional

from ..dygraph.layers import Layer
from ..framework import DTypeLike, Variable, mode
from ..framework.eager import is_eager
from ..param_attr import ParamAttr
from .dense import matmul
from .ops import sigmoid, tanh
from .shapes import split
from .tensor import concat

Activation = Optional[Callable[[Variable], Variable]]


def suffixed(attr: Any, suffix: str) -> Any:
    """The same attributes for one of several parameters, which cannot share a name."""
    attr = ParamAttr._to_attr(attr)
    if attr and attr.name:
        attr = copy.copy(attr)
        attr.name += suffix
    return attr


def _affine(parts: list[Variable], weight: Variable, bias: Variable | None) -> Variable:
    product = matmul(concat(parts, 1), weight)
    return product if bias is None else product + bias


class _Unit(Layer):
    """Its parameters are created by its first call, when the input's width is known."""

    def __init__(
        self,
        name_scope: str,
        hidden_size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(f"{name_scope}/{type(self).__name__}", dtype)
        self._hidden_size = hidden_size
        self._param_attr, self._bias_attr = param_attr, bias_attr
        self._gate_activation = gate_activation or sigmoid
        self._activation = activation or tanh

    def _build_once(self, input: Variable, *args: Any, **kwargs: Any) -> None:
        if len(input.shape) != 2 or input.shape[1] < 0:
            raise ValueError(f"{self.full_name()} takes rows of a known width, not the shape {list(input.shape)}")
        # In a Fluid graph, the startup program initialises the weights.
        with mode.switched(mode.now.eager if is_eager(input) else False):
            self._build(input.shape[1] + self._hidden_size)

    def _create(self, suffix: str, *shape: int) -> Any:
        """A weight matrix or a bias vector."""
        is_bias = len(shape) == 1
        attr = suffixed(self._bias_attr if is_bias else self._param_attr, suffix)
        return self.create_parameter(shape, attr, is_bias=is_bias)

    def _build(self, rows: int) -> None:
        raise NotImplementedError


class BasicGRUUnit(_Unit):
    """With gates r and u from [x, h], the new state is u h + (1 - u) tanh([x, r h] W + b).

    A parameter name N gives N_gate and N_candidate.
    """

    def _build(self, rows: int) -> None:
        self._gate_weight = self._create("_gate", rows, 2 * self._hidden_size)
        self._candidate_weight = self._create("_candidate", rows, self._hidden_size)
        self._gate_bias = self._create("_gate", 2 * self._hidden_size)
        self._candidate_bias = self._create("_candidate", self._hidden_size)

    def forward(self, input: Variable, pre_hidden: Variable) -> Variable:
        gates = self._gate_activation(_affine([input, pre_hidden], self._gate_weight, self._gate_bias))
        reset, update = split(gates, 2, 1)
        new = self._activation(_affine([input, reset * pre_hidden], self._candidate_weight, self._candidate_bias))
        return new + update * (pre_hidden - new)


class BasicLSTMUnit(_Unit):
    """The columns of its weight are for the input gate, the candidate, the forget gate and the output gate."""

    def __init__(
        self,
        name_scope: str,
        hidden_size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        forget_bias: float = 1.0,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(name_scope, hidden_size, param_attr, bias_attr, gate_activation, activation, dtype)
        self._forget_bias = forget_bias

    def _build(self, rows: int) -> None:
        self._weight = self._create("", rows, 4 * self._hidden_size)
        self._bias = self._create("", 4 * self._hidden_size)

    def forward(self, input: Variable, pre_hidden: Variable, pre_cell: Variable) -> tuple[Variable, Variable]:
        """The new hidden state and the new cell."""
        let_in, new, keep, let_out = split(_affine([input, pre_hidden], self._weight, self._bias), 4, 1)
        gate = self._gate_activation
        cell = pre_cell * gate(keep + self._forget_bias) + gate(let_in) * self._activation(new)
        return self._activation(cell) * gate(let_out), cell
