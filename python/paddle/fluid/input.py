"""Embeddings and one-hot rows of ids whose shapes are taken as they are given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .framework import DTypeLike, Variable
from .layers.dense import look_up
from .layers.indexing import encode_one_hot


def embedding(
    input: Variable,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Any = None,
    dtype: DTypeLike = "float32",
) -> Variable:
    """The rows of a [count, width] table that `input` names, on a new last axis."""
    return look_up("lookup_table_v2", input, size, is_sparse, is_distributed, padding_idx, param_attr, dtype)


def one_hot(input: Variable, depth: int | Variable, allow_out_of_range: bool = False) -> Variable:
    """For each id, a row that is 1 there and 0 elsewhere, on a new last axis."""
    return encode_one_hot("one_hot_v2", input, depth, allow_out_of_range)
