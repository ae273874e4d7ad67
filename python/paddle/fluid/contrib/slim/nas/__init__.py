"""Searching for a network's architecture."""

from .....missing import explain_missing
from .light_nas_strategy import LightNASStrategy
from .search_space import SearchSpace

__all__ = ["LightNASStrategy", "SearchSpace"]

__getattr__ = explain_missing(__name__)
