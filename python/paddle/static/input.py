"""A program's inputs."""

from __future__ import annotations

from collections.abc import Sequence

from .. import fluid
from ..fluid.framework import DTypeLike
from ..framework.dtypes import as_dtype
from ..tensor.dispatch import Value, adopt


def data(name: str, shape: Sequence[int | None], dtype: DTypeLike = None, lod_level: int = 0) -> Value:
    """Declares a feed. None or -1 stands for a size that may vary; the others are checked."""
    return adopt(fluid.data(name, shape, as_dtype(dtype), lod_level))
