"""Ragged batches for the engines that pad them."""

from __future__ import annotations

import numpy as np
from workloads.programs import cases as c


def live_places(lengths: list[int]) -> np.ndarray:
    """Which of the [sequences, longest] places exist."""
    return np.arange(max(lengths)) < np.array(lengths)[:, None]


def padded_ids(name: str, limit: int, lengths: list[int]) -> np.ndarray:
    """Of the shape [sequences, longest, 1]."""
    ids = np.zeros((len(lengths), max(lengths), 1), "int64")
    ids[live_places(lengths)] = c.integers(name, limit, sum(lengths), 1)
    return ids
