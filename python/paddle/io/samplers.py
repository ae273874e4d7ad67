"""Orders in which to read a dataset. They draw from NumPy's global generator, so `numpy.random.seed` fixes them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..batch import batch
from ..fluid.dygraph.parallel import ParallelEnv


class Sampler:
    """Gives indices when iterated. A subclass defines `__iter__`."""

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")


class SequenceSampler(Sampler):
    """Every index, in order."""

    def __init__(self, data_source: Any) -> None:
        super().__init__(data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler):
    """Indices in a new order on each pass. A `generator` is an iterator of indices, to use instead."""

    def __init__(
        self, data_source: Any, replacement: bool = False, num_samples: int | None = None, generator: Any = None
    ) -> None:
        super().__init__(data_source)
        self.replacement, self._num_samples, self.generator = replacement, num_samples, generator
        if num_samples is not None and not 0 < num_samples <= (num_samples if replacement else len(data_source)):
            raise ValueError(f"cannot draw {num_samples} of {len(data_source)} samples with replacement={replacement}")

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            return itertools.islice(self.generator, len(self))
        return iter(np.random.choice(len(self.data_source), len(self), self.replacement).tolist())

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler):
    """Draws each index in proportion to its weight."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        self.weights, self.num_samples, self.replacement = weights, num_samples, replacement
        array = np.array(weights, "float64")
        if not (np.isfinite(array).all() and (array >= 0).all()):
            raise ValueError("the weights must be finite and not negative")
        if num_samples < 1 or np.count_nonzero(array) < (1 if replacement else num_samples):
            raise ValueError(f"cannot draw {num_samples} samples from these weights with replacement={replacement}")

    def __iter__(self) -> Iterator[int]:
        weights = np.array(self.weights, "float64").ravel()
        return iter(np.random.choice(len(weights), len(self), self.replacement, weights / weights.sum()).tolist())

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler):
    """Those indices, in a new order on each pass."""

    def __init__(self, indices: Sequence[int]) -> None:
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[position] for position in np.random.permutation(len(self)).tolist())

    def __len__(self) -> int:
        return len(self.indices)


def _batch_count(samples: int, batch_size: int, drop_last: bool) -> int:
    return samples // batch_size if drop_last else -(-samples // batch_size)


def check_batch_size(batch_size: int) -> None:
    if batch_size < 1:
        raise ValueError(f"batch_size must be positive, not {batch_size}")


class BatchSampler(Sampler):
    """Lists of `batch_size` indices, of a dataset or from a sampler."""

    def __init__(
        self,
        dataset: Any = None,
        sampler: Any = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        if (dataset is None) == (sampler is None) or (shuffle and sampler is not None):
            raise ValueError("a BatchSampler takes either a dataset, which it may shuffle, or a sampler")
        check_batch_size(batch_size)
        self.sampler = (RandomSampler if shuffle else SequenceSampler)(dataset) if sampler is None else sampler
        self.batch_size, self.shuffle, self.drop_last = batch_size, shuffle, drop_last

    def __iter__(self) -> Iterator[list[Any]]:
        return batch(lambda: self.sampler, self.batch_size, self.drop_last)()

    def __len__(self) -> int:
        return _batch_count(len(self.sampler), self.batch_size, self.drop_last)


class DistributedBatchSampler(BatchSampler):
    """The batches of one of several processes. A few samples repeat, so that all get equally many."""

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        check_batch_size(batch_size)
        self.dataset, self.batch_size, self.shuffle, self.drop_last = dataset, batch_size, shuffle, drop_last
        self.nranks = ParallelEnv().nranks if num_replicas is None else num_replicas
        self.local_rank = ParallelEnv().local_rank if rank is None else rank
        if not 0 <= self.local_rank < self.nranks:
            raise ValueError(f"there is no rank {self.local_rank} among {self.nranks} replicas")
        self.epoch = 0
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def set_epoch(self, epoch: int) -> None:
        """The epoch seeds the order, which all the processes thus share. Each shuffled pass advances it."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[int]]:
        indices = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(indices)
            self.epoch += 1
        stride = self.batch_size * self.nranks
        rounds = (indices[start : start + stride] for start in range(0, len(indices), stride))
        batches = (each.reshape(self.nranks, -1)[self.local_rank].tolist() for each in rounds)
        return itertools.islice(batches, len(self))

    def __len__(self) -> int:
        return _batch_count(self.num_samples, self.batch_size, self.drop_last)
