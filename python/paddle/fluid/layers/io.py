"""Declaring feeds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..framework import DTypeLike, Variable, VarType, default_main_program
from .files import load
from .readers import create_py_reader_by_data, double_buffer, py_reader, read_file

__all__ = ["create_py_reader_by_data", "data", "double_buffer", "load", "py_reader", "read_file"]


def data(
    name: str,
    shape: Sequence[int | None],
    append_batch_size: bool = True,
    dtype: DTypeLike = "float32",
    lod_level: int = 0,
    type: Any = VarType.LOD_TENSOR,
    stop_gradient: bool = True,
) -> Variable:
    """Declares a feed. A batch axis goes in front, unless the shape already has an unknown size."""
    if append_batch_size and all(size is not None and size >= 0 for size in shape):
        shape = [-1, *shape]
    block = default_main_program().global_block()
    return block.create_var(type, name, shape, dtype, lod_level, stop_gradient=stop_gradient, is_data=True)
