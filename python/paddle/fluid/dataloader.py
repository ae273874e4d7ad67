"""Map-style datasets, under Fluid's path."""

from ..io import BatchSampler, Dataset

__all__ = ["BatchSampler", "Dataset"]
