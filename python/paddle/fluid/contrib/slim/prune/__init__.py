"""Removing whole channels from a network."""

from .auto_prune_strategy import AutoPruneStrategy
from .prune_strategy import PruneStrategy, SensitivePruneStrategy, UniformPruneStrategy
from .pruner import Pruner, StructurePruner

__all__ = [
    "AutoPruneStrategy",
    "PruneStrategy",
    "Pruner",
    "SensitivePruneStrategy",
    "StructurePruner",
    "UniformPruneStrategy",
]
