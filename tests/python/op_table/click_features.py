import numpy as np

from . import Row, Seq, normal, uniform

# The published XXH64 of no bytes, under the seed 0.
HASH_OF_NOTHING = 0xEF46DB3751D8E999


def logarithms(x):
    shows, clicks = np.log1p(x[:, :1]), np.log1p(x[:, 1:2])
    return {"Y": np.hstack([shows, clicks - shows, x[:, 2:]])}


def filtered(tag, expect, **attrs):
    inputs = {
        "Ins": Seq(normal(5, 2), [2, 1, 2]),
        "Ins_tag": Seq(np.int64([[1], [2], [3], [2]]), [2, 1, 1]),
        "Filter_tag": np.int64([tag, 9]),
    }
    bad = [({"is_lod": False}, "5 instances")]
    return Row("filter_by_instag", inputs, expect, {"is_lod": True, **attrs}, no_gradient=True, batch=(), bad=bad)


# Where Paddle 1.8.5 finds the two pieces of each n-gram, in a space of 100.
PIECES = {(1, 2): (3, 41), (2, 3): (64, 75), (1, 2, 3): (66, 68), (8, 9): (54, 70)}


def pyramid(scale, **attrs):
    def rows(ids, table):
        grams = [tuple(ids[at : at + size]) for size in (2, 3) for at in range(len(ids) - size + 1)]
        return [np.concatenate([table[at : at + 2] for at in PIECES[gram]]) for gram in grams] or [np.zeros(4)]

    def expect(x, table):
        each = [rows(ids[:, 0], table[:, 0]) for ids in x.split()]
        out = np.reshape([row for own in each for row in own], (-1, 4)) * scale
        places = [rows(ids[:, 0], np.arange(102) - 102) for ids in x.split()]
        positions = np.int64([row + 102 for own in places for row in own]).reshape(-1, 4)
        return {"Out": Seq(out, map(len, each)), "DropPos": positions}

    inputs = {"X": Seq(np.int32([[7], [1], [2], [3], [8], [9]]), [1, 3, 0, 2]), "W": normal(102, 1)}
    attrs = {"num_emb": 4, "space_len": 100, "rand_len": 2, "pyramid_layer": 3, **attrs}
    bad = [({"num_emb": 5}, "multiple"), ({"pyramid_layer": 1}, "at least 2"), ({"white_list_len": 9}, "WhiteList")]
    return Row("pyramid_hash", inputs, expect, attrs, bad=[*bad, ({"num_emb": 2**30}, "at most")])


ROWS = [
    pyramid(1, is_training=1),
    pyramid(0.25, drop_out_percent=0.25),
    Row(
        "hash",
        {"X": np.zeros((2, 0), "int64")},
        lambda x: np.full((len(x), 1, 1), HASH_OF_NOTHING % 1000),
        {"mod_by": 1000},
        bad=[({"mod_by": 0}, "positive")],
    ),
    Row(
        "cvm",
        {"X": uniform(0, 5, 3, 4), "CVM": normal(3, 2)},
        lambda x, _: logarithms(x),
        no_gradient=True,
        bad=[({"X": normal(3, 1)}, "2 columns")],
    ),
    filtered(
        2,
        lambda x, *_: {
            "Out": Seq(x[[0, 1, 3, 4]], [2, 2]),
            "LossWeight": Seq(np.ones((2, 1), "float32"), [1, 1]),
            "IndexMap": Seq(np.int64([[0, 0, 2], [2, 3, 2]]), [1, 1]),
        },
    ),
    filtered(
        7,
        lambda *_: {
            "Out": Seq(np.full((1, 2), 4.0), [1]),
            "LossWeight": Seq(np.zeros((1, 1), "float32"), [1]),
            "IndexMap": Seq(np.int64([[0, 1, 1]]), [1]),
        },
        out_val_if_empty=4,
    ),
]
