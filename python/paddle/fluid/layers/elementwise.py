"""Arithmetic, comparisons and logic. The operand of lower rank lines up from `axis`, or at the end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..framework import Variable, as_list
from ..layer_helper import call, constant
from .utils import split_number

__all__ = [
    "clip",
    "elementwise_add",
    "elementwise_div",
    "elementwise_floordiv",
    "elementwise_max",
    "elementwise_min",
    "elementwise_mod",
    "elementwise_mul",
    "elementwise_pow",
    "elementwise_sub",
    "equal",
    "greater_equal",
    "greater_than",
    "increment",
    "less_equal",
    "less_than",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "not_equal",
    "pow",
    "scale",
    "sum",
]


def _arithmetic(op_type: str, formula: str) -> Callable[..., Variable]:
    def layer(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
        return call(op_type, {"X": x, "Y": y}, {"axis": axis}, act=act, name=name)

    layer.__name__ = layer.__qualname__ = op_type
    layer.__doc__ = f"{formula}, element by element. The axes of y match those of x from `axis` on, or the last."
    return layer


def _comparison(op_type: str, sign: str) -> Callable[..., Variable]:
    def layer(x: Variable, y: Variable, cond: Variable | None = None) -> Variable:
        return constant(call(op_type, {"X": x, "Y": y}, out=cond))

    layer.__name__ = layer.__qualname__ = op_type
    layer.__doc__ = f"Whether x {sign} y, element by element. `cond` receives the result if it is given."
    return layer


def _logical(op_type: str) -> Callable[..., Variable]:
    def layer(x: Variable, y: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
        return call(op_type, {"X": x, "Y": y}, out=out, name=name)

    layer.__name__ = layer.__qualname__ = op_type
    layer.__doc__ = f"x {op_type.removeprefix('logical_')} y, element by element."
    return layer


elementwise_add = _arithmetic("elementwise_add", "x + y")
elementwise_sub = _arithmetic("elementwise_sub", "x - y")
elementwise_mul = _arithmetic("elementwise_mul", "x * y")
elementwise_div = _arithmetic("elementwise_div", "x / y")
elementwise_max = _arithmetic("elementwise_max", "max(x, y)")
elementwise_min = _arithmetic("elementwise_min", "min(x, y)")
elementwise_pow = _arithmetic("elementwise_pow", "x to the power y")
elementwise_mod = _arithmetic("elementwise_mod", "The remainder of x / y")
elementwise_floordiv = _arithmetic("elementwise_floordiv", "x / y, rounded towards zero")
equal = _comparison("equal", "==")
not_equal = _comparison("not_equal", "!=")
less_equal = _comparison("less_equal", "<=")
greater_than = _comparison("greater_than", ">")
greater_equal = _comparison("greater_equal", ">=")
logical_and = _logical("logical_and")
logical_or = _logical("logical_or")
logical_xor = _logical("logical_xor")


def less_than(x: Variable, y: Variable, force_cpu: bool | None = None, cond: Variable | None = None) -> Variable:
    """Whether x < y, element by element. `cond` receives the result if it is given."""
    return _comparison("less_than", "<")(x, y, cond)


def logical_not(x: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
    """Not x, element by element."""
    return call("logical_not", {"X": x}, out=out, name=name)


def scale(
    x: Variable,
    scale: float | Variable = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Variable:
    """scale * x + bias, or without `bias_after_scale`, scale * (x + bias)."""
    inputs, attrs = split_number(scale, "ScaleTensor", "scale")
    return call(
        "scale", {"X": x, **inputs}, {**attrs, "bias": bias, "bias_after_scale": bias_after_scale}, act=act, name=name
    )


def pow(x: Variable, factor: float | Variable = 1.0, name: str | None = None) -> Variable:
    """x to the power `factor`."""
    inputs, attrs = split_number(factor, "FactorTensor", "factor")
    return call("pow", {"X": x, **inputs}, attrs, name=name)


def clip(x: Variable, min: Any, max: Any, name: str | None = None) -> Variable:
    """x limited to [min, max]."""
    (low_input, low), (high_input, high) = split_number(min, "Min", "min"), split_number(max, "Max", "max")
    return call("clip", {"X": x, **low_input, **high_input}, {**low, **high}, name=name)


def increment(x: Variable, value: float = 1.0, in_place: bool = True) -> Variable:
    """Adds `value` to a tensor of one element, by default in place."""
    return call("increment", {"X": x}, {"step": value}, out=x if in_place else None)


def sum(x: Variable | Sequence[Variable]) -> Variable:
    """The sum of a list of tensors, element by element."""
    return call("sum", {"X": as_list(x)})
