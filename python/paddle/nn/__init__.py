"""Paddle 2's layers."""

from ..missing import explain_missing
from . import clip, decode, functional, initializer, layer, utils
from .clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from .decode import BeamSearchDecoder, dynamic_decode
from .layer import *
from .layer import loss
from .utils import spectral_norm

__getattr__ = explain_missing(__name__)
