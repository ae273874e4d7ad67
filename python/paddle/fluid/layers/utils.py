"""Arguments that may be numbers or tensors, and nested structures of variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Union

from ..framework import Variable, VarType

Sizes = Union[Variable, Sequence[Union[int, Variable]]]


def split_sizes(sizes: Sizes, whole: str | None, each: str | None) -> tuple[dict[str, Any], list[int] | None]:
    """The inputs and the attribute for a list of sizes: see SizeList in paddle/ops/ops.h.

    One tensor goes into the slot `whole`; a list with tensors in it goes into `each`, and has -1 for them as attribute.
    """
    if isinstance(sizes, Variable):
        return {whole or str(each): sizes}, None
    known = [-1 if isinstance(size, Variable) else int(size) for size in sizes]
    if not any(isinstance(size, Variable) for size in sizes):
        return {}, known
    return {str(each): [as_int32(size) for size in sizes]}, known


def as_int32(number: int | Variable) -> Variable:
    """A number or a tensor of one element as the int32 tensor that Paddle's ops want for a size."""
    from .tensor import fill_constant

    if not isinstance(number, Variable):
        return fill_constant([1], "int32", number)
    return number if number.dtype == VarType.INT32 else number.astype("int32")


def split_number(number: Any, slot: str, attr: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inputs and attributes for a number that may be a tensor."""
    return ({slot: number}, {}) if isinstance(number, Variable) else ({}, {attr: number})


def convert_to_list(value: Any, n: int, name: str, dtype: Any = int) -> list[Any]:
    """`n` numbers, from one or from `n`."""
    if not isinstance(value, (list, tuple)):
        return [dtype(value)] * n
    if len(value) != n:
        raise ValueError(f"{name} must be one number or {n}, not {value}")
    return list(map(dtype, value))


def is_sequence(seq: Any) -> bool:
    return isinstance(seq, (list, tuple, Mapping))


def flatten(nest: Any) -> list[Any]:
    """The leaves of nested lists, tuples and dicts; a dict's go by sorted key."""
    if not is_sequence(nest):
        return [nest]
    parts = [nest[key] for key in sorted(nest)] if isinstance(nest, Mapping) else nest
    return [leaf for part in parts for leaf in flatten(part)]


def _fill(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_sequence(structure):
        return next(leaves)
    if isinstance(structure, Mapping):
        filled = {key: _fill(structure[key], leaves) for key in sorted(structure)}
        return {key: filled[key] for key in structure}
    parts = [_fill(part, leaves) for part in structure]
    return type(structure)(*parts) if hasattr(structure, "_fields") else type(structure)(parts)


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """The inverse of `flatten`."""
    if len(flatten(structure)) != len(flat_sequence):
        raise ValueError(f"the structure has {len(flatten(structure))} leaves, not {len(flat_sequence)}")
    return _fill(structure, iter(flat_sequence))


def _outline(nest: Any, check_types: bool) -> Any:
    if isinstance(nest, Mapping):
        return {key: _outline(part, check_types) for key, part in nest.items()}
    if not is_sequence(nest):
        return "x"
    parts = [_outline(part, check_types) for part in nest]
    return tuple(parts) if check_types and isinstance(nest, tuple) else parts


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    """Fails unless the two are nested alike."""
    first, second = _outline(nest1, check_types), _outline(nest2, check_types)
    if first != second:
        raise ValueError(f"the structures differ: {first} and {second}")


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """Calls `func` on the matching leaves of nested structures, and nests the results alike."""
    for other in structure[1:]:
        assert_same_structure(flatten(structure[0]), flatten(other))
    return pack_sequence_as(structure[0], [func(*leaves) for leaves in zip(*map(flatten, structure))])
