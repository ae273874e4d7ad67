"""Reviews of films. A sample is word ids, and 0 for a negative review or 1 for a positive one.

`train` and `test` are readers themselves: they return the samples.
"""

from __future__ import annotations

import re
import zipfile
from collections import Counter
from collections.abc import Iterator

from . import common

__all__ = ["get_word_dict", "test", "train"]

URL = "https://corpora.bj.bcebos.com/movie_reviews%2Fmovie_reviews.zip"
MD5 = "155de2b77c6834dd8eea7cbe88e93acb"
NUM_TRAINING_INSTANCES = 1600

Sample = tuple[list[int], int]


def fetch() -> str:
    return common.download(URL, "corpora", MD5, "movie_reviews.zip")


def _reviews() -> list[list[list[str]]]:
    """The words of the negative reviews, and those of the positive ones."""
    with zipfile.ZipFile(fetch()) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".txt"))
        texts = [[archive.read(name).decode() for name in names if folder in name] for folder in ("/neg/", "/pos/")]
    return [[re.findall(r"\w+|[^\w\s]+", text.lower()) for text in kind] for kind in texts]


def _ids(reviews: list[list[list[str]]]) -> dict[str, int]:
    counts = Counter(word for kind in reviews for review in kind for word in review)
    return {word: index for index, (word, _) in enumerate(counts.most_common())}


def get_word_dict() -> list[tuple[str, int]]:
    """Each word with its id, commonest first."""
    return list(_ids(_reviews()).items())


def load_sentiment_data() -> list[Sample]:
    """All samples, negative and positive in turn."""
    reviews = _reviews()
    ids = _ids(reviews)
    return [([ids[word] for word in review], label) for pair in zip(*reviews) for label, review in enumerate(pair)]


def train() -> Iterator[Sample]:
    """An iterator over the training reviews."""
    return iter(load_sentiment_data()[:NUM_TRAINING_INSTANCES])


def test() -> Iterator[Sample]:
    """An iterator over the test reviews."""
    return iter(load_sentiment_data()[NUM_TRAINING_INSTANCES:])
