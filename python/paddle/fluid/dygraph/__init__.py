"""Fluid's eager mode."""

from ...missing import explain_missing
from .base import (
    BackwardStrategy,
    disable_dygraph,
    disable_imperative,
    enable_dygraph,
    enable_imperative,
    enabled,
    grad,
    guard,
    no_grad,
    to_variable,
)
from .checkpoint import load_dygraph, save_dygraph
from .container import *
from .jit import *
from .layers import Layer
from .learning_rate_scheduler import *
from .nn import *
from .parallel import *

__getattr__ = explain_missing(__name__)
