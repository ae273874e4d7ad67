"""Sharing elements with other libraries, without a copy."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..tensor.classes import Tensor


class _Exporter:
    """Offers a capsule as NumPy asks for it."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, stream: Any = None) -> Any:
        return self._capsule


def to_dlpack(x: Any) -> Any:
    """A capsule that shares the tensor's elements."""
    return x._view_as_numpy().__dlpack__()


def from_dlpack(dlpack: Any) -> Tensor:
    """A tensor that shares the elements of a capsule, or of whatever can export one. Strided ones are copied."""
    exporter: Any = dlpack if hasattr(dlpack, "__dlpack__") else _Exporter(dlpack)
    tensor = Tensor()
    tensor._borrow(np.from_dlpack(exporter))
    return tensor
