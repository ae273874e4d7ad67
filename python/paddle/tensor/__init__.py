"""Paddle 2's tensor functions."""

from .classes import EagerParamBase, StaticTensor, Tensor
from .creation import to_tensor
