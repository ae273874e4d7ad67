"""Sorting, and sums in order."""

from __future__ import annotations

from ..framework import Variable
from ..layer_helper import LayerHelper, call, constant
from .utils import as_int32

__all__ = ["argsort", "cumsum", "topk"]


def topk(input: Variable, k: int | Variable, name: str | None = None) -> tuple[Variable, Variable]:
    """The `k` greatest on the last axis, and their positions. Clear `stop_gradient` to train through them."""
    inputs, attrs = ({"K": as_int32(k)}, {}) if isinstance(k, Variable) else ({}, {"k": k})
    values, indices = LayerHelper("top_k", name=name).call_many(
        "top_k", {"X": input, **inputs}, attrs, ["Out", "Indices"]
    )
    return constant(values), constant(indices)


def argsort(
    input: Variable, axis: int = -1, descending: bool = False, name: str | None = None
) -> tuple[Variable, Variable]:
    """The sorted values, and where they were. Equal ones keep their order."""
    attrs = {"axis": axis, "descending": descending}
    values, indices = LayerHelper("argsort", name=name).call_many("argsort", {"X": input}, attrs, ["Out", "Indices"])
    return constant(values), constant(indices)


def cumsum(
    x: Variable, axis: int | None = None, exclusive: bool | None = None, reverse: bool | None = None
) -> Variable:
    """Along the last axis, unless another is given."""
    return call("cumsum", {"X": x}, {"axis": axis, "exclusive": exclusive, "reverse": reverse})
