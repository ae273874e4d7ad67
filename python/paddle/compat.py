"""Helpers of scripts that ran on both Python 2 and Python 3."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

__all__ = ["floor_division", "get_exception_message", "long_type", "round", "to_bytes", "to_text"]

int_type = long_type = int


def _convert(value: Any, convert: Callable[[Any], Any], inplace: bool) -> Any:
    converted: Any
    if isinstance(value, dict):
        converted = {convert(key): convert(item) for key, item in value.items()}
    elif isinstance(value, (list, set)):
        converted = (list if isinstance(value, list) else set)(map(convert, value))
    else:
        return convert(value)
    if not inplace:
        return converted
    value.clear()
    (value.extend if isinstance(value, list) else value.update)(converted)
    return value


def to_text(obj: Any, encoding: str = "utf-8", inplace: bool = False) -> Any:
    """Decodes bytes, or those directly in a list, set or dict. Other values stay."""
    return _convert(obj, lambda item: item.decode(encoding) if isinstance(item, bytes) else item, inplace)


def to_bytes(obj: Any, encoding: str = "utf-8", inplace: bool = False) -> Any:
    """Encodes a string, or those directly in a list, set or dict. Other values stay."""
    return _convert(obj, lambda item: item.encode(encoding) if isinstance(item, str) else item, inplace)


def round(x: float, d: int = 0) -> float:
    """Rounds to `d` decimals, with halves away from zero."""
    return math.copysign(math.floor(abs(x) * 10**d + 0.5) / 10**d, x)


def floor_division(x: Any, y: Any) -> Any:
    """x // y."""
    return x // y


def get_exception_message(exc: BaseException) -> str:
    """The exception's text."""
    return str(exc)
