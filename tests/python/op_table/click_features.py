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


ROWS = [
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
