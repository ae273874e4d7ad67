"""Oarlock: an independent implementation of PaddlePaddle's Fluid API."""

from . import compat, dataset, fluid, reader, version
from .batch import batch
from .fluid.framework import enable_static

__version__ = version.full_version
