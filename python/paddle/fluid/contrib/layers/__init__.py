"""Layers beside the main ones."""

from .nn import *
