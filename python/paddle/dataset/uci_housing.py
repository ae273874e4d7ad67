"""House prices. A sample is 13 features, centred and divided by their range, and the price; both are float64 arrays."""

from __future__ import annotations

import numpy as np

from ..reader.prefetch import Reader
from . import common

__all__ = ["test", "train"]

URL = "http://paddlemodels.bj.bcebos.com/uci_housing/housing.data"
MD5 = "d4accdce7a25600298819f8e28e8d593"
feature_names = ["CRIM", "ZN", "INDUS", "CHAS", "NOX", "RM", "AGE", "DIS", "RAD", "TAX", "PTRATIO", "B", "LSTAT"]

_TRAINING_SHARE = 0.8


def _path() -> str:
    return common.download(URL, "uci_housing", MD5)


def _reader(is_test: bool) -> Reader:
    table = np.fromfile(_path(), sep=" ").reshape(-1, len(feature_names) + 1)
    features = table[:, :-1]
    features[:] = (features - features.mean(axis=0)) / np.ptp(features, axis=0)
    rows = np.split(table, [int(len(table) * _TRAINING_SHARE)])[is_test]
    return lambda: ((row[:-1], row[-1:]) for row in rows.copy())


def train() -> Reader:
    """A reader of the houses that are not held out."""
    return _reader(is_test=False)


def test() -> Reader:
    """A reader of the houses that are held out."""
    return _reader(is_test=True)


def predict_reader() -> tuple[np.ndarray]:
    """The features of the first test sample."""
    return next(iter(test()()))[:1]


def fetch() -> None:
    _path()
