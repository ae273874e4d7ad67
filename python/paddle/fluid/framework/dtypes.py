"""Element types."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import core

VarType = core.VarDesc.VarType
DTypeLike = Any  # A VarType, or whatever NumPy takes for a dtype.

_BY_NAME = {
    "bool": VarType.BOOL,
    "int8": VarType.INT8,
    "uint8": VarType.UINT8,
    "int16": VarType.INT16,
    "int32": VarType.INT32,
    "int64": VarType.INT64,
    "float16": VarType.FP16,
    "uint16": VarType.BF16,  # Paddle's convention, since NumPy has no bfloat16.
    "float32": VarType.FP32,
    "float64": VarType.FP64,
}
_NAMES = {value: name for name, value in _BY_NAME.items()}


def convert_np_dtype_to_dtype_(np_dtype: DTypeLike) -> Any:
    """The VarType for a NumPy type or its name."""
    if isinstance(np_dtype, (VarType, int)):
        return VarType(int(np_dtype))
    name = np.dtype(np_dtype).name
    if name not in _BY_NAME:
        raise ValueError(f"a tensor cannot hold {name}")
    return _BY_NAME[name]


def convert_dtype(dtype: DTypeLike) -> str:
    """NumPy's name for the type."""
    return _NAMES[convert_np_dtype_to_dtype_(dtype)]


def dtype_is_floating(dtype: DTypeLike) -> bool:
    """Whether it is one of the floating-point types."""
    return convert_np_dtype_to_dtype_(dtype) in (VarType.FP16, VarType.BF16, VarType.FP32, VarType.FP64)
