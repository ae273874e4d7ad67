"""Loaders, which turn a Python generator into feeds on a thread."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..batch import batch
from ..data_passes import begin_pass
from ..reader.prefetch import Prefetcher, Reader, prefetch
from . import core
from .data_feeder import Field, check_field_count, feed_from_samples
from .framework import Feeder, VarBase, Variable, as_list, default_main_program, in_dygraph_mode

__all__ = ["DataLoader", "PyReader", "default_collate_fn"]

_CPU = core.CPUPlace()


def _feed_from_batch(fields: Sequence[Field], values: Any, place: Any) -> dict[str, Any]:
    check_field_count(values, fields, "a batch (for lists of samples, use set_sample_list_generator)")
    return {field.name: field.from_batch(value, place) for field, value in zip(fields, values)}


class _Queue:
    """What scripts log about a loader that feeds a program."""

    def __init__(self, loader: GeneratorLoader) -> None:
        self._loader = loader

    def size(self) -> int:
        return self._loader._pass.ahead() if isinstance(self._loader._pass, Prefetcher) else 0

    def capacity(self) -> int:
        return self._loader._capacity


class GeneratorLoader:
    """Gives a list with a feed for each place when iterated, or else feeds the program between `start` and `reset`."""

    def __init__(
        self,
        feed_list: Iterable[Variable | str | Field] | None = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
        drop_last: bool = False,
    ) -> None:
        fields = [each if isinstance(each, Field) else Field.of(each) for each in feed_list or ()]
        if not fields:
            raise ValueError("a loader needs a feed_list: the variables that it feeds")
        self._prepare(fields, capacity, iterable, return_list, drop_last)

    def _prepare(
        self, fields: list[Field], capacity: int | None, iterable: bool, return_list: bool, drop_last: bool
    ) -> None:
        self._fields = fields
        if capacity is None or capacity < 1:
            raise ValueError(f"capacity, the number of batches to read ahead, must be positive, not {capacity}")
        self._capacity, self._iterable, self._return_list, self._drop_last = capacity, iterable, return_list, drop_last
        self._feeds: Reader | None = None
        self._place_count = 1
        self._pass: Any = None  # Of `start`, or of `next(loader)`.
        if not iterable:
            self._attach()

    def _attach(self) -> None:
        names = tuple(field.name for field in self._fields)
        default_main_program()._add_feeder(Feeder(names, self._next_feed, self._drop_last))

    @property
    def iterable(self) -> bool:
        return self._iterable

    @property
    def queue(self) -> _Queue:
        """Its `size()` is about the number of batches that have been read ahead since `start`."""
        return _Queue(self)

    def _set(self, reader: Reader, convert: Callable[..., Any], places: Any) -> GeneratorLoader:
        if not callable(reader):
            raise TypeError(f"a loader takes a function that returns a generator, not a {type(reader).__name__}")
        # The thread runs this, and must not keep the loader alive.
        fields = self._fields
        self._feeds = lambda: (convert(fields, each, _CPU) for each in reader())
        self._place_count = len(as_list(places)) or 1
        return self

    def set_batch_generator(self, reader: Reader, places: Any = None) -> GeneratorLoader:
        """`reader` gives an array or a LoDTensor for each variable."""
        return self._set(reader, _feed_from_batch, places)

    def set_sample_list_generator(self, reader: Reader, places: Any = None) -> GeneratorLoader:
        """`reader` gives lists of samples, as `paddle.batch` makes them."""
        return self._set(reader, feed_from_samples, places)

    def set_sample_generator(
        self, reader: Reader, batch_size: int, drop_last: bool | None = None, places: Any = None
    ) -> GeneratorLoader:
        """`reader` gives single samples, whose surplus fields are left out.

        By default a short last batch is dropped only if a variable declares `batch_size` rows, and so cannot take it.
        """
        if drop_last is None:
            drop_last = any(field.shape[:1] == (batch_size,) and not field.lod_level for field in self._fields)
        count = len(self._fields)

        def samples() -> Iterator[Any]:
            return (sample[:count] if isinstance(sample, (tuple, list)) else sample for sample in reader())

        return self.set_sample_list_generator(batch(samples, batch_size, drop_last), places)

    def _source(self) -> Reader:
        if self._feeds is None:
            raise RuntimeError("the loader has no generator yet: set one first")
        return self._feeds

    def _require(self, iterable: bool) -> None:
        if self._iterable != iterable:
            use = "iterate over it" if self._iterable else "call start(), and run the program without a feed"
            raise RuntimeError(f"this loader was made with iterable={self._iterable}: {use}")

    def __call__(self) -> GeneratorLoader:
        return self

    def __iter__(self) -> Iterator[list[Any]]:
        """A new pass. The loader does not hold it, so that leaving a loop ends its thread."""
        self._require(iterable=True)
        self._pass = None
        source, capacity, as_lists = self._source(), self._capacity, self._return_list

        def feeds() -> Iterator[Any]:
            return prefetch(source, capacity, (lambda feed: list(feed.values())) if as_lists else None)

        return batch(feeds, self._place_count, self._drop_last)()

    def __next__(self) -> list[Any]:
        self._require(iterable=True)
        if self._pass is None:
            self._pass = iter(self)
        return next(self._pass)

    def next(self) -> list[Any]:
        """The next batch."""
        return self.__next__()

    def start(self) -> None:
        """Begins a pass. After its last batch, each run of the program raises EOFException."""
        self.reset()
        self._pass, self._end_pass = Prefetcher(self._source(), self._capacity), begin_pass()

    def reset(self) -> None:
        """Ends the pass, whether or not it has reached its last batch."""
        self._require(iterable=False)
        ending, self._pass = self._pass, None
        if ending is not None:
            ending.close()

    def _next_feed(self) -> dict[str, Any]:
        if self._pass is None:
            names = ", ".join(field.name for field in self._fields)
            raise RuntimeError(f"the reader of {names} is not started: call its start(), or feed those variables")
        feed = next(self._pass, None)
        if feed is None:
            self._end_pass()
            raise core.EOFException("the reader has no more batches; call its reset() and start() for another pass")
        return feed


def default_collate_fn(batch: Sequence[Any]) -> list[np.ndarray]:
    """An array for each field of the samples. A sample that is an array is one field."""
    samples = [[sample] if isinstance(sample, np.ndarray) else sample for sample in batch]
    if len(counts := set(map(len, samples))) > 1:
        raise ValueError(f"the samples of a batch have different numbers of fields: {sorted(counts)}")
    return [np.stack(column) for column in zip(*samples)]


def _tensors_from_batch(fields: Sequence[Field], values: Any, place: Any) -> list[VarBase]:
    return [VarBase(value) for value in values]


class EagerLoader(GeneratorLoader):
    """Gives a list of eager tensors for each batch, in the types that the generator gave."""

    def __init__(self, capacity: int | None) -> None:
        self._prepare([], capacity, iterable=True, return_list=True, drop_last=False)

    def set_batch_generator(self, reader: Reader, places: Any = None) -> GeneratorLoader:
        return self._set(reader, _tensors_from_batch, None)

    def set_sample_list_generator(self, reader: Reader, places: Any = None) -> GeneratorLoader:
        return self.set_batch_generator(lambda: map(default_collate_fn, reader()))

    def set_sample_generator(
        self, reader: Reader, batch_size: int, drop_last: bool | None = None, places: Any = None
    ) -> GeneratorLoader:
        return self.set_sample_list_generator(batch(reader, batch_size, bool(drop_last)))

    def __iter__(self) -> Iterator[list[Any]]:
        self._pass = None
        return prefetch(self._source(), self._capacity)


class DataLoader:
    """Called with a dataset, it gives the loader of `paddle.io`, with Fluid's tensors."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        from ..io.loader import FluidDataLoader

        return FluidDataLoader(*args, **kwargs)

    @staticmethod
    def from_generator(
        feed_list: Iterable[Variable | str] | None = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
        use_multiprocess: bool = False,
        drop_last: bool = False,
    ) -> GeneratorLoader:
        """A loader that reads `capacity` batches ahead. `drop_last` drops final batches too few for all the places."""
        if in_dygraph_mode():
            return EagerLoader(capacity)
        return GeneratorLoader(feed_list, capacity, use_double_buffer, iterable, return_list, drop_last)


class _OlderNames(GeneratorLoader):
    def decorate_sample_generator(
        self, sample_generator: Reader, batch_size: int, drop_last: bool | None = None, places: Any = None
    ) -> None:
        """The older name of `set_sample_generator`."""
        self.set_sample_generator(sample_generator, batch_size, drop_last, places)

    def decorate_sample_list_generator(self, reader: Reader, places: Any = None) -> None:
        """The older name of `set_sample_list_generator`."""
        self.set_sample_list_generator(reader, places)

    def decorate_batch_generator(self, reader: Reader, places: Any = None) -> None:
        """The older name of `set_batch_generator`."""
        self.set_batch_generator(reader, places)


class _EagerPyReader(EagerLoader, _OlderNames):
    pass


class PyReader(_OlderNames):
    """A loader under older names."""

    def __new__(cls, feed_list: Any = None, capacity: int | None = None, *args: Any, **kwargs: Any) -> Any:
        return _EagerPyReader(capacity) if in_dygraph_mode() else super().__new__(cls)

    def __init__(
        self,
        feed_list: Iterable[Variable | str | Field] | None = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
    ) -> None:
        super().__init__(feed_list, capacity, use_double_buffer, iterable, return_list)
