import numpy as np

from . import Row, Seq, normal


def encodings(length):
    angles = np.arange(length)[:, None] * np.array([1, 1e-2, 1e-4])
    return np.hstack([np.sin(angles), np.cos(angles)])


def distance(p):
    inputs = {"X": normal(3, 1, 2), "Y": normal(4, 2)}
    return Row("dist", inputs, lambda x, y: np.linalg.norm((x - y).reshape(1, -1), p, 1), {"p": p}, batch=())


ROWS = [
    Row("dot", {"X": normal(3, 4), "Y": normal(3, 4)}, lambda x, y: (x * y).sum(1, keepdims=True)),
    Row("mish", {"X": np.append(normal(5), [30, -30])}, lambda x: x * np.tanh(np.logaddexp(0, x))),
    Row("bmm", {"X": normal(2, 3, 4), "Y": normal(2, 4, 5)}, np.matmul),
    Row("cross", {"X": normal(2, 3), "Y": normal(2, 3)}, np.cross, bad=[({"dim": 0}, "not 3")]),
    *(distance(p) for p in (0, 1, 2, 2.5, np.inf, -np.inf)),
    Row("kron", {"X": normal(3, 1, 2), "Y": normal(4, 3)}, np.kron),
    Row(
        "addmm",
        {"X": normal(3, 4), "Y": normal(4, 2), "Input": normal(1, 2)},
        lambda x, y, addend: 0.1 * x @ y + 3 * addend,
        {"Alpha": 0.1, "Beta": 3},
        bad=[({"Input": normal(2, 2)}, "does not repeat")],
    ),
    Row("fsp", {"X": normal(2, 3, 2, 3), "Y": normal(2, 4, 2, 3)}, lambda x, y: np.einsum("bihw,bjhw->bij", x, y) / 6),
    Row("where", {"Condition": normal(3, 2) > 0, "X": normal(3, 2), "Y": normal(2)}, np.where),
    Row("diag", {"Diagonal": normal(3)}, np.diag, bad=[({"Diagonal": normal(3, 1)}, "1 axes")]),
    Row(
        "diag_embed",
        {"Input": normal(3, 2)},
        lambda x: np.pad(x, [(0, 0), (0, 1)])[:, None] * np.eye(3, k=-1),
        {"offset": -1},
    ),
    Row(
        "diagonal",
        {"Input": normal(3, 2, 4)},
        lambda x: x.diagonal(2, 0, 2),
        {"offset": 2, "axis2": -1},
        bad=[({"axis2": 0}, "different axes")],
    ),
    Row("trace", {"Input": normal(2, 3, 4)}, lambda x: x.trace(-1, 1, 2), {"offset": -1}),
    Row(
        "eye",
        {},
        lambda: np.eye(2, 3, dtype="int64"),
        {"num_rows": 2, "num_columns": 3, "dtype": 3},
        bad=[({"num_rows": -2}, "shape")],
    ),
    Row("tril_triu", {"X": normal(2, 3, 4)}, lambda x: np.tril(x, 1), {"lower": True, "diagonal": 1}),
    Row("tril_triu", {"X": normal(4, 3)}, lambda x: np.triu(x, -1), {"lower": False, "diagonal": -1}),
    Row(
        "add_position_encoding",
        {"X": normal(2, 50, 6)},
        lambda x: 0.6 * x + 0.5 * encodings(50),
        {"alpha": 0.6, "beta": 0.5},
        bad=[({"X": normal(2, 3, 5)}, "even"), ({"X": normal(2, 4)}, "no LoD")],
    ),
    Row(
        "add_position_encoding",
        {"X": Seq(normal(5, 6), [2, 0, 3])},
        lambda x: Seq(x + np.vstack([encodings(n) for n in [0, *x.lengths[0]]]), *x.lengths),
    ),
]
