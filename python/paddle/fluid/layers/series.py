"""Tensors of regular numbers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..framework import DTypeLike, Variable, convert_np_dtype_to_dtype_
from ..layer_helper import LayerHelper, call, constant
from .shapes import expand, unsqueeze

__all__ = ["add_position_encoding", "arange", "diag", "diag_embed", "eye", "linspace", "meshgrid", "range"]


def _as_tensor(number: float | Variable, dtype: DTypeLike) -> Variable:
    from .tensor import cast, fill_constant

    if not isinstance(number, Variable):
        return fill_constant([1], dtype, number)
    return number if number.dtype == convert_np_dtype_to_dtype_(dtype) else cast(number, dtype)


def _as_variable(value: Variable | np.ndarray) -> Variable:
    from .tensor import assign

    return value if isinstance(value, Variable) else assign(value)


def range(start: float | Variable, end: float | Variable, step: float | Variable, dtype: DTypeLike) -> Variable:
    """The numbers from `start` up to but without `end`, `step` apart."""
    return arange(start, end, step, dtype)


def linspace(start: float | Variable, stop: float | Variable, num: int | Variable, dtype: DTypeLike) -> Variable:
    """`num` evenly spaced numbers from `start` to `stop`, with both."""
    inputs = {"Start": _as_tensor(start, dtype), "Stop": _as_tensor(stop, dtype), "Num": _as_tensor(num, "int32")}
    out = call("linspace", inputs)
    if not isinstance(num, Variable):
        out.desc.set_shape([num])
    return out


def arange(
    start: float | Variable,
    end: float | Variable,
    step: float | Variable = 1,
    dtype: DTypeLike = None,
    name: str | None = None,
) -> Variable:
    """The numbers from `start` up to but without `end`, `step` apart; float32 by default."""
    bounds = {"Start": start, "End": end, "Step": step}
    dtype = "float32" if dtype is None else dtype
    return constant(call("range", {slot: _as_tensor(number, dtype) for slot, number in bounds.items()}, name=name))


def eye(
    num_rows: int,
    num_columns: int | None = None,
    batch_shape: Sequence[int] | None = None,
    dtype: DTypeLike = "float32",
) -> Variable:
    """An identity matrix, or with `batch_shape` a stack of them."""
    columns = num_rows if num_columns is None else num_columns
    out = call("eye", {}, {"num_rows": num_rows, "num_columns": columns, "dtype": convert_np_dtype_to_dtype_(dtype)})
    if batch_shape:
        out = expand(unsqueeze(out, [0] * len(batch_shape)), [*batch_shape, 1, 1])
    return constant(out)


def diag(diagonal: Variable | np.ndarray) -> Variable:
    """The square matrix with this vector on its diagonal."""
    return constant(call("diag", {"Diagonal": _as_variable(diagonal)}))


def diag_embed(input: Variable | np.ndarray, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Variable:
    """Matrices in the axes `dim1` and `dim2`, with the last axis of `input` on a diagonal. They get no gradient."""
    attrs = {"offset": offset, "dim1": dim1, "dim2": dim2}
    return constant(call("diag_embed", {"Input": _as_variable(input)}, attrs))


def meshgrid(input: Sequence[Variable], name: str | None = None) -> list[Variable]:
    """Each vector, repeated over the grid that they span together."""
    return LayerHelper("meshgrid", name=name).call_many("meshgrid", {"X": list(input)}, {}, {"Out": len(input)})[0]


def add_position_encoding(input: Variable, alpha: float, beta: float, name: str | None = None) -> Variable:
    """alpha * input + beta * the sines and cosines of each position, in a padded batch or in sequences."""
    return call("add_position_encoding", {"X": input}, {"alpha": alpha, "beta": beta}, name=name)
