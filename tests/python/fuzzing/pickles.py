"""Damaged pickles of each protocol, through paddle.load."""

import collections
import pickle
import pickletools
import random
from pathlib import Path

import numpy as np

import paddle

from . import damage

REFUSALS = ValueError
STATE = {
    "w": np.ones((2, 3), "float32", order="F"),
    "named": ("linear_0.w_0", np.arange(3)),
    "nested": collections.OrderedDict(a=[np.float64(2), {1, 2}, b"ab", bytearray(b"c"), 1j], b=np.array(["text"])),
    "StructuredToParameterName@@": {"w": "linear_0.w_0"},
    "big@@.0": np.ones(2),
    "big@@.1": np.ones(4),
    "UnpackBigParamInfor@@": {"big": {"OriginShape": (2, 3), "slices": ["big@@.0", "big@@.1"]}},
}
SAMPLES = [pickle.dumps(STATE, protocol) for protocol in range(6)]


def shuffle_instructions(chance, data):
    starts = [start for _, _, start in pickletools.genops(data)]
    parts = [data[begin:end] for begin, end in zip(starts, [*starts[1:], None])]
    for _ in range(chance.choice([1, 1, 2, 4])):
        at, source = chance.randrange(len(parts)), chance.randrange(len(parts))
        parts[at : at + chance.randint(0, 1)] = parts[source : source + chance.randint(0, 3)] * chance.choice(
            [1, 1, 50]
        )
    return b"".join(parts)


def attempt(number, note):
    chance = random.Random(number)
    protocol, change = chance.randrange(len(SAMPLES)), chance.choice([damage, shuffle_instructions])
    Path("state.pdparams").write_bytes(change(chance, SAMPLES[protocol]))
    note(f"protocol {protocol}")
    paddle.load("state.pdparams")
