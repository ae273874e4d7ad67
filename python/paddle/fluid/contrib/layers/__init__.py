"""Layers beside the main ones."""

from .metric_op import *
from .nn import *
from .rnn_impl import *
