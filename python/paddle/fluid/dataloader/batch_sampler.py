"""Batches of indices, with Fluid's arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import io

__all__ = ["BatchSampler"]


class BatchSampler(io.BatchSampler):
    """Lists of `batch_size` indices: of a dataset, or from the given ones."""

    def __init__(
        self,
        dataset: Any = None,
        indices: Sequence[int] | None = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        if shuffle and indices is not None:
            super().__init__(dataset, io.SubsetRandomSampler(indices), False, batch_size, drop_last)
        else:
            super().__init__(dataset, indices, shuffle, batch_size, drop_last)
