"""Products, embeddings and softmax."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..framework import DTypeLike, Variable
from ..layer_helper import LayerHelper, call

__all__ = ["embedding", "fc", "log_softmax", "matmul", "mul", "softmax"]


def fc(
    input: Variable | Sequence[Variable],
    size: int,
    num_flatten_dims: int = 1,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Variable:
    """act(x W + b), where the axes of x from `num_flatten_dims` on make a row. Several inputs each get a W."""
    helper = LayerHelper("fc", input=input, param_attr=param_attr, bias_attr=bias_attr, act=act, name=name)
    products = []
    for x, attr in helper.iter_inputs_and_params():
        if num_flatten_dims == -1:
            num_flatten_dims = len(x.shape) - 1
        row = x.shape[num_flatten_dims:]
        if min(row, default=-1) < 0:
            raise ValueError(f"fc: the sizes of {x.name}, {list(x.shape)}, must be known from axis {num_flatten_dims}")
        weight = helper.create_parameter(attr, [math.prod(row), size], x.dtype)
        products.append(helper.call("mul", {"X": x, "Y": weight}, {"x_num_col_dims": num_flatten_dims}))
    total = products[0] if len(products) == 1 else helper.call("sum", {"X": products})
    return helper.append_activation(helper.append_bias_op(total, num_flatten_dims))


def look_up_attrs(rows: int, is_sparse: bool, is_distributed: bool, padding_idx: int | None) -> dict[str, Any]:
    """The attributes of the op that reads a table of that many rows."""
    is_sparse = is_sparse or is_distributed  # Every rank holds the whole table, and only rows travel.
    if padding_idx is not None and padding_idx < 0:
        padding_idx += rows
    return {"is_sparse": is_sparse, "padding_idx": padding_idx}


def look_up(
    op_type: str,
    ids: Variable,
    size: Sequence[int],
    is_sparse: bool,
    is_distributed: bool,
    padding_idx: int | None,
    param_attr: Any,
    dtype: DTypeLike,
) -> Variable:
    attrs = look_up_attrs(size[0], is_sparse, is_distributed, padding_idx)
    helper = LayerHelper("embedding")
    table = helper.create_parameter(param_attr, size, dtype)
    return helper.call(op_type, {"Ids": ids, "W": table}, attrs)


def embedding(
    input: Variable,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Any = None,
    dtype: DTypeLike = "float32",
) -> Variable:
    """The rows of a [count, width] table that `input` names. They replace its last axis, which is 1."""
    return look_up("lookup_table", input, size, is_sparse, is_distributed, padding_idx, param_attr, dtype)


def mul(
    x: Variable, y: Variable, x_num_col_dims: int = 1, y_num_col_dims: int = 1, name: str | None = None
) -> Variable:
    """The product of x and y, each flattened to a matrix whose rows are its first `num_col_dims` axes."""
    return call(
        "mul", {"X": x, "Y": y}, {"x_num_col_dims": x_num_col_dims, "y_num_col_dims": y_num_col_dims}, name=name
    )


def matmul(
    x: Variable,
    y: Variable,
    transpose_x: bool = False,
    transpose_y: bool = False,
    alpha: float = 1.0,
    name: str | None = None,
) -> Variable:
    """alpha * (x @ y), with either transposed first. Leading axes are a batch."""
    attrs = {"transpose_X": transpose_x, "transpose_Y": transpose_y, "alpha": alpha}
    return call("matmul", {"X": x, "Y": y}, attrs, name=name)


def softmax(input: Variable, use_cudnn: bool = False, name: str | None = None, axis: int = -1) -> Variable:
    """e^x, normalised along an axis."""
    return call("softmax", {"X": input}, {"axis": axis}, name=name)


def log_softmax(input: Variable, axis: int | None = None, dtype: DTypeLike = None, name: str | None = None) -> Variable:
    """The logarithm of the softmax along an axis, after a cast to `dtype` if that is given."""
    x = input if dtype is None else input.astype(dtype)
    return call("log_softmax", {"X": x}, {"axis": axis}, name=name)
