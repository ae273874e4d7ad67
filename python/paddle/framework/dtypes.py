"""Element types, as Paddle 2 names them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..fluid.framework import DTypeLike, VarType, convert_dtype, convert_np_dtype_to_dtype_

dtype = VarType
bool, uint8, int8, int16 = VarType.BOOL, VarType.UINT8, VarType.INT8, VarType.INT16
int32, int64 = VarType.INT32, VarType.INT64
float16, bfloat16, float32, float64 = VarType.FP16, VarType.BF16, VarType.FP32, VarType.FP64

FLOATS = (float32, float64, float16, bfloat16)
INTEGERS = (int64, int32, int16, int8, uint8)

_NAMES = {each: convert_dtype(each) for each in (*FLOATS, *INTEGERS, bool)} | {bfloat16: "bfloat16"}
_BY_NAME = {name: each for each, name in _NAMES.items()}
_default = float32


def as_dtype(given: DTypeLike) -> Any:
    """The VarType for any spelling of a type. None stands for the default type of floats."""
    if given is None:
        return _default
    if isinstance(given, str) and given in _BY_NAME:
        return _BY_NAME[given]
    # The members themselves, so that `is` compares them.
    return _BY_NAME[_NAMES[given if isinstance(given, VarType) else convert_np_dtype_to_dtype_(given)]]


def dtype_name(given: DTypeLike) -> str:
    """The type's name, such as "float32"."""
    return _NAMES[as_dtype(given)]


def get_default_dtype() -> str:
    """The type of new floats and parameters."""
    return _NAMES[_default]


def set_default_dtype(d: DTypeLike) -> None:
    """Sets the type of new floats and parameters."""
    global _default
    if as_dtype(d) not in FLOATS:
        raise TypeError(f"the default type must be one of floats, not {dtype_name(d)}")
    _default = as_dtype(d)


class iinfo:
    """The limits of a type of integers."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = dtype_name(dtype)
        limits = np.iinfo(self.dtype)
        self.min, self.max, self.bits = limits.min, limits.max, limits.bits

    def __repr__(self) -> str:
        return f"paddle.iinfo(min={self.min}, max={self.max}, bits={self.bits}, dtype={self.dtype})"


class finfo:
    """The limits of a type of floats."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = dtype_name(dtype)
        limits = np.finfo("float32" if self.dtype == "bfloat16" else self.dtype)
        self.bits, self.eps, self.max = limits.bits, float(limits.eps), float(limits.max)
        self.resolution = float(str(limits.resolution))
        if self.dtype == "bfloat16":
            self.bits, self.eps, self.max, self.resolution = 16, 2**-7, (2 - 2**-7) * 2.0**127, 0.01
        self.min = -self.max
        self.tiny = self.smallest_normal = float(limits.tiny)

    def __repr__(self) -> str:
        return f"paddle.finfo({', '.join(f'{field}={value}' for field, value in vars(self).items())})"


def _spelled(self: Any) -> str:
    return f"paddle.{_NAMES[self]}" if self in _NAMES else f"VarType.{self.name}"


# A process that uses only Fluid never gets here, and keeps "VarType.FP32".
VarType.__repr__ = VarType.__str__ = _spelled  # type: ignore[method-assign]
