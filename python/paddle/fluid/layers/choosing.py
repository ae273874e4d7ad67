"""Random choices among a tensor's elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import unique_name
from ..framework import DTypeLike, Variable
from ..initializer import seed_for
from ..layer_helper import LayerHelper, call
from .tensor import create_global_var

__all__ = ["random_crop", "sampling_id"]


def sampling_id(
    x: Variable, min: float = 0.0, max: float = 1.0, seed: int = 0, dtype: DTypeLike = "float32"
) -> Variable:
    """For each row of probabilities, a column drawn by them. As in Paddle, it is int64 whatever `dtype` says."""
    return call("sampling_id", {"X": x}, {"min": min, "max": max, "seed": seed_for(x, seed)})


def _draw(op_type: str, x: Variable, seed: int | Variable | None, attrs: dict[str, Any], *scratch: str) -> Variable:
    """The seed is a persistable variable, which each run replaces."""
    helper = LayerHelper(op_type)
    if not isinstance(seed, Variable):
        first = (seed_for(x, seed) or int(np.random.randint(2**31))) if seed is None else seed
        attrs = {**attrs, "startup_seed": first}
        seed = create_global_var([1], first, "int64", persistable=True, name=unique_name.generate(f"{op_type}_seed"))
    outputs = {"Out": None, **dict.fromkeys(scratch), "SeedOut": seed}
    return helper.call_many(op_type, {"X": x, "Seed": seed}, attrs, outputs)[0]


def random_crop(x: Variable, shape: Sequence[int], seed: int | Variable | None = None) -> Variable:
    """A box of that shape on the last axes, at a random place for each entry of the others."""
    return _draw("random_crop", x, seed, {"shape": shape})


def shuffle_batch(x: Variable, seed: int | Variable | None = None) -> Variable:
    """The vectors on the last axis in a random order."""
    return _draw("shuffle_batch", x, seed, {}, "ShuffleIdx")
