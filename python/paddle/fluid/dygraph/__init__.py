"""Fluid's eager mode."""

from .base import disable_dygraph, enable_dygraph, enabled, grad, guard, no_grad, to_variable
from .container import *
from .layers import Layer
from .nn import *
