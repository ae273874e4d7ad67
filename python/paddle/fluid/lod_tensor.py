"""Making tensors that hold sequences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import core


def create_lod_tensor(data: Any, recursive_seq_lens: Sequence[Sequence[int]], place: Any) -> Any:
    """A tensor with those sequence lengths, from rows or from a list of sequences."""
    if isinstance(data, list):
        lengths = [len(sequence) for sequence in data]
        if not recursive_seq_lens or lengths != list(recursive_seq_lens[-1]):
            raise ValueError(f"the sequences have the lengths {lengths}, which differ from {recursive_seq_lens}")
        data = np.array([item for sequence in data for item in sequence])[..., None]
    tensor = core.LoDTensor()
    tensor.set(data, place)
    tensor.set_recursive_sequence_lengths(recursive_seq_lens)
    return tensor


def create_random_int_lodtensor(
    recursive_seq_lens: Sequence[Sequence[int]], base_shape: Sequence[int], place: Any, low: int, high: int
) -> Any:
    """Sequences of integers from `low` to `high`, inclusive."""
    data = np.random.randint(low, high + 1, [sum(recursive_seq_lens[-1]), *base_shape], "int64")
    return create_lod_tensor(data, recursive_seq_lens, place)
