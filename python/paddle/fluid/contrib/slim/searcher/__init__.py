"""Searches over lists of integers."""

from .controller import EvolutionaryController, SAController

__all__ = ["EvolutionaryController", "SAController"]
