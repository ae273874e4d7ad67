"""Making tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..fluid import layers
from ..fluid.framework import DTypeLike, convert_dtype
from .dispatch import composed


@composed
def to_tensor(data: Any, dtype: DTypeLike = None, place: Any = None, stop_gradient: bool = True) -> Any:
    array = np.asarray(data)
    if dtype is None and array.dtype == np.float64 and not hasattr(data, "dtype"):
        dtype = "float32"
    tensor = layers.assign(array if dtype is None else array.astype(convert_dtype(dtype)))
    tensor.stop_gradient = stop_gradient
    return tensor
