"""Search results to rank: for each query, documents with 46 features and a relevance.

`train` and `test` are readers themselves: they return the samples. Queries with no relevant document are left out.
"""

from __future__ import annotations

import functools
import itertools
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..missing import optional_module
from . import common

__all__ = ["test", "train"]

URL = "http://www.bigdatalab.ac.cn/benchmark/upload/download_source/7b6dbbe2-842c-11e4-a536-bcaec51b9163_MQ2007.rar"
MD5 = "7be1640ae95c6408dab0ae7207bdc706"

_FEATURES = 46
_FORMATS = ("pairwise", "pointwise", "listwise", "plain_txt")
Document = tuple[int, np.ndarray]


def fetch() -> str:
    return common.download(URL, "MQ2007", MD5)


def _text(filepath: str) -> str:
    """From the cache, where Paddle unpacks the archive, or else from the archive."""
    unpacked = Path(common.DATA_HOME, "MQ2007", filepath)
    if unpacked.exists():
        return unpacked.read_text()
    with optional_module("rarfile", "datasets").RarFile(fetch()) as archive:
        for name in archive.namelist():
            if name.endswith(os.path.join(*Path(filepath).parts[-2:])):
                return archive.read(name).decode()
    raise ValueError(f"the archive of MQ2007 holds no file {filepath}")


def _queries(filepath: str, fill_missing: float) -> dict[int, list[Document]]:
    queries: dict[int, list[Document]] = {}
    for fields in filter(None, (line.partition("#")[0].split() for line in _text(filepath).splitlines())):
        given = dict(field.split(":") for field in fields[1:])
        features = np.array([float(given.get(str(index + 1), fill_missing)) for index in range(_FEATURES)])
        queries.setdefault(int(given["qid"]), []).append((int(fields[0]), features))
    return queries


def _samples(filepath: str, format: str = "pairwise", shuffle: bool = False, fill_missing: float = -1) -> Iterator[Any]:
    if format not in _FORMATS:
        raise ValueError(f"format must be one of {_FORMATS}, not {format!r}")
    queries = [each for each in _queries(filepath, fill_missing).items() if any(score for score, _ in each[1])]
    if shuffle:
        random.shuffle(queries)
    for query, documents in queries:
        documents.sort(key=lambda document: -document[0])
        if format == "pairwise":
            pairs = itertools.combinations(documents, 2)
            yield from ((np.array([1]), better[1], worse[1]) for better, worse in pairs if better[0] > worse[0])
        elif format == "listwise":
            yield np.array([[score] for score, _ in documents]), np.array([features for _, features in documents])
        else:
            yield from documents if format == "pointwise" else ((query, *document) for document in documents)


train = functools.partial(_samples, filepath="MQ2007/MQ2007/Fold1/train.txt")
test = functools.partial(_samples, filepath="MQ2007/MQ2007/Fold1/test.txt")
