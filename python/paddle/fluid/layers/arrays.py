"""Tensor arrays, and batches of sequences as arrays of steps. In eager mode an array is a Python list."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import unique_name
from ..framework import DTypeLike, VarBase, Variable, VarType, in_dygraph_mode
from ..layer_helper import LayerHelper, call, constant

__all__ = [
    "array_length",
    "array_read",
    "array_to_lod_tensor",
    "array_write",
    "create_array",
    "lod_rank_table",
    "lod_tensor_to_array",
    "max_sequence_len",
    "reorder_lod_tensor_by_rank",
    "shrink_memory",
]


def _new_array(helper: LayerHelper, dtype: DTypeLike) -> Variable:
    return helper.create_variable(name=f"{helper.name}.out", type=VarType.LOD_TENSOR_ARRAY, dtype=dtype)


def create_array(dtype: DTypeLike) -> Any:
    """An empty tensor array."""
    return [] if in_dygraph_mode() else _new_array(LayerHelper("array"), dtype)


def array_write(x: Variable, i: Variable, array: Any = None) -> Any:
    """Makes `x` entry `i` of a tensor array, a new one by default, and returns the array."""
    if isinstance(array, list) or (array is None and in_dygraph_mode()):
        array = [] if array is None else array
        if not 0 <= int(i) <= len(array):
            raise IndexError(f"an array of {len(array)} entries cannot take entry {int(i)}")
        array[int(i) : int(i) + 1] = [x]
        return array
    helper = LayerHelper("array_write")
    return helper.call("write_to_array", {"X": x, "I": i}, out=_new_array(helper, x.dtype) if array is None else array)


def array_read(array: Any, i: Variable) -> Variable:
    """Entry `i` of a tensor array."""
    if isinstance(array, list):
        return array[int(i)]
    return call("read_from_array", {"X": array, "I": i}, layer="array_read")


def array_length(array: Any) -> Variable:
    """The number of entries in a tensor array."""
    if isinstance(array, list):
        return VarBase(np.array([len(array)], "int64"))
    return constant(call("lod_array_length", {"X": array}, layer="array_length"))


def lod_rank_table(x: Variable, level: int = 0) -> Variable:
    """The sequences of that level, longest first."""
    helper = LayerHelper("lod_rank_table")
    table = helper.create_variable(type=VarType.LOD_RANK_TABLE, name=unique_name.generate("lod_rank_table"))
    return helper.call("lod_rank_table", {"X": x}, {"level": level}, out=table)


def max_sequence_len(rank_table: Variable) -> Variable:
    """The length of the longest sequence in a rank table."""
    return constant(call("max_sequence_len", {"RankTable": rank_table}, layer="max_seqence_len"))


def lod_tensor_to_array(x: Variable, table: Variable) -> Variable:
    """Step t holds entry t of each sequence that is so long, in the order of the table."""
    return call("lod_tensor_to_array", {"X": x, "RankTable": table})


def array_to_lod_tensor(x: Variable, table: Variable) -> Variable:
    """Joins an array of steps into sequences again: the inverse of `lod_tensor_to_array`."""
    return call("array_to_lod_tensor", {"X": x, "RankTable": table})


def reorder_lod_tensor_by_rank(x: Variable, rank_table: Variable) -> Variable:
    """The sequences or rows of `x`, in the order of a rank table."""
    return call("reorder_lod_tensor_by_rank", {"X": x, "RankTable": rank_table})


def shrink_memory(x: Variable, i: Variable, table: Variable) -> Variable:
    """The rows of `x` whose sequences reach step `i`."""
    return call("shrink_rnn_memory", {"X": x, "I": i, "RankTable": table}, layer="shrink_memory")
