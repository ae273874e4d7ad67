"""Descriptions of a traced function's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..fluid.framework import DTypeLike
from ..framework.dtypes import as_dtype


class InputSpec:
    """A tensor's shape, type and name. None or -1 stands for a size that may vary."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: DTypeLike = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        self.shape = tuple(-1 if size is None or size < 0 else int(size) for size in shape)
        self.dtype, self.name, self.stop_gradient = as_dtype(dtype), name, stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> InputSpec:
        """That of the tensor."""
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: Any, name: str | None = None) -> InputSpec:
        """That of the array."""
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | Sequence[int]) -> InputSpec:
        """Puts an axis of that size first, and returns itself."""
        (size,) = batch_size if isinstance(batch_size, Sequence) else [batch_size]
        self.shape = (size, *self.shape)
        return self

    def unbatch(self) -> InputSpec:
        """Drops the first axis, and returns itself."""
        if not self.shape:
            raise ValueError("the spec has no axis to drop")
        self.shape = self.shape[1:]
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype, self.stop_gradient))

    def __repr__(self) -> str:
        return f"InputSpec({', '.join(f'{field}={value}' for field, value in vars(self).items())})"
