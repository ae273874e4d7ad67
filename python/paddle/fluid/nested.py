"""Values in lists, tuples, dicts and dataclasses. Unlike `layers.utils`, these keep a dict's order and class."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any


def map_leaves(function: Callable[[Any], Any], value: Any, is_leaf: Callable[[Any], bool] | None = None) -> Any:
    """A copy of the containers, with `function` of each thing in them."""
    if is_leaf is not None and is_leaf(value):
        return function(value)
    if isinstance(value, (list, tuple)):
        parts = [map_leaves(function, part, is_leaf) for part in value]
        return type(value)(*parts) if hasattr(value, "_fields") else type(value)(parts)
    if isinstance(value, dict):
        mapped = copy.copy(value)
        for key, part in value.items():
            mapped[key] = map_leaves(function, part, is_leaf)
        return mapped
    if hasattr(type(value), "__dataclass_fields__"):
        mapped = copy.copy(value)
        for name in value.__dataclass_fields__:
            object.__setattr__(mapped, name, map_leaves(function, getattr(value, name), is_leaf))
        return mapped
    return function(value)


def leaves(value: Any, is_leaf: Callable[[Any], bool] | None = None) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, value, is_leaf)
    return found
