"""Choosing an activation's scale from samples of it."""

from __future__ import annotations

import numpy as np

BINS = 2048


def _divergence(counts: np.ndarray, kept: int, levels: int) -> float:
    """The Kullback-Leibler divergence between the first `kept` bins, with the rest clipped, and their rounded form."""
    clipped = counts[:kept].copy()
    clipped[-1] += counts[kept:].sum()
    level, used = np.arange(kept) * levels // kept, clipped > 0
    # A level's samples are spread evenly over those of its bins that have any.
    rounded = (np.bincount(level, counts[:kept]) / np.maximum(np.bincount(level, used), 1))[level][used]
    if not rounded.all():
        return np.inf
    p, q = clipped[used] / clipped.sum(), rounded / rounded.sum()
    return float(np.sum(p * np.log(p / q)))


def least_divergent_fraction(counts: np.ndarray, levels: int) -> float:
    """The fraction of the largest magnitude at which to clip, given a histogram of magnitudes up to it.

    At most 30% of the range is given up: with few samples, the divergence favours clipping nearly everything.
    """
    if not counts.any():
        return 1.0
    counts = counts.astype("float64")
    choices = range(len(counts), int(0.7 * len(counts)), -1)
    return min(choices, key=lambda kept: _divergence(counts, kept, min(levels, kept))) / len(counts)
