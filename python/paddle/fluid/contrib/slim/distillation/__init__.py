"""Training a model to imitate others."""

from .distillation_strategy import DistillationStrategy
from .distiller import FSPDistiller, L2Distiller, SoftLabelDistiller

__all__ = ["DistillationStrategy", "FSPDistiller", "L2Distiller", "SoftLabelDistiller"]
