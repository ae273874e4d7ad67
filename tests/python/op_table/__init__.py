"""One row for an op gives all its tests: see test_ops.py. Each module here lists a family's rows in ROWS."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

_random = np.random.RandomState(0)


def normal(*shape):
    return _random.standard_normal(shape)


def uniform(low, high, *shape):
    return _random.uniform(low, high, shape)


def integers(low, high, *shape):
    return _random.randint(low, high, shape).astype("int64")


class Seq(np.ndarray):
    """Rows with the lengths of their sequences, outermost level first. What is computed from it is a plain array."""

    def __new__(cls, rows, *lengths):
        made = np.asarray(rows).view(cls)
        made.lengths = [[int(length) for length in level] for level in lengths]
        return made

    def __array_finalize__(self, source):
        self.lengths = []

    def split(self):
        """The sequences of the innermost level."""
        return np.split(np.asarray(self), np.cumsum(self.lengths[-1]))[:-1]


@dataclass
class Row:
    op: str
    # Of each slot: an array, a Seq or a list of them. Float64 arrays are also tried as float32.
    inputs: dict
    # Takes the inputs in order. Gives the output Out, or a dict of each slot's; a Seq if there is to be a LoD.
    expect: Callable
    attrs: dict = field(default_factory=dict)
    # Float inputs whose gradients are not checked; True for all.
    no_gradient: object = ()
    # The inputs that share the batch axis, which is also tried empty and declared unknown. By default, those with as
    # many rows as the first; () if there is no such axis.
    batch: tuple = None
    # What the error says, for an op that must refuse an empty batch.
    refuses_empty: str = ""
    # (changed inputs and attributes, what the error says)
    bad: list = field(default_factory=list)
    tolerance: float = 1e-5  # In float32.
