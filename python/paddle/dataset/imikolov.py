"""Penn Treebank sentences. A sample is a tuple of n word ids, or a sentence's ids and the same shifted by one."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping
from typing import Any

from ..reader.prefetch import Reader
from . import archives, common, vocabulary

__all__ = ["build_dict", "test", "train"]

URL = "https://dataset.bj.bcebos.com/imikolov%2Fsimple-examples.tgz"
MD5 = "30177ea32e27c525793142b6bf2c8e2d"

_TRAIN = "simple-examples/data/ptb.train.txt"
_TEST = "simple-examples/data/ptb.valid.txt"


class DataType:
    NGRAM = 1
    SEQ = 2


def _path() -> str:
    return common.download(URL, "imikolov", MD5)


def _sentences(path: str, name: str) -> Iterator[list[Any]]:
    return (["<s>", *line.split(), "<e>"] for line in archives.lines(path, name))


def build_dict(min_word_freq: int = 50) -> dict[Any, int]:
    """Ids of the words that occur more often than that. Words are bytes; "<s>", "<e>" and "<unk>" are strings."""
    path = _path()
    counts = collections.Counter(word for name in (_TRAIN, _TEST) for words in _sentences(path, name) for word in words)
    return vocabulary.frequent_words(counts, min_word_freq)


def reader_creator(filename: str, word_idx: Mapping[Any, int], n: int, data_type: int) -> Reader:
    """With DataType.SEQ, a positive `n` leaves out the sequences longer than that."""
    if data_type not in (DataType.NGRAM, DataType.SEQ):
        raise ValueError(f"data_type must be DataType.NGRAM or DataType.SEQ, not {data_type!r}")
    if data_type == DataType.NGRAM and n < 1:
        raise ValueError(f"an n-gram needs a positive n, not {n}")
    path, unknown = _path(), word_idx["<unk>"]

    def samples() -> Iterator[tuple[Any, ...]]:
        for words in _sentences(path, filename):
            ids = [word_idx.get(word, unknown) for word in words]
            if data_type == DataType.NGRAM:
                yield from (tuple(ids[start : start + n]) for start in range(len(ids) - n + 1))
            elif n <= 0 or len(ids) - 1 <= n:
                yield ids[:-1], ids[1:]

    return samples


def train(word_idx: Mapping[Any, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    """A reader of the training text, as n-grams or as sentences."""
    return reader_creator(_TRAIN, word_idx, n, data_type)


def test(word_idx: Mapping[Any, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    """A reader of the test text, as n-grams or as sentences."""
    return reader_creator(_TEST, word_idx, n, data_type)


def fetch() -> None:
    _path()
