"""Another path to `Dataset`."""

from ...io import Dataset

__all__ = ["Dataset"]
