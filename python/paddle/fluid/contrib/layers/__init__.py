"""Layers beside the main ones."""

from .nn import *
from .rnn_impl import *
