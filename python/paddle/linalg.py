"""Linear algebra."""

from .missing import explain_missing
from .tensor.linalg import *  # noqa: F403

__getattr__ = explain_missing(__name__)
