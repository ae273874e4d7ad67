"""The error for a name that Oarlock lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def missing_name(module: str, name: str) -> AttributeError:
    """The error to raise for that attribute of that module."""
    return AttributeError(f"Oarlock does not have {module}.{name}; docs/names.md lists which of Paddle's names it has")


def explain_missing(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for the module."""

    def refuse(name: str) -> Any:
        raise missing_name(module, name)

    return refuse
