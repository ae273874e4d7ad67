"""Marks for functions."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

__all__ = ["deprecated"]


def deprecated(since: str, instead: str, extra_message: str = "") -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator. Each call of the function then says on standard error what to use in its place."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def warn_and_call(*args: Any, **kwargs: Any) -> Any:
            print(f"{function.__name__} is deprecated since {since}; use {instead}. {extra_message}", file=sys.stderr)
            return function(*args, **kwargs)

        return warn_and_call

    return decorate
