"""Tools beside the main API."""

from . import layers, mixed_precision, reader
from .extend_optimizer import extend_with_decoupled_weight_decay
from .layers import *
from .memory_usage_calc import memory_usage
from .reader import distributed_batch_reader
