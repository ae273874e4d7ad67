"""Creating, copying and joining tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...missing import missing_name
from ..framework import DTypeLike, VarBase, Variable, as_list, convert_np_dtype_to_dtype_, dtype_is_floating, mode
from ..initializer import Constant, Initializer, value_attrs
from ..layer_helper import LayerHelper, call, constant
from ..param_attr import ParamAttr
from .algebra import kron, trace, tril, triu  # noqa: F401
from .files import load_combine, save, save_combine  # noqa: F401
from .ordering import argsort  # noqa: F401
from .searching import has_inf, has_nan, isfinite  # noqa: F401
from .series import arange, diag, eye, linspace, range  # noqa: F401
from .shapes import reverse, tensor_array_to_tensor  # noqa: F401
from .utils import Sizes, split_number, split_sizes

__all__ = [
    "argmax",
    "argmin",
    "assign",
    "cast",
    "concat",
    "create_global_var",
    "create_parameter",
    "create_tensor",
    "fill_constant",
    "fill_constant_batch_size_like",
    "ones",
    "ones_like",
    "sums",
    "zeros",
    "zeros_like",
]


def create_tensor(dtype: DTypeLike, name: str | None = None, persistable: bool = False) -> Variable:
    """A new variable without a value, for an op to write."""
    helper = LayerHelper("create_tensor", name=name)
    return helper.create_variable(name=helper.name, dtype=dtype, persistable=persistable)


def create_parameter(
    shape: Sequence[int],
    dtype: DTypeLike,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Initializer | None = None,
) -> Variable:
    """A new parameter, which the startup program initialises."""
    helper = LayerHelper("create_parameter", name=name)
    return helper.create_parameter(
        ParamAttr(name) if attr is None else attr, shape, dtype, is_bias, default_initializer
    )


def create_global_var(
    shape: Sequence[int],
    value: float,
    dtype: DTypeLike,
    persistable: bool = False,
    force_cpu: bool = False,
    name: str | None = None,
) -> Variable:
    """A variable of block 0 that the startup program fills."""
    helper = LayerHelper("global_var", name=name)
    var = helper.create_global_variable(persistable, dtype=dtype, shape=shape, name=name, stop_gradient=True)
    helper.set_variable_initializer(var, Constant(value))
    return var


def cast(x: Variable, dtype: DTypeLike) -> Variable:
    """x, converted to another type."""
    return call("cast", {"X": x}, {"in_dtype": x.dtype, "out_dtype": convert_np_dtype_to_dtype_(dtype)})


def concat(input: Sequence[Variable], axis: int | Variable = 0, name: str | None = None) -> Variable:
    """Joins tensors along an axis."""
    inputs, attrs = split_number(axis, "AxisTensor", "axis")
    return call("concat", {"X": input, **inputs}, attrs, name=name)


def sums(input: Sequence[Variable], out: Variable | None = None) -> Variable:
    """The sum of a list of tensors, written to `out` if that is given."""
    return call("sum", {"X": as_list(input)}, out=out)


def assign(input: Variable | np.ndarray, output: Variable | None = None) -> Variable:
    """A copy of a variable or an array, written to `output` if that is given."""
    if isinstance(input, Variable):
        return call("assign", {"X": input}, out=output)
    if mode.now.eager and output is None:
        return VarBase(input)
    return call("assign_value", {}, value_attrs(np.asarray(input)), layer="assign", out=output)


def _fill_attrs(dtype: DTypeLike, value: Any) -> dict[str, Any]:
    attrs = {"dtype": convert_np_dtype_to_dtype_(dtype)}
    if isinstance(value, Variable):
        return attrs
    return {**attrs, "value": float(value), "str_value": str(float(value) if dtype_is_floating(dtype) else int(value))}


def fill_constant(
    shape: Sizes, dtype: DTypeLike, value: float | Variable, force_cpu: bool = False, out: Variable | None = None
) -> Variable:
    """A tensor of the shape, filled with one value. Sizes and the value may be variables."""
    inputs, sizes = split_sizes(shape, "ShapeTensor", "ShapeTensorList")
    inputs.update(split_number(value, "ValueTensor", "value")[0])
    return constant(call("fill_constant", inputs, {"shape": sizes, **_fill_attrs(dtype, value)}, out=out))


def fill_constant_batch_size_like(
    input: Variable,
    shape: Sequence[int],
    dtype: DTypeLike,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> Variable:
    """As `fill_constant`, with one size taken from `input`."""
    attrs = {"shape": shape, "input_dim_idx": input_dim_idx, "output_dim_idx": output_dim_idx}
    return constant(call("fill_constant_batch_size_like", {"Input": input}, {**attrs, **_fill_attrs(dtype, value)}))


def zeros(shape: Sizes, dtype: DTypeLike, force_cpu: bool = False) -> Variable:
    """A tensor of the shape, filled with 0."""
    return fill_constant(shape, dtype, 0)


def ones(shape: Sizes, dtype: DTypeLike, force_cpu: bool = False) -> Variable:
    """A tensor of the shape, filled with 1."""
    return fill_constant(shape, dtype, 1)


def zeros_like(x: Variable, out: Variable | None = None) -> Variable:
    """A tensor like x, filled with 0."""
    return constant(call("fill_zeros_like", {"X": x}, layer="zeros_like", out=out))


def ones_like(x: Variable, out: Variable | None = None) -> Variable:
    """A tensor like x, filled with 1."""
    return call("fill_any_like", {"X": x}, {"value": 1}, layer="ones_like", out=out)


def argmax(x: Variable, axis: int = 0) -> Variable:
    """The index of the greatest element along an axis."""
    return constant(call("arg_max", {"X": x}, {"axis": axis}))


def argmin(x: Variable, axis: int = 0) -> Variable:
    """The index of the least element along an axis."""
    return constant(call("arg_min", {"X": x}, {"axis": axis}))


def __getattr__(name: str) -> Any:
    """Paddle has these here, and they are built on this module."""
    if name not in ("full", "full_like"):
        raise missing_name(__name__, name)
    from . import previews

    return getattr(previews, name)
