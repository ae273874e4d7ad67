"""Making tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..device import get_place
from ..fluid import core
from ..fluid.framework import DTypeLike, Variable, mode
from ..fluid.layer_helper import LayerHelper
from ..fluid.layers.utils import flatten
from ..framework import ParamAttr, dtypes
from ..framework.dtypes import FLOATS, as_dtype
from .classes import EagerParamBase, Tensor
from .dispatch import PADDLE2, Value, adopt, call, call_many, composed, is_eager
from .manipulation import reshape, stack
from .operands import converted, fill_attrs, from_array, known, like, number, size_arguments
from .overwriting import overwrite

__all__ = [
    "arange",
    "assign",
    "cast",
    "clone",
    "create_parameter",
    "diag",
    "diag_embed",
    "diagflat",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "logspace",
    "meshgrid",
    "ones",
    "ones_like",
    "to_tensor",
    "tolist",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
    "zeros",
    "zeros_like",
]


def _stacked(data: Any, dtype: Any) -> Value:
    if isinstance(data, (list, tuple)):
        return stack([_stacked(each, dtype) for each in data])
    return converted(data, dtype) if isinstance(data, Variable) else from_array(data, dtype, False)


def to_tensor(data: Any, dtype: DTypeLike = None, place: Any = None, stop_gradient: bool = True) -> Value:
    """A copy of a number, list, array or tensor. Python's floats get the default type."""
    eager = mode.now.eager is not False
    if isinstance(data, Variable):
        made = call("assign", {"X": converted(data, data.dtype if dtype is None else dtype)})
        made = made.detach() if is_eager(made) else made
    elif not eager and (variables := [each for each in flatten(data) if isinstance(each, Variable)]):
        made = _stacked(data, variables[0].dtype if dtype is None else dtype)
    else:
        array = np.asarray(data)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"a tensor cannot be made of {type(data).__name__} with elements of type {array.dtype}")
        if dtype is None and (array.dtype.kind != "f" or isinstance(data, (np.ndarray, np.generic, core.LoDTensor))):
            dtype = array.dtype
        made = from_array(array, dtype, eager)
    if place is not None and is_eager(made):
        made._move_to(get_place(place))
    made.stop_gradient = stop_gradient
    return made


def tolist(x: Value) -> Any:
    """The elements as nested lists."""
    return (x._as_numbers() if isinstance(x, Tensor) else x.numpy()).tolist()


def cast(x: Value, dtype: DTypeLike) -> Value:
    """The elements in another type."""
    return call("cast", {"X": x}, {"in_dtype": x.dtype, "out_dtype": as_dtype(dtype)})


def clone(x: Value, name: str | None = None) -> Value:
    """A copy, through which gradients pass."""
    return call("assign", {"X": x})


def assign(x: Any, output: Value = None) -> Value:
    """A copy of a tensor, array or list; in `output` if that is given."""
    if not isinstance(x, Variable):
        x = to_tensor(x)
    if output is None:
        return clone(x)
    if is_eager(output) and is_eager(x) and output.is_leaf and not output.stop_gradient:
        output._become(x, False)
        return output
    return overwrite(output, x)


def create_parameter(
    shape: Sequence[int],
    dtype: DTypeLike,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Any = None,
) -> Value:
    """A tensor for an optimiser to train."""
    helper = LayerHelper("create_parameter", name=name, parameter_class=EagerParamBase)
    attr = ParamAttr(name) if attr is None else attr
    made = helper.create_parameter(attr, known(shape), as_dtype(dtype), is_bias, default_initializer)
    if made is not None:
        made.need_clip = getattr(attr, "need_clip", True)
    return adopt(made)


