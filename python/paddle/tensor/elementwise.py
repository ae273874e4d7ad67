"""Functions that one op applies to each element. Each is a row of a table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..fluid.framework import mode
from ..fluid.framework.eager import VarBase
from ..framework import dtypes
from .dispatch import PADDLE2, Value, call, eagerly, is_eager
from .operands import as_floats, converted, promoted
from .overwriting import overwrite

__all__: list[str] = []

Function = Callable[..., Value]
_BOOL, _FLOAT32 = dtypes.bool, dtypes.float32


def _published(name: str, doc: str, function: Function) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    __all__.append(name)
    return function


def _of_floats(name: str, doc: str) -> Function:
    at_once = eagerly(name, "X")

    def function(x: Value, name: str | None = None) -> Value:
        if mode.now.eager is not False and isinstance(x, VarBase) and x.dtype is _FLOAT32:
            return at_once(x)
        return call(op_type, {"X": as_floats(x)})

    op_type = name
    return _published(name, doc, function)


def _of_numbers(name: str, doc: str, op_type: str = "", keeps_integers: bool = False) -> Function:
    op_type = op_type or name
    at_once = eagerly(op_type, "X")

    def function(x: Value, name: str | None = None) -> Value:
        if keeps_integers and x.dtype not in dtypes.FLOATS:
            return call("assign", {"X": x})
        return at_once(x) if is_eager(x) else call(op_type, {"X": x})

    return _published(name, doc, function)


def _of_two(name: str, doc: str, op_type: str, floats: bool = False, slots: tuple[str, str] = ("X", "Y")) -> Function:
    attrs = PADDLE2 if op_type in ("elementwise_mod", "elementwise_floordiv") else None
    at_once = eagerly(op_type, *slots, attrs=attrs)
    counts = op_type.startswith("elementwise")

    def function(x: Any, y: Any, name: str | None = None) -> Value:
        eager = mode.now.eager is not False
        if eager and isinstance(y, VarBase) and isinstance(x, VarBase) and x.dtype is y.dtype is _FLOAT32:
            return at_once(x, y)
        x, y = promoted(x, y)
        if floats:
            x, y = as_floats(x), as_floats(y)
        elif counts and x.dtype == _BOOL:
            return converted(function(converted(x, "int32"), converted(y, "int32")), _BOOL)
        if eager and (result := at_once(x, y)) is not NotImplemented:
            return result
        return call(op_type, dict(zip(slots, (x, y))), attrs)

    return _published(name, doc, function)


def _logic(name: str, doc: str) -> Function:
    def of_one(x: Value, out: Value = None, name: str | None = None) -> Value:
        result = call(for_bools if x.dtype == _BOOL else op_type, {"X": x})
        return result if out is None else overwrite(out, result)

    def of_two(x: Any, y: Any, out: Value = None, name: str | None = None) -> Value:
        x, y = promoted(x, y)
        result = call(for_bools if x.dtype == _BOOL else op_type, {"X": x, "Y": y})
        return result if out is None else overwrite(out, result)

    op_type, for_bools = name, name.replace("bitwise", "logical")
    return _published(name, doc, of_one if name.endswith("not") else of_two)


acos = _of_floats("acos", "The arc cosine.")
acosh = _of_floats("acosh", "The inverse of cosh.")
asin = _of_floats("asin", "The arc sine.")
asinh = _of_floats("asinh", "The inverse of sinh.")
atan = _of_floats("atan", "The arc tangent.")
atanh = _of_floats("atanh", "The inverse of tanh.")
cos = _of_floats("cos", "The cosine.")
cosh = _of_floats("cosh", "The hyperbolic cosine.")
digamma = _of_floats("digamma", "The derivative of lgamma.")
erf = _of_floats("erf", "The error function.")
erfinv = _of_floats("erfinv", "The inverse of erf.")
exp = _of_floats("exp", "e^x.")
expm1 = _of_floats("expm1", "e^x - 1.")
lgamma = _of_floats("lgamma", "The logarithm of the gamma function's magnitude.")
log = _of_floats("log", "The natural logarithm.")
log10 = _of_floats("log10", "The logarithm to base 10.")
log1p = _of_floats("log1p", "log(1 + x).")
log2 = _of_floats("log2", "The logarithm to base 2.")
reciprocal = _of_floats("reciprocal", "1 / x.")
rsqrt = _of_floats("rsqrt", "1 / sqrt(x).")
sigmoid = _of_floats("sigmoid", "1 / (1 + e^-x).")
sin = _of_floats("sin", "The sine.")
sinh = _of_floats("sinh", "The hyperbolic sine.")
sqrt = _of_floats("sqrt", "The square root.")
tan = _of_floats("tan", "The tangent.")
tanh = _of_floats("tanh", "The hyperbolic tangent.")

abs = _of_numbers("abs", "|x|.")
sign = _of_numbers("sign", "-1, 0 or 1.")
sgn = _of_numbers("sgn", "-1, 0 or 1.", "sign")
square = _of_numbers("square", "x^2.")
ceil = _of_numbers("ceil", "Rounds up.", keeps_integers=True)
floor = _of_numbers("floor", "Rounds down.", keeps_integers=True)
round = _of_numbers("round", "Rounds to the nearest; halves go away from zero.", keeps_integers=True)
isfinite = _of_numbers("isfinite", "Whether each element is finite.", "isfinite_v2")
isinf = _of_numbers("isinf", "Whether each element is infinite.", "isinf_v2")
isnan = _of_numbers("isnan", "Whether each element is NaN.", "isnan_v2")

add = _of_two("add", "x + y.", "elementwise_add")
subtract = _of_two("subtract", "x - y.", "elementwise_sub")
multiply = _of_two("multiply", "x * y.", "elementwise_mul")
divide = _of_two("divide", "x / y. Integers round towards zero, unlike with the operator.", "elementwise_div")
floor_divide = _of_two("floor_divide", "x // y.", "elementwise_floordiv")
remainder = _of_two("remainder", "x % y, with the sign of y.", "elementwise_mod")
mod = _of_two("mod", "x % y, with the sign of y.", "elementwise_mod")
floor_mod = _of_two("floor_mod", "x % y, with the sign of y.", "elementwise_mod")
maximum = _of_two("maximum", "The greater of the two.", "elementwise_max")
minimum = _of_two("minimum", "The lesser of the two.", "elementwise_min")
fmax = _of_two("fmax", "The greater of the two, or the one that is not NaN.", "elementwise_fmax")
fmin = _of_two("fmin", "The lesser of the two, or the one that is not NaN.", "elementwise_fmin")
heaviside = _of_two("heaviside", "0 where x < 0, y where x is 0, and 1 where x > 0.", "elementwise_heaviside")
atan2 = _of_two("atan2", "The angle of the point (y, x).", "atan2", floats=True, slots=("X1", "X2"))
true_divide = _of_two("true_divide", "x / y, as floats.", "elementwise_div", floats=True)
power = _of_two("power", "x to the power y.", "elementwise_pow")
del __all__[-2:]  # Those two serve the operators.

equal = _of_two("equal", "x == y.", "equal")
not_equal = _of_two("not_equal", "x != y.", "not_equal")
less_than = _of_two("less_than", "x < y.", "less_than")
less_equal = _of_two("less_equal", "x <= y.", "less_equal")
greater_than = _of_two("greater_than", "x > y.", "greater_than")
greater_equal = _of_two("greater_equal", "x >= y.", "greater_equal")

logical_and = _logic("logical_and", "x and y.")
logical_or = _logic("logical_or", "x or y.")
logical_xor = _logic("logical_xor", "x or y, but not both.")
logical_not = _logic("logical_not", "Not x.")
bitwise_and = _logic("bitwise_and", "x & y.")
bitwise_or = _logic("bitwise_or", "x | y.")
bitwise_xor = _logic("bitwise_xor", "x ^ y.")
bitwise_not = _logic("bitwise_not", "~x.")
