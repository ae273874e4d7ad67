import numpy as np

from . import Row, Seq, normal


def ragged(*row_shape):
    return Seq(normal(6, *row_shape), [2, 0, 4])


def pool(kind, function):
    def expect(x):
        return np.reshape([function(each) if len(each) else np.full(3, 9.0) for each in x.split()], (-1, 3))

    bad = [({"X": normal(6, 3)}, "no LoD")]
    return Row("sequence_pool", {"X": ragged(3)}, expect, {"pooltype": kind, "pad_value": 9}, no_gradient=True, bad=bad)


def softmax(x):
    return Seq(np.concatenate([x[:0], *(np.exp(each) / np.exp(each).sum() for each in x.split())]), *x.lengths)


def expand(x, y):
    parts = [part for part, count in zip(x.split(), y.lengths[0]) for _ in range(count)]
    return Seq(np.concatenate([x[:0], *parts]), [len(part) for part in parts])


ROWS = [
    pool("SUM", lambda x: x.sum(0)),
    pool("AVERAGE", lambda x: x.mean(0)),
    pool("SQRT", lambda x: x.sum(0) / np.sqrt(len(x))),
    pool("MAX", lambda x: x.max(0)),
    pool("FIRST", lambda x: x[0]),
    pool("LAST", lambda x: x[-1]),
    Row("sequence_softmax", {"X": ragged(1)}, softmax, no_gradient=True),
    Row(
        "sequence_expand",
        {"X": normal(3, 2), "Y": ragged(1)},
        lambda x, y: np.repeat(x, np.int64(y.lengths[0]), 0),
        no_gradient=True,
        batch=("X", "Y"),
    ),
    Row(
        "sequence_expand",
        {"X": Seq(normal(4, 2), [1, 1, 2]), "Y": ragged(1)},
        expand,
        no_gradient=True,
        batch=("X", "Y"),
    ),
    Row(
        "lod_reset",
        {"X": ragged(2)},
        lambda x: Seq(x, [1, 5]),
        {"target_lod": [0, 1, 6]},
        batch=(),
        bad=[({"target_lod": [0, 7]}, "6 rows")],
    ),
    Row("lod_reset", {"X": normal(6, 2), "Y": ragged(1)}, lambda x, y: Seq(x, *y.lengths), no_gradient=("Y",)),
]
