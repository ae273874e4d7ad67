"""Another path to `ProgramTranslator`."""

from .jit import ProgramTranslator

__all__ = ["ProgramTranslator"]
