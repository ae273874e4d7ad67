"""Python's operators on variables."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .. import unique_name
from . import mode
from .dispatch import run_if_eager
from .dtypes import VarType, convert_np_dtype_to_dtype_, dtype_is_floating

if TYPE_CHECKING:
    from .variable import Variable


def _apply(op_type: str, inputs: dict[str, Variable], attrs: dict[str, Any], model: Any) -> Variable:
    is_eager = hasattr(model, "_result_class")
    # An eager tensor's constants are eager too, whatever the mode.
    result_class = model._result_class if is_eager and not inputs and not model.persistable else None
    if (
        is_eager
        and (results := run_if_eager(op_type, inputs, attrs, {"Out": None}, result_class)) is not NotImplemented
    ):
        return results[0]
    block = model.block.program.current_block()
    out = block.create_var(name=unique_name.generate("tmp"), dtype=model.dtype)
    block.append_op(op_type, inputs, {"Out": out}, attrs)
    return out


def _scale(x: Variable, scale: float, bias: float) -> Variable:
    return _apply("scale", {"X": x}, {"scale": scale, "bias": bias}, x)


def _is_exact_in_scale(number: float, x: Variable) -> bool:
    """The scale op keeps its numbers as float32."""
    if x.dtype == VarType.FP64 or not dtype_is_floating(x.dtype):
        return abs(number) < 2**24 and float(np.float32(number)) == number
    return True


_BY_SCALING: dict[tuple[str, bool], Callable[[Any], tuple[float, float]]] = {
    ("elementwise_add", False): lambda n: (1, n),
    ("elementwise_add", True): lambda n: (1, n),
    ("elementwise_sub", False): lambda n: (1, -n),
    ("elementwise_sub", True): lambda n: (-1, n),
    ("elementwise_mul", False): lambda n: (n, 0),
    ("elementwise_mul", True): lambda n: (n, 0),
}


def _aligns_first_axes(left: Variable, right: Variable) -> bool:
    """In a Fluid graph, a right operand of unknown length is a batch, and meets the left one at axis 0.

    Shapes that can only be meant to meet at their last axes do so; Paddle fails on those.
    """
    if len(left.shape) == len(right.shape) or tuple(right.shape[:1]) != (-1,) or mode.is_tracing():
        return False
    short, long = sorted((left.shape, right.shape), key=len)
    if not short or (short[0] != -1 and short[0] == long[-len(short)]):
        return False
    return all(a == b or {a, b} & {1, -1} for a, b in zip(short, long))


def _binary(op_type: str, reverse: bool = False) -> Callable[[Any, Any], Variable]:
    def method(x: Variable, other: Any) -> Variable:
        if isinstance(other, (numbers.Real, np.bool_)):
            number = np.asarray(other).item()
            # A fraction would be cut off in an integer type.
            if not dtype_is_floating(x.dtype) and not float(number).is_integer():
                x = x.astype("float32")
            if (op_type, reverse) in _BY_SCALING and _is_exact_in_scale(number, x) and x.dtype != VarType.BOOL:
                return _scale(x, *_BY_SCALING[op_type, reverse](number))
            attrs = {"shape": [1], "dtype": x.dtype, "value": float(number), "str_value": str(number)}
            other = _apply("fill_constant", {}, attrs, x)
            other.stop_gradient = True
        elif not isinstance(other, Arithmetic):
            return NotImplemented
        left, right = (other, x) if reverse else (x, other)
        # As in Fluid, the left operand's type wins; but floats never become integers.
        if left.dtype != right.dtype:
            if dtype_is_floating(right.dtype) and not dtype_is_floating(left.dtype):
                left = left.astype(right.dtype)
            else:
                right = right.astype(left.dtype)
        # The quirk is for users' scripts; this package's own layers are written to NumPy's rule.
        quirk = not hasattr(right, "_result_class") and _aligns_first_axes(left, right)
        attrs = (
            {"axis": 0} if quirk and not sys._getframe(1).f_globals.get("__name__", "").startswith("paddle.") else {}
        )
        return _apply(op_type, {"X": left, "Y": right}, attrs, x)

    return method


class Arithmetic:
    __array_ufunc__ = None  # So that a NumPy number on the left leaves the work to us.

    __add__, __radd__ = _binary("elementwise_add"), _binary("elementwise_add", True)
    __sub__, __rsub__ = _binary("elementwise_sub"), _binary("elementwise_sub", True)
    __mul__, __rmul__ = _binary("elementwise_mul"), _binary("elementwise_mul", True)
    __truediv__, __rtruediv__ = _binary("elementwise_div"), _binary("elementwise_div", True)
    __floordiv__, __rfloordiv__ = _binary("elementwise_floordiv"), _binary("elementwise_floordiv", True)
    __mod__, __rmod__ = _binary("elementwise_mod"), _binary("elementwise_mod", True)
    __pow__, __rpow__ = _binary("elementwise_pow"), _binary("elementwise_pow", True)
    __lt__, __le__ = _binary("less_than"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater_than"), _binary("greater_equal")
    __eq__: Any = _binary("equal")
    __ne__: Any = _binary("not_equal")
    __hash__ = object.__hash__

    def __neg__(self) -> Variable:
        return _scale(cast("Variable", self), -1, 0)

    def astype(self, dtype: Any) -> Variable:
        """The values, converted to another type."""
        x = cast("Variable", self)
        return _apply("cast", {"X": x}, {"in_dtype": x.dtype, "out_dtype": convert_np_dtype_to_dtype_(dtype)}, x)
