"""Finding elements by their values."""

from __future__ import annotations

from collections.abc import Sequence

from ..framework import DTypeLike, Variable, convert_np_dtype_to_dtype_
from ..layer_helper import LayerHelper, call

__all__ = [
    "allclose",
    "has_inf",
    "has_nan",
    "isfinite",
    "nonzero",
    "similarity_focus",
    "unique",
    "unique_with_counts",
    "where",
]


def where(condition: Variable) -> Variable:
    """The coordinates of the true elements, one set a row."""
    return call("where_index", {"Condition": condition})


def nonzero(input: Variable, as_tuple: bool = False) -> Variable | tuple[Variable, ...]:
    """As `where`; or one column for each axis."""
    found = where(input)
    return tuple(found[:, axis : axis + 1] for axis in range(len(input.shape))) if as_tuple else found


def _distinct(op_type: str, x: Variable, dtype: DTypeLike, *slots: str) -> tuple[Variable, ...]:
    return tuple(LayerHelper(op_type).call_many(op_type, {"X": x}, {"dtype": convert_np_dtype_to_dtype_(dtype)}, slots))


def unique(x: Variable, dtype: DTypeLike = "int32") -> tuple[Variable, ...]:
    """The distinct elements in order of appearance, and each element's place among them."""
    return _distinct("unique", x, dtype, "Out", "Index")


def unique_with_counts(x: Variable, dtype: DTypeLike = "int32") -> tuple[Variable, ...]:
    """The distinct values, each element's index among them, and how often each occurs."""
    return _distinct("unique_with_counts", x, dtype, "Out", "Index", "Count")


def isfinite(x: Variable) -> Variable:
    """One truth value for the whole tensor."""
    return call("isfinite", {"X": x})


def has_inf(x: Variable) -> Variable:
    """Whether any element is infinite."""
    return call("isinf", {"X": x})


def has_nan(x: Variable) -> Variable:
    """Whether any element is NaN."""
    return call("isnan", {"X": x})


def allclose(
    input: Variable,
    other: Variable,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
) -> Variable:
    """Whether |input - other| <= atol + rtol * |other| everywhere."""
    return call(
        "allclose", {"Input": input, "Other": other}, {"rtol": rtol, "atol": atol, "equal_nan": equal_nan}, name=name
    )


def similarity_focus(input: Variable, axis: int, indexes: Sequence[int], name: str | None = None) -> Variable:
    """A mask of the peaks of the planes `indexes` along `axis`, one to a row and column."""
    return call("similarity_focus", {"X": input}, {"axis": axis, "indexes": indexes}, name=name)
