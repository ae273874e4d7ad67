"""The older tool for training with quantisation."""

from .quantize_transpiler import QuantizeTranspiler

__all__ = ["QuantizeTranspiler"]
