"""Another path to `AutoMixedPrecisionLists`."""

from .decorator import AutoMixedPrecisionLists

__all__ = ["AutoMixedPrecisionLists"]
