"""Layers for text matching and ranking."""

from __future__ import annotations

from collections.abc import Sequence

from ...framework import Variable
from ...layer_helper import LayerHelper
from ...layers.choosing import shuffle_batch

__all__ = ["sequence_topk_avg_pooling", "shuffle_batch"]


def sequence_topk_avg_pooling(
    input: Variable, row: Variable, col: Variable, topks: Sequence[int], channel_num: int
) -> Variable:
    """For each row, channel and k of `topks`, the k greatest elements summed and divided by k.

    Sequence i of `input` is a [channels, rows, columns] map, with the lengths of sequence i in `row` and in `col`.
    """
    op = "sequence_topk_avg_pooling"
    inputs = {"X": input, "ROW": row, "COLUMN": col}
    return LayerHelper(op).call_many(op, inputs, {"topks": topks, "channel_num": channel_num}, ["Out", "pos"])[0]
