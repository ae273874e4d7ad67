"""Layers over the sequences that a LoD marks."""

from __future__ import annotations

from collections.abc import Sequence

from ..framework import Variable
from ..layer_helper import LayerHelper, call

__all__ = [
    "lod_append",
    "lod_reset",
    "sequence_expand",
    "sequence_first_step",
    "sequence_last_step",
    "sequence_pool",
    "sequence_softmax",
]


def sequence_pool(input: Variable, pool_type: str, is_test: bool = False, pad_value: float = 0.0) -> Variable:
    """One row for each sequence: its average, sum, sqrt, max, first or last. An empty one gives `pad_value`."""
    attrs = {"pooltype": pool_type.upper(), "is_test": is_test, "pad_value": pad_value}
    return LayerHelper("sequence_pool").call_many("sequence_pool", {"X": input}, attrs, ["Out", "MaxIndex"])[0]


def sequence_first_step(input: Variable) -> Variable:
    return sequence_pool(input, "first")


def sequence_last_step(input: Variable) -> Variable:
    return sequence_pool(input, "last")


def sequence_softmax(input: Variable, use_cudnn: bool = False, name: str | None = None) -> Variable:
    return call("sequence_softmax", {"X": input}, name=name)


def sequence_expand(x: Variable, y: Variable, ref_level: int = -1, name: str | None = None) -> Variable:
    """Repeats each row or sequence of `x` as often as its sequence at that level of `y` is long."""
    return call("sequence_expand", {"X": x, "Y": y}, {"ref_level": ref_level}, name=name)


def lod_reset(x: Variable, y: Variable | None = None, target_lod: Sequence[int] | None = None) -> Variable:
    """`x` with the LoD of `y`, or with the offsets that `y` or `target_lod` holds."""
    if y is None and target_lod is None:
        raise ValueError("lod_reset needs y or target_lod")
    return call("lod_reset", {"X": x, "Y": y}, {"target_lod": target_lod})


def lod_append(x: Variable, level: Variable | Sequence[int]) -> Variable:
    """`x` with one more level of offsets."""
    y, offsets = (level, None) if isinstance(level, Variable) else (None, level)
    return call("lod_reset", {"X": x, "Y": y}, {"target_lod": offsets, "append": True}, layer="lod_append")
