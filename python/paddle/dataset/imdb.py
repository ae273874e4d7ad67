"""Film reviews. A sample is a list of word ids, and 0 for a positive review or 1 for a negative one."""

from __future__ import annotations

import collections
import re
import string
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..reader.prefetch import Reader
from . import archives, common, vocabulary

__all__ = ["build_dict", "test", "train", "word_dict"]

URL = "https://dataset.bj.bcebos.com/imdb%2FaclImdb_v1.tar.gz"
MD5 = "7c2ac02c03563afcf9b574c7e56c153a"

_PUNCTUATION = string.punctuation.encode()


def _path() -> str:
    return common.download(URL, "imdb", MD5)


def _reviews(wanted: Callable[[str], Any]) -> Iterator[tuple[str, list[bytes]]]:
    for name, file in archives.members(_path(), wanted):
        yield name, file.read().translate(None, _PUNCTUATION).lower().split()


def tokenize(pattern: re.Pattern[str]) -> Iterator[list[bytes]]:
    """The words of each file whose name matches, in lower case and without punctuation."""
    return (words for _, words in _reviews(pattern.match))


def build_dict(pattern: re.Pattern[str], cutoff: int) -> dict[Any, int]:
    """Ids of the words, as bytes, that occur more than `cutoff` times, and of the string "<unk>"."""
    return vocabulary.frequent_words(collections.Counter(word for words in tokenize(pattern) for word in words), cutoff)


def word_dict() -> dict[Any, int]:
    """An id for each word that the reviews use often."""
    return build_dict(re.compile(r"aclImdb/(train|test)/(pos|neg)/.*\.txt$"), 150)


def reader_creator(pos_pattern: re.Pattern[str], neg_pattern: re.Pattern[str], word_idx: Mapping[Any, int]) -> Reader:
    """All the positive reviews, and then all the negative ones."""
    unknown = word_idx["<unk>"]
    samples = [
        ([word_idx.get(word, unknown) for word in words], 0 if pos_pattern.match(name) else 1)
        for name, words in _reviews(lambda name: pos_pattern.match(name) or neg_pattern.match(name))
    ]
    samples.sort(key=lambda sample: sample[1])
    return lambda: ((list(ids), label) for ids, label in samples)


def _reader(part: str, word_idx: Mapping[Any, int]) -> Reader:
    positive, negative = (re.compile(rf"aclImdb/{part}/{kind}/.*\.txt$") for kind in ("pos", "neg"))
    return reader_creator(positive, negative, word_idx)


def train(word_idx: Mapping[Any, int]) -> Reader:
    """A reader of the training reviews, with the ids that `word_idx` gives."""
    return _reader("train", word_idx)


def test(word_idx: Mapping[Any, int]) -> Reader:
    """A reader of the test reviews, with the ids that `word_idx` gives."""
    return _reader("test", word_idx)


def fetch() -> None:
    _path()
