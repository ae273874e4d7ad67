"""Arrays of tensors: Python's lists in eager mode, and variables that loops can write in a graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..fluid import layers
from ..fluid.framework import DTypeLike, mode
from ..framework.dtypes import as_dtype
from .creation import to_tensor
from .dispatch import Value, adopt


def create_array(dtype: DTypeLike, initialized_list: Sequence[Value] | None = None) -> Any:
    """An array with those entries, or none."""
    array = [] if mode.now.eager is not False else adopt(layers.create_array(as_dtype(dtype)))
    for position, entry in enumerate(initialized_list or ()):
        array_write(entry, to_tensor([position]), array)
    return array


def array_write(x: Value, i: Value, array: Any = None) -> Any:
    """Sets entry i, which may be the one after the last, and returns the array."""
    return layers.array_write(x, i, create_array(x.dtype) if array is None else array)


def array_read(array: Any, i: Value) -> Value:
    """Entry i."""
    return array[int(i)] if isinstance(array, list) else adopt(layers.array_read(array, i))


def array_length(array: Any) -> Any:
    """The number of entries."""
    return len(array) if isinstance(array, list) else adopt(layers.array_length(array))
