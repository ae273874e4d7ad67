"""Optimisers with more abilities."""

from .extend_optimizer_with_weight_decay import extend_with_decoupled_weight_decay
