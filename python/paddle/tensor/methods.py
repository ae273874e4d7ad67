"""The tensor functions as methods and operators."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..device import get_place
from ..fluid import _core, core
from ..fluid.framework import Variable, mode
from ..fluid.framework.eager import VarBase
from ..framework import dtypes
from . import elementwise, indexing
from .attribute import numel
from .classes import StaticTensor, TensorMethods
from .creation import cast, clone
from .dispatch import PADDLE2, Value, eagerly
from .inplace import refill
from .manipulation import transpose
from .math import neg, pow
from .operands import NUMBERS, converted, like
from .products import matmul

# Their first argument is no tensor, or a tensor has a property of that name.
_NO_METHODS = [
    "add_n",
    "arange",
    "assign",
    "broadcast_shape",
    "broadcast_tensors",
    "concat",
    "create_parameter",
    "einsum",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like get_rng_state set_rng_state",
    "linspace",
    "logspace",
    "meshgrid",
    "multi_dot",
    "multiplex",
    "normal",
    "ones",
    "ones_like",
    "rand",
    "randint",
    "randint_like",
    "randn",
    "randperm",
    "set_printoptions",
    "shape",
    "stack",
    "standard_normal",
    "to_tensor",
    "tril_indices",
    "triu_indices",
    "uniform",
    "zeros",
    "zeros_like",
]

_OPERANDS = (Variable, *NUMBERS, np.ndarray, list, tuple)
_FLOAT32 = dtypes.float32


def _operator(function: Callable[[Any, Any], Value], op_type: str | None = None) -> Callable[[Any, Any], Value]:
    def method(x: Value, y: Any) -> Value:
        return function(x, y) if isinstance(y, _OPERANDS) else NotImplemented

    if op_type is None:
        return method
    at_once = eagerly(op_type, "X", "Y", attrs=PADDLE2)

    def quick(x: Value, y: Any) -> Value:
        alike = mode.now.eager is not False and isinstance(y, VarBase) and x.dtype is y.dtype is _FLOAT32
        if alike and (result := at_once(x, y)) is not NotImplemented:
            return result
        return function(x, y) if isinstance(y, _OPERANDS) else NotImplemented

    return quick


def _reflected(function: Callable[[Any, Any], Value]) -> Callable[[Any, Any], Value]:
    return _operator(lambda x, y: function(y, x))


def _product(x: Any, y: Any) -> Value:
    return matmul(x if isinstance(x, Variable) else like(x, y), y if isinstance(y, Variable) else like(y, x))


_OPERATORS: dict[str, tuple[Callable[..., Value], str | None]] = {
    "add": (elementwise.add, "elementwise_add"),
    "sub": (elementwise.subtract, "elementwise_sub"),
    "mul": (elementwise.multiply, "elementwise_mul"),
    "truediv": (elementwise.true_divide, "elementwise_div"),
    "matmul": (_product, "matmul_v2"),
    "floordiv": (elementwise.floor_divide, None),
    "mod": (elementwise.mod, None),
    "and": (elementwise.bitwise_and, None),
    "or": (elementwise.bitwise_or, None),
    "xor": (elementwise.bitwise_xor, None),
}
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less_than",
    "le": "less_equal",
    "gt": "greater_than",
    "ge": "greater_equal",
}


def _to(x: Value, *args: Any, device: Any = None, dtype: Any = None, blocking: bool | None = None) -> Value:
    """x on another device, or in another type or that of another tensor."""
    for given in args:
        if isinstance(given, Variable):
            dtype = given.dtype
        elif isinstance(given, (core.CPUPlace, core.CUDAPlace)) or str(given).startswith(("cpu", "gpu")):
            device = given
        elif not isinstance(given, bool):
            dtype = given
    x = x if dtype is None else converted(x, dtype)
    return x if device is None else x._at(get_place(device))


def _cuda(x: Value, device_id: int | None = None, blocking: bool = True) -> Value:
    """x on that GPU, or on the current one."""
    return x._at(core.CUDAPlace(_core.eager_place().gpu_device_id() if device_id is None else device_id))


def _copy_into(x: Value, other: Value, blocking: bool = True) -> Value:
    """Gives x the elements of `other`."""
    return refill(x, converted(other, x.dtype).detach())


def install(functions: Mapping[str, Any]) -> None:
    """Gives tensors their operators, and a method for each function."""
    members = {name: function for name, function in functions.items() if name not in _NO_METHODS}
    for name, (function, op_type) in _OPERATORS.items():
        members |= {f"__{name}__": _operator(function, op_type), f"__r{name}__": _reflected(function)}
    members |= {f"__{name}__": _operator(functions[function]) for name, function in _COMPARISONS.items()}
    members |= {
        "__pow__": _operator(pow),
        "__rpow__": _reflected(elementwise.power),
        "__neg__": neg,
        "__pos__": clone,
        "__abs__": elementwise.abs,
        "__invert__": elementwise.bitwise_not,
        "__getitem__": indexing.getitem,
        "__setitem__": indexing.setitem,
        "T": property(lambda x: transpose(x, range(len(x.shape))[::-1])),
        "astype": cast,
        "copy_": _copy_into,
        "cuda": _cuda,
        "to": _to,
    }
    for name, member in members.items():
        setattr(TensorMethods, name, member)
    StaticTensor.size = numel  # type: ignore[attr-defined]
