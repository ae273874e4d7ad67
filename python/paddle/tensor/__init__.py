"""Paddle 2's tensor functions. Each name in `__all__` is also a name of `paddle`."""

import importlib
from typing import Any

from ..missing import missing_name
from . import linalg, methods
from .array import array_length, array_read, array_write, create_array
from .classes import EagerParamBase, StaticTensor, Tensor
from .creation import to_tensor

_FAMILIES = """attribute contraction creation elementwise gathering inplace manipulation math printing products
    random search stat"""

_functions = {
    name: getattr(family, name)
    for family in (importlib.import_module(f"{__name__}.{each}") for each in _FAMILIES.split())
    for name in family.__all__
}
_linear_algebra = {name: getattr(linalg, name) for name in linalg.__all__}
_functions |= {name: _linear_algebra[name] for name in ("cdist", "cholesky", "dist", "eigvalsh", "inverse", "norm")}
globals().update(_functions)
methods.install(_functions | _linear_algebra)

__all__ = ["Tensor", *_functions]


def __getattr__(name: str) -> Any:
    raise missing_name(__name__, name)
