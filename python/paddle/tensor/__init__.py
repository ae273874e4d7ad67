"""Paddle 2's tensor functions. Each name in `__all__` is also a name of `paddle`."""

import importlib
from typing import Any

from ..missing import missing_name
from . import methods
from .classes import EagerParamBase, StaticTensor, Tensor
from .creation import to_tensor

_FAMILIES = """attribute contraction creation elementwise gathering inplace manipulation math printing products
    random search stat"""

_functions = {
    name: getattr(family, name)
    for family in (importlib.import_module(f"{__name__}.{each}") for each in _FAMILIES.split())
    for name in family.__all__
}
globals().update(_functions)
methods.install(_functions)

__all__ = ["Tensor", *_functions]


def __getattr__(name: str) -> Any:
    raise missing_name(__name__, name)