def full(shape: Any, fill_value: Any, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """A tensor of one value."""
    inputs, sizes = size_arguments(shape, "ShapeTensor", "ShapeTensorList")
    dtype = as_dtype(dtype)
    if isinstance(fill_value, Variable):
        inputs["ValueTensor"], fill_value = converted(fill_value, dtype), 0
    made = call("fill_constant", inputs, {"shape": sizes, **fill_attrs(fill_value, dtype)})
    made.stop_gradient = True
    return made


def zeros(shape: Any, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """A tensor of zeros."""
    return full(shape, 0, dtype)


def ones(shape: Any, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """A tensor of ones."""
    return full(shape, 1, dtype)


def empty(shape: Any, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """A tensor to be filled later. It holds zeros."""
    return full(shape, 0, dtype)


def full_like(x: Value, fill_value: Any, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """One value in the shape of x."""
    dtype = as_dtype(x.dtype if dtype is None else dtype)
    if isinstance(fill_value, Variable) or fill_value not in (0, 1):  # The op's value is a float32.
        return full(x.shape if is_eager(x) else call("shape", {"Input": x}), fill_value, dtype)
    made = call("fill_any_like", {"X": x}, {"value": float(fill_value), "dtype": dtype})
    made.stop_gradient = True
    return made


def zeros_like(x: Value, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """Zeros in the shape of x."""
    return full_like(x, 0, dtype)


def ones_like(x: Value, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """Ones in the shape of x."""
    return full_like(x, 1, dtype)


def empty_like(x: Value, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """A tensor in the shape of x, to be filled later. It holds zeros."""
    return full_like(x, 0, dtype)


def _operands(dtype: DTypeLike, *values: Any) -> list[Value]:
    eager = mode.now.eager is not False
    return [
        converted(each, dtype) if isinstance(each, Variable) else from_array([each], dtype, eager) for each in values
    ]


@composed
def arange(start: Any = 0, end: Any = None, step: Any = 1, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """The numbers from `start`, in steps of `step`, that come before `end`."""
    bounds = (0, start, step) if end is None else (start, end, step)
    real = any(
        each.dtype in FLOATS if isinstance(each, Variable) else isinstance(each, (float, np.floating))
        for each in bounds
    )
    dtype = as_dtype("int64" if dtype is None and not real else dtype)
    usual = dtype in (dtypes.float32, dtypes.float64, dtypes.int32, dtypes.int64)
    working = dtype if usual and (dtype in FLOATS or not real) else "float64"
    made = call("range", dict(zip(("Start", "End", "Step"), _operands(working, *bounds))))
    if not is_eager(made) and not any(isinstance(each, Variable) for each in bounds):
        made.desc.set_shape([len(np.arange(*np.array(bounds, dtypes.dtype_name(working))))])
    made.stop_gradient = True
    return converted(made, dtype)


@composed
def linspace(start: Any, stop: Any, num: Any, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """`num` evenly spaced numbers from `start` to `stop`."""
    dtype = as_dtype(dtype)
    inputs = dict(zip(("Start", "Stop", "Num"), _operands(dtype, start, stop) + _operands("int32", num)))
    made = call("linspace", inputs, {"dtype": dtype, **PADDLE2})
    if not is_eager(made) and not isinstance(num, Variable):
        made.desc.set_shape([num])
    return made


def logspace(
    start: Any, stop: Any, num: Any, base: Any = 10.0, dtype: DTypeLike = None, name: str | None = None
) -> Value:
    """`base` to the powers that `linspace` gives."""
    exponents = linspace(start, stop, num, "float64")
    return converted(call("elementwise_pow", {"X": like(base, exponents), "Y": exponents}), dtype)


def eye(num_rows: Any, num_columns: Any = None, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """A matrix with ones on its diagonal."""
    sizes = known([num_rows, num_rows if num_columns is None else num_columns])
    if any(isinstance(size, Variable) for size in sizes):
        return converted(arange(sizes[0]).unsqueeze(1) == arange(sizes[1]), dtype)
    if min(sizes) < 0:
        raise ValueError(f"a matrix cannot have the shape {sizes}")
    return call("eye", {}, {"num_rows": sizes[0], "num_columns": sizes[1], "dtype": as_dtype(dtype)})


def diag_embed(input: Value, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Value:
    """Square matrices whose diagonals are the last axis of the input."""
    input = input if isinstance(input, Variable) else to_tensor(input)
    return call("diag_embed", {"Input": input}, {"offset": offset, "dim1": dim1, "dim2": dim2})


def diag(x: Value, offset: int = 0, padding_value: float = 0, name: str | None = None) -> Value:
    """The diagonal of a matrix, or the matrix that has a vector as its diagonal."""
    if len(x.shape) > 2:
        raise ValueError(f"diag takes a vector or a matrix, not a tensor of the shape {list(x.shape)}")
    if len(x.shape) == 2:
        return call("diagonal", {"Input": x}, {"offset": offset})
    x = reshape(x, [-1])
    matrix = diag_embed(x, offset)
    return matrix if padding_value == 0 else matrix + (1 - diag_embed(ones_like(x), offset)) * like(padding_value, x)


def diagflat(x: Value, offset: int = 0, name: str | None = None) -> Value:
    """The matrix that has all the elements as its diagonal."""
    return diag_embed(reshape(x, [-1]), offset)


def tril(x: Value, diagonal: int = 0, name: str | None = None) -> Value:
    """The lower triangles, with zeros above."""
    return call("tril_triu", {"X": x}, {"diagonal": number(diagonal, "diagonal"), "lower": True})


def triu(x: Value, diagonal: int = 0, name: str | None = None) -> Value:
    """The upper triangles, with zeros below."""
    return call("tril_triu", {"X": x}, {"diagonal": number(diagonal, "diagonal"), "lower": False})


def tril_indices(row: int, col: int, offset: int = 0, dtype: DTypeLike = "int64") -> Value:
    """The rows and the columns of a lower triangle's elements."""
    return to_tensor(np.array(np.tril_indices(row, offset, col)), dtype)


def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: DTypeLike = "int64") -> Value:
    """The rows and the columns of an upper triangle's elements."""
    return to_tensor(np.array(np.triu_indices(row, offset, col)), dtype)


def meshgrid(*args: Any, **kwargs: Any) -> list[Value]:
    """Each vector along an axis of its own, repeated along those of the others."""
    if unknown := set(kwargs) - {"name"}:
        raise TypeError(f"meshgrid takes no argument {unknown.pop()}")
    vectors = [each if each.shape else reshape(each, [1]) for each in flatten(args)]
    return call_many("meshgrid", {"X": vectors}, None, Out=len(vectors))[0]
