"""Each op with each of its numeric attributes, and each of its integer inputs, at the ends of their ranges in turn.

Pairs of integer attributes go there together too, since ops add and multiply them.
"""

import itertools
import random

import numpy as np

from op_table import Seq

from . import ops
from .calls import SCHEMAS, copied
from .starts import STARTS

REFUSALS = ops.REFUSALS
EDGES = {int: (2**31 - 1, -(2**31), 2**63 - 1, -(2**63)), float: (float("nan"), 3e38, -3e38)}


def changes(call):
    """Each is a dict of values, by an attribute's name or a tensor's number."""
    attrs, largest = {**SCHEMAS[call.op]["attrs"], **call.attrs}, {}
    for name, value in attrs.items():
        is_list = isinstance(value, (list, tuple))
        kind = type(value[0] if is_list and value else value)
        for edge in EDGES.get(kind, ()):
            for other in ([edge] * len(value), [*value[:-1], edge]) if is_list else [edge]:
                yield {name: other}
        if kind is int:
            largest[name] = [2**31 - 1] * len(value) if is_list else 2**31 - 1
    yield from map(dict, itertools.combinations(largest.items(), 2))
    for number, (values, index) in enumerate(call.places()):
        x = values[index]
        for edge in (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max) if x.dtype.kind == "i" else ():
            yield {number: Seq(np.full(x.shape, edge, x.dtype), *x.lengths)}


# One call for each op and choice of slots and attributes.
CALLS = {(*(each.op for each in call.calls()), *call.inputs, *call.attrs): call for call in STARTS}.values()
CASES = [(call, change, mode) for mode in ("loaded", "vague", "built") for call in CALLS for change in changes(call)]
COUNT = len(CASES)


def attempt(number, note):
    start, change, mode = CASES[number]
    call = copied(start)
    for key, value in change.items():
        holder, place = (call.attrs, key) if isinstance(key, str) else call.places()[key]
        holder[place] = value
    ops.use(random.Random(number), call, mode, note)
