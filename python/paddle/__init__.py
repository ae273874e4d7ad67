"""Oarlock: an independent implementation of PaddlePaddle's Fluid and 2.6 APIs.

Submodules and Paddle 2's functions load at their first use, so that Fluid programs do not wait for them.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING, Any

from . import conflict, fluid, version
from .batch import batch
from .missing import missing_name

if TYPE_CHECKING:  # Editors and type checkers cannot follow __getattr__.
    from . import amp, autograd, device, distributed, inference, io, jit, linalg, metric, nn, optimizer, static
    from .tensor import Tensor
    from .tensor.attribute import *
    from .tensor.contraction import *
    from .tensor.creation import *
    from .tensor.gathering import *
    from .tensor.manipulation import *
    from .tensor.math import *
    from .tensor.printing import *
    from .tensor.products import *
    from .tensor.random import *
    from .tensor.search import *
    from .tensor.stat import *

__version__ = version.full_version

if "OMPI_COMM_WORLD_RANK" in os.environ or "SLURM_STEP_NUM_TASKS" in os.environ:
    importlib.import_module(f"{__name__}.distributed.rank").adopt_variables()

_HOMES = ("framework", "tensor")  # Whatever these list in `__all__` is a name of `paddle` too.


def _own_names() -> dict[str, Any]:
    homes = [importlib.import_module(f"{__name__}.{home}") for home in _HOMES]
    return {name: getattr(home, name) for home in homes for name in home.__all__}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return ["batch", *_own_names()]
    if name == "DataParallel":
        return importlib.import_module(f"{__name__}.distributed.parallel").DataParallel
    if name.isidentifier() and not name.startswith("__"):
        if importlib.util.find_spec(f"{__name__}.{name}") is not None:
            return importlib.import_module(f"{__name__}.{name}")
        for home in _HOMES:
            module = importlib.import_module(f"{__name__}.{home}")
            if name in module.__all__:
                return globals().setdefault(name, getattr(module, name))
    raise missing_name(__name__, name)


def __dir__() -> list[str]:
    import pkgutil

    return sorted({*globals(), *_own_names(), *(module.name for module in pkgutil.iter_modules(__path__))})
