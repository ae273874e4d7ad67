"""Another path to `BackwardStrategy`."""

from .base import BackwardStrategy

__all__ = ["BackwardStrategy"]
