"""Solving and factorising. test_tensor_functions.py checks the factors whose signs are free."""

import numpy as np

from . import Row, normal

TESTED_IN_PROGRAMS = ["cholesky", "eigh", "svd"]


def regular(*stack):
    return normal(*stack, 3, 3) / 3 + 3 * np.eye(3)


ROWS = [
    Row(
        "inverse",
        {"Input": regular(2)},
        lambda x: {"Output": np.linalg.inv(x)},
        bad=[({"Input": np.ones((2, 3, 3))}, "singular"), ({"Input": normal(2, 3)}, "square")],
    ),
    Row("solve", {"X": regular(2), "Y": normal(3, 4)}, lambda x, y: np.linalg.solve(x, y[None])),
    Row("solve", {"X": regular(), "Y": normal(3)}, np.linalg.solve, batch=()),
    Row("determinant", {"Input": regular(2) / 3}, np.linalg.det),
    Row("slogdeterminant", {"Input": -regular(2)}, lambda x: np.stack(np.linalg.slogdet(x))),
    Row("qr", {"X": normal(2, 4, 3)}, lambda x: dict(zip("QR", np.linalg.qr(x)))),
]
