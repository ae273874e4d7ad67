"""Grouping samples."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .data_passes import begin_pass


def batch(
    reader: Callable[[], Iterable[Any]], batch_size: int, drop_last: bool = False
) -> Callable[[], Iterator[list[Any]]]:
    """A reader of lists of `batch_size` samples. The last list may be shorter, unless it is dropped."""
    size = int(batch_size)
    if size < 1:
        raise ValueError(f"batch_size must be positive, not {batch_size}")

    def batches() -> Iterator[list[Any]]:
        end_pass, samples = begin_pass(), iter(reader())
        while len(group := list(itertools.islice(samples, size))) == size:
            yield group
        if group and not drop_last:
            yield group
        end_pass()

    return batches
