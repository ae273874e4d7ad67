"""Layer objects over sequences, whose first input gives their weights' shapes."""

from __future__ import annotations

from typing import Any

from ..framework import Variable
from .layers import Layer


class SequenceConv(Layer):
    """A convolution along each sequence, as `layers.sequence_conv`."""

    def __init__(
        self,
        name_scope: str,
        num_filters: int,
        filter_size: int = 3,
        filter_stride: int = 1,
        padding: bool | None = None,
        bias_attr: Any = None,
        param_attr: Any = None,
        act: str | None = None,
    ) -> None:
        super().__init__(name_scope)
        self._num_filters, self._param_attr, self._bias_attr, self._act = num_filters, param_attr, bias_attr, act
        self._attrs = {
            "contextLength": filter_size,
            "contextStart": -(filter_size // 2),
            "contextStride": filter_stride,
        }

    def _build_once(self, input: Variable) -> None:
        rows = self._attrs["contextLength"] * input.shape[1]
        self.weight = self.create_parameter([rows, self._num_filters], self._param_attr, input.dtype)
        self.bias = self.create_parameter([self._num_filters], self._bias_attr, input.dtype, is_bias=True)

    def forward(self, input: Variable) -> Variable:
        result = self._helper.call("sequence_conv", {"X": input, "Filter": self.weight}, self._attrs)
        return self._helper.finish(result, self.bias, 1, self._act)


class RowConv(Layer):
    """Each column's weighted sum over a step and the `future_context_size` after it."""

    def __init__(
        self, name_scope: str, future_context_size: int, param_attr: Any = None, act: str | None = None
    ) -> None:
        super().__init__(name_scope)
        self._steps, self._param_attr, self._act = future_context_size + 1, param_attr, act

    def _build_once(self, input: Variable) -> None:
        self.weight = self.create_parameter([self._steps, input.shape[-1]], self._param_attr, input.dtype)

    def forward(self, input: Variable) -> Variable:
        result = self._helper.call("row_conv", {"X": input, "Filter": self.weight})
        return self._helper.append_activation(result, self._act)
