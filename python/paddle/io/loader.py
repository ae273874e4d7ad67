"""The loader."""

from __future__ import annotations

import functools
import itertools
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..batch import batch as batched
from ..data_passes import as_pass
from ..fluid import core, reader
from ..fluid.data_feeder import Field
from ..fluid.framework import VarBase, as_list, mode
from ..fluid.nested import map_leaves
from ..tensor.classes import Tensor
from .datasets import IterableDataset
from .samplers import BatchSampler, check_batch_size
from .workers import Workers

_NUMBERS = (np.ndarray, np.generic, numbers.Number)


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stacks the samples' arrays, tensors and numbers field by field, through lists and dicts. Strings stay a list."""
    first = batch[0]
    if isinstance(first, (str, bytes)):
        return list(batch)
    if isinstance(first, VarBase):
        return first._result_class(default_collate_fn([each.numpy() for each in batch]))
    if isinstance(first, _NUMBERS):
        if len(shapes := {getattr(each, "shape", ()) for each in batch}) > 1:
            raise ValueError(f"a field has the shapes {sorted(shapes)} in one batch; pad it, or give a collate_fn")
        return np.array(batch)
    if isinstance(first, Mapping):
        return {key: default_collate_fn([each[key] for each in batch]) for key in first}
    if not isinstance(first, Sequence):
        raise TypeError(f"a sample holds a {type(first).__name__}, which needs a collate_fn")
    if len(counts := set(map(len, batch))) > 1:
        raise ValueError(f"the samples of a batch have different numbers of fields: {sorted(counts)}")
    return [default_collate_fn(column) for column in zip(*batch)]


def _start_indexed(dataset: Any, collate: Any, batching: bool) -> Callable[[Any], list[Any]]:
    return lambda wanted: [collate([dataset[index] for index in wanted] if batching else dataset[wanted])]


def _start_stream(dataset: Any, collate: Any, batch_size: int | None, drop_last: bool) -> Callable[[Any], list[Any]]:
    batches = iter(dataset) if batch_size is None else batched(lambda: dataset, batch_size, drop_last)()
    return lambda request: [collate(each) for each in itertools.islice(batches, 1)]


def _unchanged(sample: Any) -> Any:
    return sample


class DataLoader:
    """Batches of a dataset: eager tensors or, for a graph, feeds. `batch_size=None` gives the samples as they are.

    With `num_workers`, forked processes make the batches, `prefetch_factor` ahead each. Otherwise the caller does.
    """

    from_generator = staticmethod(reader.DataLoader.from_generator)
    _tensor_class: Any = Tensor
    _default_collate = staticmethod(default_collate_fn)

    def __init__(
        self,
        dataset: Any,
        feed_list: Any = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], Any] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        if num_workers < 0 or timeout < 0 or prefetch_factor < 1:
            raise ValueError("num_workers and timeout cannot be negative, and prefetch_factor must be positive")
        self._is_stream = isinstance(dataset, IterableDataset)
        if self._is_stream and (shuffle or batch_sampler is not None):
            raise ValueError("an IterableDataset has no indices, so it takes neither shuffle nor a batch_sampler")
        if batch_sampler is not None and (batch_size != 1 or shuffle or drop_last):
            raise ValueError("with a batch_sampler, leave batch_size, shuffle and drop_last to it")
        if batch_size is not None:
            check_batch_size(batch_size)
            if batch_sampler is None and not self._is_stream:
                batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)
        self.dataset, self.batch_sampler, self.collate_fn = dataset, batch_sampler, collate_fn
        self.batch_size, self.drop_last, self._shuffle = batch_size, drop_last, shuffle
        self.num_workers, self.prefetch_factor, self.timeout = num_workers, prefetch_factor, timeout
        self.worker_init_fn, self._persistent_workers = worker_init_fn, persistent_workers
        self.feed_list, self.places, self.return_list = feed_list, as_list(places), return_list
        self._is_eager = not feed_list and self._eager_by_default()
        if not (self._is_eager or return_list or feed_list):
            raise ValueError("a loader for a graph needs a feed_list, or return_list=True")
        self._fields = [Field.of(variable) for variable in feed_list or ()]
        self._idle_workers: Workers | None = None

    def _eager_by_default(self) -> bool:
        return mode.now.eager is not False

    def __len__(self) -> int:
        if self._is_stream:
            raise TypeError("a loader of an IterableDataset has no length")
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    def _requests(self) -> Iterator[Any]:
        if self._is_stream:
            return itertools.repeat(None)
        if self.batch_sampler is not None:
            return iter(self.batch_sampler)
        return iter(np.random.permutation(len(self)).tolist() if self._shuffle else range(len(self)))

    def _batches(self) -> Iterator[Any]:
        batching = self.batch_size is not None
        collate = self.collate_fn or (self._default_collate if batching else _unchanged)
        if self._is_stream:
            start = functools.partial(_start_stream, self.dataset, collate, self.batch_size, self.drop_last)
        else:
            start = functools.partial(_start_indexed, self.dataset, collate, batching)
        if not self.num_workers:
            yield from (batch for (batch,) in itertools.takewhile(len, map(start(), self._requests())))
            return
        workers, self._idle_workers = self._idle_workers, None
        workers = workers or Workers(self.dataset, start, self.num_workers, self.worker_init_fn, self.prefetch_factor)
        try:
            yield from workers.one_pass(self._requests(), self.timeout)
            self._idle_workers = workers if self._persistent_workers else None
        finally:
            if self._idle_workers is not workers:
                workers.close()

    def _tensor(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            return value
        tensor = self._tensor_class(value)
        return tensor if self._is_eager else tensor.value().get_tensor()

    def _delivered(self, batch: Any) -> Any:
        if self._fields and not self.return_list:
            return reader._feed_from_batch(self._fields, as_list(batch), core.CPUPlace())
        return map_leaves(self._tensor, list(batch) if type(batch) is tuple else batch)

    def _by_place(self) -> bool:
        return not self._is_eager and (not self.return_list or len(self.places) > 1)

    def __iter__(self) -> Iterator[Any]:
        batches = (self._delivered(batch) for batch in self._batches())
        return batched(lambda: batches, len(self.places) or 1)() if self._by_place() else as_pass(batches)

    def __call__(self) -> Iterator[Any]:
        return iter(self)


class FluidDataLoader(DataLoader):
    """The same with Fluid's tensors, arguments and defaults."""

    _tensor_class = VarBase
    _default_collate = staticmethod(reader.default_collate_fn)

    def __init__(
        self,
        dataset: Any,
        feed_list: Any = None,
        places: Any = None,
        return_list: bool = False,
        batch_sampler: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], Any] | None = None,
    ) -> None:
        batching = batch_sampler, batch_size, shuffle, drop_last, collate_fn, num_workers
        super().__init__(
            dataset, feed_list, places, return_list, *batching, timeout=timeout, worker_init_fn=worker_init_fn
        )

    def _eager_by_default(self) -> bool:
        return mode.now.eager is True

    def _by_place(self) -> bool:
        return not self._is_eager
