"""Layers that work on gradients."""

from __future__ import annotations

from ..framework import Variable
from ..layer_helper import call

__all__ = ["clip_by_norm", "get_tensor_from_selected_rows", "merge_selected_rows"]


def clip_by_norm(x: Variable, max_norm: float, name: str | None = None) -> Variable:
    """x, scaled down if its L2 norm is above `max_norm`."""
    return call("clip_by_norm", {"X": x}, {"max_norm": max_norm}, name=name)


def merge_selected_rows(x: Variable, name: str | None = None) -> Variable:
    """Sums the rows of a SelectedRows that have the same index."""
    return call("merge_selected_rows", {"X": x}, name=name)


def get_tensor_from_selected_rows(x: Variable, name: str | None = None) -> Variable:
    """The rows that a SelectedRows holds, as a tensor."""
    return call("get_tensor_from_selected_rows", {"X": x}, name=name)
