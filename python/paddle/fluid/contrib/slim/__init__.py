"""Tools that make a model smaller."""

from ....missing import explain_missing
from .core import *

__getattr__ = explain_missing(__name__)
