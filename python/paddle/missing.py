"""The errors for what Oarlock lacks, or this installation does."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any


def missing_name(module: str, name: str) -> AttributeError:
    """The error to raise for that attribute of that module."""
    return AttributeError(f"Oarlock does not have {module}.{name}; docs/names.md lists which of Paddle's names it has")


def explain_missing(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for the package, which also imports a submodule at its first use."""

    def find(name: str) -> Any:
        is_public = name.isidentifier() and not name.startswith("_")
        if is_public and hasattr(sys.modules[module], "__path__") and importlib.util.find_spec(f"{module}.{name}"):
            return importlib.import_module(f"{module}.{name}")
        raise missing_name(module, name)

    return find


def optional_module(name: str, extra: str) -> Any:
    """Imports a module that only one of Oarlock's extras installs."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error}; `pip install 'oarlock[{extra}]'` installs it", name=error.name) from None


def needs_baidu(name: str, what: str) -> Any:
    """Stands for a class or function that cannot work here. It can be imported, and raises an error when called."""

    def refuse(self: Any, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"{name} needs {what}, which Oarlock does not support")

    return type(name, (), {"__init__": refuse, "__doc__": f"Refused, since it needs {what}."})
