"""Collections of samples."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..fluid import layers
from ..fluid.framework import as_list, mode


class Dataset:
    """Samples by their indices. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")


class IterableDataset(Dataset):
    """A stream of samples. A subclass defines `__iter__`, which every worker of a loader calls."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __getitem__(self, idx: Any) -> Any:
        raise TypeError(f"{type(self).__name__} is a stream, and has no indices")

    def __len__(self) -> int:
        raise TypeError(f"{type(self).__name__} is a stream, and has no length")


def _check_lengths(parts: Sequence[Any], what: str) -> None:
    lengths = [len(part) for part in parts]
    if len(set(lengths)) != 1:
        raise ValueError(f"there must be one or more {what} of the same length, but the lengths are {lengths}")


class TensorDataset(Dataset):
    """Sample i is row i of each tensor."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        _check_lengths(tensors, "tensors")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Any, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class ComposeDataset(Dataset):
    """Sample i has the fields of sample i of each dataset."""

    def __init__(self, datasets: Iterable[Dataset]) -> None:
        self.datasets = list(datasets)
        _check_lengths(self.datasets, "datasets")

    def __getitem__(self, idx: Any) -> tuple[Any, ...]:
        return tuple(field for dataset in self.datasets for field in as_list(dataset[idx]))

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset):
    """One stream after another."""

    def __init__(self, datasets: Iterable[IterableDataset]) -> None:
        self.datasets = list(datasets)

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.datasets)


class ConcatDataset(Dataset):
    """The samples of one dataset after another's."""

    def __init__(self, datasets: Iterable[Dataset]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise ValueError("there must be at least one dataset")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """Where each of the datasets ends."""
        return list(itertools.accumulate(map(len, sequence)))

    def __getitem__(self, idx: int) -> Any:
        index = range(len(self))[idx]
        part = bisect.bisect_right(self.cumulative_sizes, index)
        return self.datasets[part][index - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset):
    """The samples at those indices."""

    def __init__(self, dataset: Dataset, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: int) -> Any:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(dataset: Dataset, lengths: Sequence[Any], generator: Any = None) -> list[Subset]:
    """Subsets of those lengths, or shares of the whole, that have no sample in common. `paddle.seed` fixes them."""
    if generator is not None:
        raise NotImplementedError("random_split takes no generator; call paddle.seed before it")
    total = len(dataset)
    if math.isclose(sum(lengths), 1) and all(0 <= share <= 1 for share in lengths):
        floors = [int(total * share) for share in lengths]
        lengths = [length + (position < total - sum(floors)) for position, length in enumerate(floors)]
    if sum(lengths) != total or min(lengths) < 0:
        raise ValueError(f"the lengths {list(lengths)} must add up to the dataset's, {total}")
    with mode.switched(True):
        order = layers.randperm(total).numpy().tolist() if total else []
    return [Subset(dataset, order[end - length : end]) for end, length in zip(itertools.accumulate(lengths), lengths)]
