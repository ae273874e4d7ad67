"""Tools beside the main API."""

from . import reader
from .memory_usage_calc import memory_usage
from .reader import distributed_batch_reader
