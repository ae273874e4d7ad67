"""Quantising a model, while it trains or afterwards."""

from .....missing import explain_missing
from .post_training_quantization import *
from .quantization_pass import *
from .quantization_strategy import *

__getattr__ = explain_missing(__name__)
