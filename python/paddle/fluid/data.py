"""Declaring a feed whose shape is taken as it is given."""

from __future__ import annotations

from collections.abc import Sequence

from .framework import DTypeLike, Variable, default_main_program


def data(name: str, shape: Sequence[int | None], dtype: DTypeLike = "float32", lod_level: int = 0) -> Variable:
    """Declares a feed. None or -1 stands for a size that may vary; the others are checked."""
    block = default_main_program().global_block()
    return block.create_var(
        name=name, shape=shape, dtype=dtype, lod_level=lod_level, stop_gradient=True, is_data=True, need_check_feed=True
    )
