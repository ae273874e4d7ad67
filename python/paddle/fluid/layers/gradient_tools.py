"""Layers that work on gradients."""

from __future__ import annotations

from ..framework import Variable
from ..layer_helper import call

__all__ = ["clip_by_norm", "get_tensor_from_selected_rows", "merge_selected_rows"]


def clip_by_norm(x: Variable, max_norm: float, name: str | None = None) -> Variable:
    return call("clip_by_norm", {"X": x}, {"max_norm": max_norm}, name=name)


def merge_selected_rows(x: Variable, name: str | None = None) -> Variable:
    return call("merge_selected_rows", {"X": x}, name=name)


def get_tensor_from_selected_rows(x: Variable, name: str | None = None) -> Variable:
    return call("get_tensor_from_selected_rows", {"X": x}, name=name)
