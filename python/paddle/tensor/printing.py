"""Tensors as text."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..framework.dtypes import dtype_name

__all__ = ["set_printoptions"]

_options: dict[str, Any] = {"precision": 8, "threshold": 1000, "edgeitems": 3, "sci_mode": False, "linewidth": 80}


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Sets how tensors print. One of more than `threshold` elements shows only `edgeitems` at each end of an axis."""
    given = dict(zip(_options, (precision, threshold, edgeitems, sci_mode, linewidth)))
    _options.update({name: value for name, value in given.items() if value is not None})


def _digits(number: Any) -> str:
    if not isinstance(number, np.floating):
        return str(number)
    if _options["sci_mode"]:
        return f"{number:.{_options['precision']}e}"
    return f"{number:.0f}." if np.ceil(number) == number else f"{number:.{_options['precision']}f}"


def _nested(array: Any, indent: int, edge: int | None, spell: Callable[[Any], str]) -> str:
    if array.ndim == 0:
        return spell(array[()])
    cut = edge is not None and len(array) > 2 * edge
    shown = [*array[:edge], None, *array[len(array) - edge :]] if cut and edge is not None else list(array)
    parts = ["..." if part is None else _nested(part, indent + 1, edge, spell) for part in shown]
    if array.ndim > 1:
        return "[" + ("," + "\n" * (array.ndim - 1) + " " * (indent + 1)).join(parts) + "]"
    count = max(1, (_options["linewidth"] - indent) // (len(parts[0]) + 2))
    lines = (", ".join(parts[first : first + count]) for first in range(0, len(parts), count))
    return "[" + (",\n" + " " * (indent + 1)).join(lines) + "]"


def _elements(array: np.ndarray, indent: int) -> str:
    if array.size == 0:
        return "[]"
    edge = _options["edgeitems"] if array.size > _options["threshold"] else None
    shown = array
    for axis, size in enumerate(array.shape):
        if edge is not None and size > 2 * edge:
            shown = shown.take([*range(edge), *range(size - edge, size)], axis)
    texts = [_digits(number) for number in shown.flat]
    width, signed = max(map(len, texts), default=0), any(text.startswith("-") for text in texts)

    def spell(number: Any) -> str:
        text = _digits(number)
        return (" " + text if signed and len(text) < width and not text.startswith("-") else text).ljust(width)

    return _nested(array, indent, edge, spell)


def tensor_to_string(tensor: Any) -> str:
    """An eager tensor's shape, type and elements."""
    if not tensor._is_initialized():
        return "Tensor(Not initialized)"
    indent = len("Tensor(")
    return (
        f"Tensor(shape={tensor.shape}, dtype={dtype_name(tensor.dtype)}, place={tensor.place}, "
        f"stop_gradient={tensor.stop_gradient},\n{' ' * indent}{_elements(tensor._as_numbers(), indent)})"
    )
