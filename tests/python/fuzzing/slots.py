"""Damaged files of slots, through a dataset, and damaged descriptions of them."""

import functools
import random
from pathlib import Path

from paddle import fluid

from . import INT64_EDGES, damage, integer, real

REFUSALS = ValueError
LINES = b"2 7 0 2 .5 -1e-5 1 3\r\n\n1 18446744073709551615\t2 +3 4 3 1 2 3\n3 -2 1 4 2 5 6 2 0.25 8"
DESCRIPTION = b"""name: "MultiSlotDataFeed"  # A comment.
batch_size: 2
multi_slot_desc { slots { name: "ids" type: 'uint64' is_dense: false } slots { name: "x", is_used: true } }
"""


@functools.cache
def variables():
    with fluid.program_guard(fluid.Program()):
        ids, weights = fluid.data("ids", [None, 1], "int64", 1), fluid.data("weights", [None, 1], "float32", 1)
        return [ids, fluid.data("x", [None, 2]), weights]


def change_words(chance, data):
    words = data.split(b" ")
    for _ in range(chance.choice([1, 1, 2, 4])):
        at = chance.randrange(len(words) + 1)
        word = chance.choice([integer(chance, 2, INT64_EDGES), real(chance), *"{}\n-", "9" * 400])
        words[at : at + chance.randint(0, 2)] = [str(word).encode()] * chance.choice([0, 1, 1, 1, 200])
    return b" ".join(words)


def attempt(number, note):
    chance, path = random.Random(number), Path("part")
    kind = chance.choice(["QueueDataset", "InMemoryDataset", "DataFeedDesc"])
    path.write_bytes(chance.choice([damage, change_words])(chance, DESCRIPTION if kind == "DataFeedDesc" else LINES))
    note(kind)
    if kind == "DataFeedDesc":
        description = fluid.DataFeedDesc(path)
        description.set_use_slots(["ids"])
        description.desc()
        return
    dataset = fluid.DatasetFactory().create_dataset(kind)
    dataset.init(use_var=variables(), batch_size=chance.randint(1, 4))
    dataset.set_filelist([path])
    if kind == "InMemoryDataset":
        dataset.load_into_memory()
    list(dataset._feeds())
