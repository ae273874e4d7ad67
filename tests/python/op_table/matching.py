"""Ops for text matching, ranking and trees, and Paddle's fused layers."""

import numpy as np

from . import Row, Seq, normal


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def attention_lstm(x, cells, hiddens, score_weight, scalar, weight, bias):
    states = []
    for rows, cell, hidden in zip(x.split(), cells, hiddens):
        for _ in rows:
            joined = np.hstack([rows, np.tile(cell, (len(rows), 1))])
            shares = np.exp(np.maximum(np.maximum(joined @ score_weight, 0) * scalar, 0)).ravel()
            forget, admit, emit, new = np.split(np.hstack([hidden, shares @ rows / shares.sum()]) @ weight + bias[0], 4)
            cell = sigmoid(forget) * cell + sigmoid(admit) * np.tanh(new)
            hidden = sigmoid(emit) * np.tanh(cell)
            states.append([hidden, cell])
    states = np.reshape(states, (len(x), 2, cells.shape[1]))
    return {"Hidden": Seq(states[:, 0], *x.lengths), "Cell": Seq(states[:, 1], *x.lengths)}


def conv_shift(x, y):
    return sum(np.roll(x, y.shape[1] // 2 - tap, 1) * y[:, [tap]] for tap in range(y.shape[1]))


def as_maps(maps):
    return Seq(np.concatenate([np.zeros(0), *(each.ravel() for each in maps)])[:, None], [each.size for each in maps])


def match_matrix(x, y, weight):
    maps = [np.einsum("ia,atb,jb->tij", left, weight, right) for left, right in zip(x.split(), y.split())]
    return {"Out": as_maps(maps), "Tmp": np.tensordot(np.asarray(x), weight, 1).reshape(-1, 1)}


def var_conv(x, rows, columns, weight):
    """Two channels, 3 x 2 taps, strides of 2 and 1."""
    maps = []
    for values, height, width in zip(x.split(), rows.lengths[0], columns.lengths[0]):
        padded = np.pad(values.reshape(2, height, width), [(0, 0), (1, 1), (1, 0)])
        windows = [padded[:, i : i + 3, j : j + 2].ravel() for i in range(0, height, 2) for j in range(width)]
        maps.append(weight @ np.reshape(windows, (-1, 12)).T)
    return as_maps(maps)


def tree_conv(nodes, edges, weight):
    """For the tree 1 -> 2, 3, 4 and 3 -> 5, with a sixth row of padding."""
    shares = np.zeros((6, 6, 3))
    shares[range(5), range(5)] = [0, 0, 1]
    for parent, child, position in [(0, 1, 0), (0, 2, 0.5), (0, 3, 1), (2, 4, 0.5)]:
        shares[parent, child] = [position / 2, (1 - position / 2) / 2, 1 / 2]
    return np.einsum("rns,bnf,fsok->brok", shares, nodes, weight)


EDGES = np.int32([[[1, 2], [1, 3], [1, 4], [3, 5], [0, 0]]] * 2)
TREE = np.int64([[0, 0, 0, 0, 0], [0, 0, 0, 2, 3], [7, 1, 1, 0, 0], [0, 1, 1, 4, 0], [9, 2, 3, 0, 0]])

ROWS = [
    Row(
        "fc",
        {"Input": normal(3, 2, 2), "W": normal(4, 5), "Bias": normal(5)},
        lambda x, w, bias: np.maximum(x.reshape(-1, 4) @ w + bias, 0),
        {"activation_type": "relu"},
        no_gradient=True,
        bad=[({"Bias": normal(4)}, "5 elements"), ({"in_num_col_dims": 3}, "more axes")],
    ),
    Row(
        "fc",
        {"Input": normal(3, 2, 2), "W": normal(6, 9)},
        lambda x, w: x @ w[:2, :5],
        {"in_num_col_dims": 2, "padding_weights": True},
        no_gradient=True,
    ),
    Row(
        "attention_lstm",
        {
            "X": Seq(normal(6, 3), [2, 0, 3, 1]),
            "C0": normal(4, 2),
            "H0": normal(4, 2),
            "AttentionWeight": normal(5, 1),
            "AttentionScalar": np.full((1, 1), 1.5),
            "LSTMWeight": normal(5, 8),
            "LSTMBias": normal(1, 8),
        },
        attention_lstm,
        no_gradient=True,
        batch=("X", "C0", "H0"),
    ),
    Row("conv_shift", {"X": normal(2, 6), "Y": normal(2, 3)}, conv_shift, bad=[({"Y": normal(2, 2)}, "odd number")]),
    Row(
        "partial_concat",
        {"X": [normal(3, 5), normal(3, 5)]},
        lambda xs: np.hstack([x[:, -2:] for x in xs]),
        {"start_index": -2, "length": 2},
        bad=[({"length": 3}, "do not fit 5 columns")],
    ),
    Row("partial_sum", {"X": [normal(3, 5) for _ in range(3)]}, lambda xs: sum(xs)[:, 1:], {"start_index": 1}),
    Row(
        "match_matrix_tensor",
        {"X": Seq(normal(5, 3), [2, 0, 2, 1]), "Y": Seq(normal(6, 4), [3, 1, 2, 0]), "W": normal(3, 2, 4)},
        match_matrix,
        {"dim_t": 2},
        batch=("X", "Y"),
        bad=[({"Y": Seq(normal(6, 4), [6])}, "as many sequences")],
    ),
    Row(
        "var_conv_2d",
        {
            "X": Seq(normal(28, 1), [24, 0, 4]),
            "ROW": Seq(np.zeros((5, 1), "int64"), [3, 1, 1]),
            "COLUMN": Seq(np.zeros((6, 1), "int64"), [4, 0, 2]),
            "W": normal(3, 12),
        },
        var_conv,
        {"InputChannel": 2, "OutputChannel": 3, "KernelH": 3, "KernelW": 2, "StrideH": 2},
        batch=("X", "ROW", "COLUMN"),
        bad=[({"X": Seq(normal(28, 1), [20, 4, 4])}, "not 2 x 3 x 4")],
    ),
    Row(
        "tree_conv",
        {"NodesVector": normal(2, 6, 3), "EdgeSet": EDGES, "Filter": normal(3, 3, 4, 2)},
        tree_conv,
        bad=[({"EdgeSet": EDGES + 2}, "node 7")],
    ),
    Row(
        "tdm_child",
        {"X": np.int32([[1], [2], [3], [0]]), "TreeInfo": TREE},
        lambda x, tree: {"Child": np.int32(tree[x, 3:]), "LeafMask": np.int32(tree[tree[x, 3:], 0] != 0)},
        {"child_nums": 2},
        bad=[({"X": np.int32([[5]])}, "outside the range"), ({"child_nums": 3}, "3 columns")],
    ),
]
