"""The LayerHelper that a Layer keeps for all its calls."""

from __future__ import annotations

from typing import Any

from ..framework import Variable
from ..framework.dispatch import run_if_eager
from ..layer_helper import Attrs, LayerHelper, Slots


class LayerObjectHelper(LayerHelper):
    """Names a layer object's parameters and results after it. The activation is an argument of each call."""

    def __init__(self, name: str, **kwargs: Any) -> None:
        super().__init__(name, name=name, **kwargs)

    def call(
        self, op_type: str, inputs: Slots, attrs: Attrs | None = None, *, out: Variable | None = None, slot: str = "Out"
    ) -> Variable:
        if out is None and (results := run_if_eager(op_type, inputs, attrs, {slot: None})) is not NotImplemented:
            return results[0]
        return super().call(op_type, inputs, attrs, out=out, slot=slot)

    def append_activation(
        self, input_var: Variable, act: Any = None, use_cudnn: bool | None = None, use_mkl_dnn: bool | None = None
    ) -> Variable:
        return input_var if act is None else self._activate(input_var, act)

    def finish(self, result: Variable, bias: Variable | None, axis: int, act: Any) -> Variable:
        """act(result + bias), where the bias starts at that axis. Either may be None."""
        if bias is not None:
            result = self.call("elementwise_add", {"X": result, "Y": bias}, {"axis": axis})
        return self.append_activation(result, act)
