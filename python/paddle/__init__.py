"""Oarlock: an independent implementation of PaddlePaddle's Fluid API."""

import os

# Clients parse this to choose their Fluid code. Oarlock's own version is that of the `oarlock` distribution.
__version__ = os.environ.get("OARLOCK_PADDLE_VERSION", "1.8.5")

from . import compat, dataset, fluid, reader  # noqa: E402
from .batch import batch  # noqa: E402
