"""Fluid's eager mode."""

from ...missing import explain_missing
from .. import dygraph_utils
from .base import (
    BackwardStrategy,
    _switch_tracer_mode_guard_,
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
