"""The ops that real models use most, each as a few layers over inputs whose size a number sets."""

from . import dense, detection, sequences
from .inputs import Inputs

CASES = {**dense.CASES, **sequences.CASES, **detection.CASES}
