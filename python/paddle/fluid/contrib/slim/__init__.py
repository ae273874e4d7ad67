"""Tools that make a model smaller."""

from ....missing import explain_missing

__getattr__ = explain_missing(__name__)
