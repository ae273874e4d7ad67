"""The ops, and the forms of ops, that Paddle 2's layers use."""

import itertools

import numpy as np

from . import Row, integers, normal, uniform
from .elementwise import sigmoid


def lstm_step(given, carried, hidden, cell):
    enter, forget, fresh, leave = np.split(given + carried, 4, -1)
    cell = sigmoid(forget) * cell + sigmoid(enter) * np.tanh(fresh)
    return sigmoid(leave) * np.tanh(cell), cell


def gru_step(given, carried, hidden):
    reset, update, _ = np.split(sigmoid(given + carried), 3, -1)
    fresh = np.tanh(np.split(given, 3, -1)[2] + reset * np.split(carried, 3, -1)[2])
    return (update * hidden + (1 - update) * fresh,)


CELLS = {
    "LSTM": (4, lstm_step),
    "GRU": (3, gru_step),
    "RNN_TANH": (1, lambda given, carried, hidden: (np.tanh(given + carried),)),
    "RNN_RELU": (1, lambda given, carried, hidden: (np.maximum(given + carried, 0),)),
}


def run_cells(mode, directions, x, states, weights, lengths=None):
    states, biases = [each.copy() for each in states], weights[len(weights) // 2 :]
    size = states[0].shape[2]
    for first in range(0, len(states[0]), directions):
        out = np.zeros((*x.shape[:2], directions, size))
        for direction, row in itertools.product(range(directions), range(x.shape[1])):
            at = first + direction
            for step in range(len(x) if lengths is None else lengths[row])[:: -1 if direction else 1]:
                given = weights[2 * at] @ x[step, row] + biases[2 * at]
                carried = weights[2 * at + 1] @ states[0][at, row] + biases[2 * at + 1]
                for state, new in zip(states, CELLS[mode][1](given, carried, *(each[at, row] for each in states))):
                    state[at, row] = new
                out[step, row, direction] = states[0][at, row]
        x = out.reshape(*x.shape[:2], directions * size)
    return {"Out": x, "State": states}


def rnn(mode, layers, directions, lengths=None, size=5):
    count, rows = layers * directions, CELLS[mode][0] * size
    widths = [3] * directions + [directions * size] * (count - directions)
    inputs = {
        "Input": normal(4, 3, 3),
        "PreState": [normal(count, 3, size) for _ in range(1 + (mode == "LSTM"))],
        "WeightList": [normal(rows, columns) / 3 for width in widths for columns in (width, size)]
        + [normal(rows) for _ in range(2 * count)],
    }
    bad = [({"WeightList": inputs["WeightList"][1:]}, "WeightList must have")]
    if lengths:
        inputs["SequenceLength"] = np.int32(lengths)
        bad.append(({"SequenceLength": np.int32([1, 5, 1])}, "length must be 0 to 4"))
    attrs = {"mode": mode, "hidden_size": size, "num_layers": layers, "is_bidirec": directions == 2}
    return Row("rnn", inputs, lambda *given: run_cells(mode, directions, *given), attrs, batch=(), bad=bad)


def pad3d(mode, numpy_mode, last=False):
    sides = [(0, 0), (1, 0), (0, 2), (2, 1)]
    sides.insert(4 if last else 1, (0, 0))
    value = {"constant_values": 1.5} if mode == "constant" else {}
    attrs = {"paddings": [2, 1, 0, 2, 1, 0], "mode": mode, "value": 1.5, "data_format": "NDHWC" if last else "NCDHW"}
    return Row("pad3d", {"X": normal(2, 3, 3, 4, 3)}, lambda x: np.pad(x, sides, numpy_mode, **value), attrs)


def fold(columns):
    images = np.zeros((len(columns), 2, 5, 4))
    for row, column in np.ndindex(2, 2):
        images[:, :, row : row + 4, column : column + 3 : 2] += columns.reshape(-1, 2, 2, 2, 4, 2)[:, :, row, column]
    return {"Y": images[:, :, 1:]}


def mean_cross_entropy(logits, labels):
    softmax = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    shares = (labels != 2) / max((labels != 2).sum(), 1)
    loss = -(np.log(softmax[np.arange(len(labels)), labels]) * shares).sum()
    return {"Loss": np.array(loss), "Softmax": softmax, "Shares": shares[:, None]}


def viterbi(bounded):
    def expect(emissions, moves, lengths):
        scores, paths = np.zeros(len(lengths)), np.zeros((len(lengths), lengths.max(initial=0)), "int64")
        for i in np.flatnonzero(lengths):

            def score(path, i=i):
                ends = moves[-1, path[0]] + moves[-2, path[-1]] if bounded else 0
                return emissions[i, range(len(path)), path].sum() + moves[path[:-1], path[1:]].sum() + ends

            best = max(map(list, itertools.product(range(3), repeat=lengths[i])), key=score)
            scores[i], paths[i, : len(best)] = score(best), best
        return {"Scores": scores, "Path": paths}

    inputs = {"Input": normal(4, 5, 3), "Transition": normal(3, 3), "Length": np.int64([4, 0, 1, 3])}
    bad = [({"Length": np.int64([6, 0, 1, 3])}, "length must be 0 to 5")]
    return Row("viterbi_decode", inputs, expect, {"include_bos_eos_tag": bounded}, no_gradient=True, bad=bad)


def last(function):
    return lambda x: np.moveaxis(function(np.moveaxis(x, 3, 1)), 1, 3)


def shuffled(x):
    return x.reshape(len(x), 2, 2, 2, 2, 3).transpose(0, 1, 4, 2, 5, 3).reshape(len(x), 2, 4, 6)


def unshuffled(x):
    return x.reshape(len(x), 2, 2, 2, 3, 2).transpose(0, 1, 3, 5, 2, 4).reshape(len(x), 8, 2, 3)


def interleaved(x):
    return x[:, [0, 3, 1, 4, 2, 5]]


NHWC = {"data_format": "NHWC"}
MEAN_OF_TAPS = {"pooling_type": "avg", "exclusive": False, "paddle_version": 2006002}

ROWS = [
    rnn("LSTM", 2, 2, [4, 0, 2]),
    rnn("GRU", 2, 2, size=19),
    rnn("GRU", 1, 1, [1, 4, 3]),
    rnn("RNN_TANH", 3, 1, size=19),
    rnn("RNN_RELU", 1, 2, [0, 0, 0]),
    rnn("RNN_RELU", 1, 2, [3, 2, 4]),
    pad3d("constant", "constant"),
    pad3d("reflect", "reflect", last=True),
    pad3d("replicate", "edge"),
    pad3d("circular", "wrap"),
    Row(
        "fold",
        {"X": normal(3, 8, 8)},
        fold,
        {
            "output_sizes": [4, 4],
            "kernel_sizes": [2, 2],
            "strides": [1, 2],
            "paddings": [1, 0, 0, 0],
            "dilations": [1, 1],
        },
    ),
    Row("linear", {"X": normal(2, 3, 4), "W": normal(4, 5), "Bias": normal(5)}, lambda x, w, b: x @ w + b),
    Row("linear", {"X": normal(4), "W": normal(4, 5), "Bias": normal(5)}, lambda x, w, b: x @ w + b, batch=()),
    Row(
        "mean_cross_entropy",
        {"Logits": normal(4, 3), "Label": np.int64([0, 2, 1, 1])},
        mean_cross_entropy,
        {"ignore_index": 2},
    ),
    Row(
        "softmax_with_cross_entropy",
        {"Logits": uniform(0.1, 1, 4, 3), "Label": integers(0, 3, 4, 1)},
        lambda x, labels: {"Loss": -np.log(np.take_along_axis(x, labels, 1)), "Softmax": x},
        {"use_softmax": False},
    ),
    Row(
        "pool2d",
        {"X": normal(2, 3, 2, 2)},
        lambda x: np.float64([[1, 1], [0, 1]]) @ x @ np.float64([[1, 0], [1, 1]]) / [[9, 6], [6, 4]],
        {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1], "ceil_mode": True, **MEAN_OF_TAPS},
    ),
    Row("softmax", {"X": np.array(0.5)}, np.ones_like, batch=()),
    Row(
        "gumbel_softmax",
        {"X": np.float64([[0, 99], [99, 0], [0, -99]])},
        lambda x: np.float64(x == x.max(1, keepdims=True)),
        {"hard": True},
    ),
    viterbi(True),
    viterbi(False),
    Row("celu", {"X": normal(3, 4)}, lambda x: np.where(x > 0, x, 2 * np.expm1(x / 2)), {"alpha": 2.0}),
    Row(
        "softplus",
        {"X": normal(3, 4)},
        lambda x: np.where(2 * x > 1, x, np.log1p(np.exp(2 * x)) / 2),
        {"beta": 2.0, "threshold": 1.0},
    ),
    Row("rrelu", {"X": normal(3, 4)}, lambda x: np.where(x < 0, x / 4, x), {"lower": 0, "upper": 0.5, "is_test": True}),
    Row("pixel_shuffle", {"X": normal(3, 2, 3, 8)}, last(shuffled), {"upscale_factor": 2, **NHWC}),
    Row("pixel_unshuffle", {"X": normal(3, 2, 4, 6)}, unshuffled, {"downscale_factor": 2}),
    Row("pixel_unshuffle", {"X": normal(3, 4, 6, 2)}, last(unshuffled), {"downscale_factor": 2, **NHWC}),
    Row("channel_shuffle", {"X": normal(3, 6, 2, 2)}, interleaved, {"groups": 2}),
    Row("channel_shuffle", {"X": normal(3, 2, 2, 6)}, last(interleaved), {"groups": 2, **NHWC}),
]
