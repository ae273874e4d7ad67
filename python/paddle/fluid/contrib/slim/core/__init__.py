"""The training loop that strategies hook into."""

from .compressor import Compressor
from .config import ConfigFactory
from .context import Context
from .strategy import Strategy

__all__ = ["Compressor", "ConfigFactory", "Context", "Strategy"]
