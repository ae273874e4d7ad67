"""Tensors whose operators and methods are Paddle 2's."""

from __future__ import annotations

from typing import Any

from ..fluid.framework import Variable
from ..fluid.framework.eager import ParamBase, VarBase
from .methods import TensorMethods


class Tensor(TensorMethods, VarBase):
    _is_fluid = False
    _name_stem = "generated_tensor"

    @property
    def grad(self) -> Any:
        return self._gradient(Tensor)

    @grad.setter
    def grad(self, gradient: Any) -> None:
        self._set_gradient(gradient)


Tensor._result_class = Tensor


class EagerParamBase(Tensor, ParamBase):
    _name_stem = "param"


class StaticTensor(TensorMethods, Variable):
    """A variable of a graph."""
