"""The references try every path."""

import itertools

import numpy as np

from . import Row, Seq, integers, normal
from .tokens import collapse, cut, ids

LENGTHS = [3, 0, 5, 1]


def paths(rows):
    return list(itertools.product(range(rows.shape[1]), repeat=len(rows)))


def score(rows, transition, path):
    moves = sum(transition[2 + a, b] for a, b in zip(path, path[1:]))
    return transition[0, path[0]] + transition[1, path[-1]] + moves + rows[range(len(path)), path].sum()


def best_tags(emission, transition):
    best = [
        max(paths(rows), key=lambda path, rows=rows: score(rows, transition, path))
        for rows in emission.split()
        if len(rows)
    ]
    return {"ViterbiPath": Seq(ids(*best), *emission.lengths)}


def crf_loss(emission, transition, label, lengths=None):
    def loss(rows, labels):
        total = np.logaddexp.reduce([score(rows, transition, path) for path in paths(rows)])
        return total - score(rows, transition, labels.ravel())

    parts = (each.split() if lengths is None else cut(each, lengths) for each in (emission, label))
    losses = [loss(rows, labels) if len(rows) else 0 for rows, labels in zip(*parts)]
    return {"LogLikelihood": np.float64(losses).reshape(-1, 1)}


def ctc_loss(logits, labels):
    def loss(rows, wanted):
        logarithms = rows - np.logaddexp.reduce(rows, 1, keepdims=True)
        right = [path for path in paths(rows) if collapse(np.int64(path)) == list(wanted.ravel())]
        return -np.logaddexp.reduce([logarithms[range(len(rows)), path].sum() for path in right]) if right else 0

    return {"Loss": np.float64([loss(*each) for each in zip(logits, labels)]).reshape(-1, 1)}


def crf(scale, tolerance=1e-5):
    return Row(
        "linear_chain_crf",
        {
            "Emission": Seq(scale * normal(9, 3), LENGTHS),
            "Transition": scale * normal(5, 3),
            "Label": Seq(integers(0, 3, 9, 1), LENGTHS),
        },
        crf_loss,
        bad=[({"Label": np.full((9, 1), 3)}, r"label 3 is outside the range \[0, 3\)")],
        tolerance=tolerance,
    )


ROWS = [
    Row(
        "crf_decoding",
        {"Emission": Seq(normal(9, 3), LENGTHS), "Transition": normal(5, 3)},
        best_tags,
        no_gradient=True,
    ),
    crf(1),
    # Scores whose exponentials underflow even in float64.
    crf(1000, 1e-3),
    Row(
        "linear_chain_crf",
        {
            "Emission": normal(3, 3, 11),
            "Transition": normal(13, 11),
            "Label": np.int64([[4, 10, 0], [-1, -1, -1], [7, 7, 99]]),
            "Length": np.int64([[3], [0], [2]]),
        },
        crf_loss,
    ),
    Row(
        "warpctc",
        # The last two are too short for their labels.
        {"Logits": Seq(normal(15, 3), [5, 0, 4, 3, 2, 1]), "Label": ids([1, 1, 2], [], [2], [], [2, 2], [1, 2])},
        lambda logits, labels: ctc_loss(logits.split(), labels.split()),
        batch=("Logits", "Label"),
        bad=[({"blank": 3}, "the blank 3 is outside"), ({"Label": ids([1], [], [], [], [], [5])}, "label 5")],
    ),
    Row(
        "warpctc",
        {
            "Logits": normal(4, 3, 3),
            "Label": np.int32([[1, 2], [2, -1], [1, 1]]),
            "LogitsLength": np.int64([4, 2, 3]),
            "LabelLength": np.int64([2, 1, 2]),
        },
        lambda logits, labels, steps, lengths: ctc_loss(cut(logits.swapaxes(0, 1), steps), cut(labels, lengths)),
        batch=(),
    ),
]
