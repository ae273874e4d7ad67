import itertools

import numpy as np

from . import Row, Seq, normal
from .elementwise import sigmoid

SIZE = 19
LENGTHS = [3, 0, 5, 1]


def scan(x, step, initial, reverse):
    """Each state at every step of every sequence."""
    states = [np.zeros((len(x), SIZE)) for _ in initial]
    ends = np.cumsum(x.lengths[0], dtype="int64")
    for sequence, (end, length) in enumerate(zip(ends, x.lengths[0])):
        state = [each[sequence] for each in initial]
        for row in range(end - length, end)[:: -1 if reverse else 1]:
            state = step(np.asarray(x[row]), *state)
            for history, value in zip(states, state):
                history[row] = value
    return [Seq(history, *x.lengths) for history in states]


def gru(reverse, original):
    def expect(x, initial, weight, bias):
        gates, candidate = np.split(weight.ravel(), [2 * SIZE * SIZE])

        def step(given, hidden):
            given = given + bias[0]
            update, reset = np.split(sigmoid(given[: 2 * SIZE] + hidden @ gates.reshape(SIZE, -1)), 2)
            fresh = np.tanh(given[2 * SIZE :] + (reset * hidden) @ candidate.reshape(SIZE, -1))
            return [fresh + update * (hidden - fresh) if original else hidden + update * (fresh - hidden)]

        return {"Hidden": scan(x, step, [initial], reverse)[0]}

    inputs = {
        "Input": Seq(normal(9, 3 * SIZE), LENGTHS),
        "H0": normal(4, SIZE),
        "Weight": normal(SIZE, 3 * SIZE) / 4,
        "Bias": normal(1, 3 * SIZE),
    }
    return Row(
        "gru", inputs, expect, {"is_reverse": reverse, "origin_mode": original}, no_gradient=True, batch=("Input", "H0")
    )


def lstm(reverse, peepholes):
    def expect(x, hidden, cell, weight, bias):
        peeps = np.split(bias[0, 4 * SIZE :] if peepholes else np.zeros(3 * SIZE), 3)

        def step(given, hidden, cell):
            fresh, enter, forget, leave = np.split(given + bias[0, : 4 * SIZE] + hidden @ weight, 4)
            cell = sigmoid(enter + peeps[0] * cell) * np.tanh(fresh) + sigmoid(forget + peeps[1] * cell) * cell
            return sigmoid(leave + peeps[2] * cell) * np.tanh(cell), cell

        return dict(zip(["Hidden", "Cell"], scan(x, step, [hidden, cell], reverse)))

    inputs = {
        "Input": Seq(normal(9, 4 * SIZE), LENGTHS),
        "H0": normal(4, SIZE),
        "C0": normal(4, SIZE),
        "Weight": normal(SIZE, 4 * SIZE) / 4,
        "Bias": normal(1, (7 if peepholes else 4) * SIZE),
    }
    return Row(
        "lstm",
        inputs,
        expect,
        {"is_reverse": reverse, "use_peepholes": peepholes},
        no_gradient=True,
        batch=("Input", "H0", "C0"),
    )


def best_tags(emission, transition):
    def score(rows, path):
        moves = sum(transition[2 + a, b] for a, b in zip(path, path[1:]))
        return transition[0, path[0]] + transition[1, path[-1]] + moves + rows[range(len(path)), path].sum()

    paths = [
        max(itertools.product(range(3), repeat=len(rows)), key=lambda path, rows=rows: score(rows, path))
        for rows in emission.split()
        if len(rows)
    ]
    return {"ViterbiPath": Seq(np.int64([tag for path in paths for tag in path]).reshape(-1, 1), *emission.lengths)}


ROWS = [
    gru(reverse=False, original=False),
    gru(reverse=True, original=True),
    lstm(reverse=False, peepholes=True),
    lstm(reverse=True, peepholes=False),
    Row(
        "crf_decoding",
        {"Emission": Seq(normal(9, 3), LENGTHS), "Transition": normal(5, 3)},
        best_tags,
        no_gradient=True,
    ),
]
