"""Paddle 2's optimisers. They step eagerly, or `minimize` a graph's loss."""

from ..missing import explain_missing
from . import lr
from .lbfgs import LBFGS
from .optimizer import Optimizer
from .rules import SGD, Adadelta, Adagrad, Adam, Adamax, AdamW, Lamb, Momentum, RMSProp

__all__ = ["LBFGS", "SGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "Lamb", "Momentum", "Optimizer", "RMSProp"]

__getattr__ = explain_missing(__name__)
