"""Functions that make readers from readers."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..batch import batch
from .prefetch import Reader, prefetch

__all__ = [
    "ComposeNotAligned",
    "buffered",
    "cache",
    "chain",
    "compose",
    "firstn",
    "map_readers",
    "multiprocess_reader",
    "shuffle",
    "xmap_readers",
]


class ComposeNotAligned(ValueError):
    """The readers given to `compose` differ in length."""


def cache(reader: Reader) -> Reader:
    """Reads all the samples now, and gives them from memory."""
    samples = tuple(reader())
    return lambda: iter(samples)


def map_readers(func: Callable[..., Any], *readers: Reader) -> Reader:
    """`func` of one sample from each reader, until the shortest ends."""
    return lambda: (func(*samples) for samples in zip(*[reader() for reader in readers]))


def shuffle(reader: Reader, buf_size: int) -> Reader:
    """Shuffles each run of `buf_size` samples, with the `random` module's generator."""

    def shuffled() -> Iterator[Any]:
        for samples in batch(reader, math.ceil(min(max(buf_size, 1), 2**62)))():
            random.shuffle(samples)
            yield from samples

    return shuffled


def chain(*readers: Reader) -> Reader:
    """One reader after another."""
    return lambda: (sample for reader in readers for sample in reader())


def compose(*readers: Reader, check_alignment: bool = True) -> Reader:
    """One sample from each reader, joined in a flat tuple. Unless lengths are checked, it ends with the shortest."""

    def composed() -> Iterator[tuple[Any, ...]]:
        missing = object()
        for count, samples in enumerate(itertools.zip_longest(*[reader() for reader in readers], fillvalue=missing)):
            if any(sample is missing for sample in samples):
                if check_alignment:
                    raise ComposeNotAligned(f"one reader ended after {count} samples, and another has more")
                return
            yield tuple(field for sample in samples for field in (sample if isinstance(sample, tuple) else [sample]))

    return composed


def firstn(reader: Reader, n: int | None) -> Reader:
    """The first `n` samples; all of them if `n` is negative."""
    return lambda: itertools.islice(reader(), None if n is None or n < 0 else int(n))


def buffered(reader: Reader, size: int) -> Reader:
    """Reads up to `size` samples ahead on a thread; without a limit if `size` is 0."""
    return lambda: prefetch(reader, size if size > 0 else math.inf)


def xmap_readers(
    mapper: Callable[[Any], Any], reader: Reader, process_num: int, buffer_size: int, order: bool = False
) -> Reader:
    """`mapper` of each sample, computed on `process_num` threads. The order is kept even if `order` is false."""
    if process_num < 1:
        raise ValueError(f"xmap_readers needs at least one thread, not process_num={process_num}")
    return lambda: prefetch(reader, buffer_size + process_num if buffer_size > 0 else math.inf, mapper, process_num)


def multiprocess_reader(readers: Sequence[Reader], use_pipe: bool = True, queue_size: int = 1000) -> Reader:
    """Runs each reader in a process, and gives samples as they arrive: pickled, through a pipe, in either mode."""
    from .processes import read_in_processes

    if not isinstance(readers, (list, tuple)) or not readers:
        raise TypeError(f"multiprocess_reader takes a list of one or more readers, not {readers!r}")
    return lambda: read_in_processes(readers, max(1, queue_size // len(readers)))
