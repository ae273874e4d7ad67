"""Each op with each of its numeric attributes, and each of its integer inputs, at the ends of their ranges in turn."""

import dataclasses
import random

import numpy as np

import test_ops
from op_table import Seq

from . import ops

REFUSALS = ops.REFUSALS
EDGES = {int: (2**31 - 1, -(2**31), 2**63 - 1, -(2**63)), float: (float("nan"), 3e38, -3e38)}


def changed(call):
    for name, value in {**ops.SCHEMAS[call.op]["attrs"], **call.attrs}.items():
        is_list = isinstance(value, (list, tuple))
        for edge in EDGES.get(type(value[0] if is_list and value else value), ()):
            for other in ([edge] * len(value), [*value[:-1], edge]) if is_list else [edge]:
                yield dataclasses.replace(call, attrs={**call.attrs, name: other})
    for slot, (x, *rest) in call.inputs.items():
        for edge in (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max) if x.dtype.kind == "i" else ():
            filled = Seq(np.full(x.shape, edge, x.dtype), *x.lengths)
            yield dataclasses.replace(call, inputs={**call.inputs, slot: [filled, *rest]})


def starts():
    """One call for each op and choice of slots and attributes."""
    calls = [ops.call_of_row(index) for index in range(len(test_ops.ROWS))]
    calls += [ops.call_of_declaration(random.Random(0), op) for op in ops.WITHOUT_ROWS if not op.endswith("_grad")]
    return {(call.op, *call.inputs, *call.attrs): call for call in calls}.values()


CALLS = [each for call in starts() for each in changed(call)]
COUNT = len(CALLS)


def attempt(number, note):
    ops.run(random.Random(number), CALLS[number], "loaded", note)
