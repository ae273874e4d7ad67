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


def _arithmetic(op_type: str) -> Callable[..., Variable]:
    def layer(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
        return call(op_type, {"X": x, "Y": y}, {"axis": axis}, act=act, name=name)

    layer.__name__ = layer.__qualname__ = op_type
    return layer


def _comparison(op_type: str) -> Callable[..., Variable]:
    def layer(x: Variable, y: Variable, cond: Variable | None = None) -> Variable:
        return constant(call(op_type, {"X": x, "Y": y}, out=cond))

    layer.__name__ = layer.__qualname__ = op_type
    return layer


def _logical(op_type: str) -> Callable[..., Variable]:
    def layer(x: Variable, y: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
        return call(op_type, {"X": x, "Y": y}, out=out, name=name)

    layer.__name__ = layer.__qualname__ = op_type
    return layer


elementwise_add = _arithmetic("elementwise_add")
elementwise_sub = _arithmetic("elementwise_sub")
elementwise_mul = _arithmetic("elementwise_mul")
elementwise_div = _arithmetic("elementwise_div")
elementwise_max = _arithmetic("elementwise_max")
elementwise_min = _arithmetic("elementwise_min")
elementwise_pow = _arithmetic("elementwise_pow")
elementwise_mod = _arithmetic("elementwise_mod")
elementwise_floordiv = _arithmetic("elementwise_floordiv")
equal = _comparison("equal")
not_equal = _comparison("not_equal")
less_equal = _comparison("less_equal")
greater_than = _comparison("greater_than")
greater_equal = _comparison("greater_equal")
logical_and = _logical("logical_and")
logical_or = _logical("logical_or")
logical_xor = _logical("logical_xor")


def less_than(x: Variable, y: Variable, force_cpu: bool | None = None, cond: Variable | None = None) -> Variable:
    return _comparison("less_than")(x, y, cond)


def logical_not(x: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
    return call("logical_not", {"X": x}, out=out, name=name)


def scale(
    x: Variable,
    scale: float | Variable = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Variable:
    inputs, attrs = split_number(scale, "ScaleTensor", "scale")
    return call(
        "scale", {"X": x, **inputs}, {**attrs, "bias": bias, "bias_after_scale": bias_after_scale}, act=act, name=name
    )


def pow(x: Variable, factor: float | Variable = 1.0, name: str | None = None) -> Variable:
    inputs, attrs = split_number(factor, "FactorTensor", "factor")
    return call("pow", {"X": x, **inputs}, attrs, name=name)


def clip(x: Variable, min: Any, max: Any, name: str | None = None) -> Variable:
    (low_input, low), (high_input, high) = split_number(min, "Min", "min"), split_number(max, "Max", "max")
    return call("clip", {"X": x, **low_input, **high_input}, {**low, **high}, name=name)


def increment(x: Variable, value: float = 1.0, in_place: bool = True) -> Variable:
    return call("increment", {"X": x}, {"step": value}, out=x if in_place else None)


def sum(x: Variable | Sequence[Variable]) -> Variable:
    return call("sum", {"X": as_list(x)})
