"""Tools beside the main API."""

from ...missing import explain_missing
from . import layers, mixed_precision, reader
from .decoder import *
from .extend_optimizer import extend_with_decoupled_weight_decay
from .layers import *
from .memory_usage_calc import memory_usage
from .op_frequence import op_freq_statistic
from .quantize import QuantizeTranspiler
from .reader import distributed_batch_reader
from .slim import Compressor
from .utils import *

__getattr__ = explain_missing(__name__)
