"""Fluid's layers under Paddle 2's names."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from ..tensor.dispatch import adopt


def adopted(layer: Callable[..., Any], **renamed: str) -> Callable[..., Any]:
    """The layer with results that have Paddle 2's operators. `renamed` maps new names of arguments to Fluid's."""

    @functools.wraps(layer)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return adopt(layer(*args, **{renamed.get(name, name): value for name, value in kwargs.items()}))

    if renamed:
        signature, new = inspect.signature(layer), {old: name for name, old in renamed.items()}
        parameters = [each.replace(name=new.get(name, name)) for name, each in signature.parameters.items()]
        wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return wrapper
