"""The LayerHelper that a Layer keeps for all its calls."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..framework import Variable
from ..framework.dispatch import run_if_eager
from ..layer_helper import Attrs, LayerHelper, Slots


class LayerObjectHelper(LayerHelper):
    """Names a layer object's parameters and results after it. Each call gives its own inputs and activation."""

    def __init__(self, name: str, **kwargs: Any) -> None:
        super().__init__(name, name=name, **kwargs)

    def call(
        self, op_type: str, inputs: Slots, attrs: Attrs | None = None, *, out: Variable | None = None, slot: str = "Out"
    ) -> Variable:
        if out is None and (results := run_if_eager(op_type, inputs, attrs, {slot: None})) is not NotImplemented:
            return results[0]
        return super().call(op_type, inputs, attrs, out=out, slot=slot)

    def _given(self, **arguments: Any) -> LayerHelper:
        return LayerHelper(self.layer_type, name=self.name, **arguments)

    def iter_inputs_and_params(  # type: ignore[override]
        self, inputs_in: Any, param_attr_in: Any = None
    ) -> Iterator[tuple[Variable, Any]]:
        return self._given(input=inputs_in, param_attr=param_attr_in).iter_inputs_and_params()

    def input_dtype(self, inputs_in: Any) -> Any:  # type: ignore[override]
        return self._given(input=inputs_in).input_dtype()

    def is_instance(self, param: Any, cls: type) -> None:
        self._given(param=param).is_instance("param", cls)

    def append_activation(
        self, input_var: Variable, act: Any = None, use_cudnn: bool | None = None, use_mkl_dnn: bool | None = None
    ) -> Variable:
        return input_var if act is None else self._activate(input_var, act)

    def finish(self, result: Variable, bias: Variable | None, axis: int, act: Any) -> Variable:
        """act(result + bias), where the bias starts at that axis. Either may be None."""
        if bias is not None:
            result = self.call("elementwise_add", {"X": result, "Y": bias}, {"axis": axis})
        return self.append_activation(result, act)
