"""Decorators that keep the name and signature of what they wrap."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]

signature_safe_contextmanager = contextlib.contextmanager


def wrap_decorator(decorator_func: Callable[[Function], Function]) -> Callable[[Function], Function]:
    return lambda function: functools.wraps(function)(decorator_func(function))
