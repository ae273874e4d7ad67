"""Sentence pairs of WMT 2014. A sample is the ids of the source, of the target, and of the target's next words."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from ..reader.prefetch import Reader
from . import archives, common, translation, vocabulary

__all__ = ["get_dict", "test", "train"]

URL_TRAIN = "http://paddlemodels.bj.bcebos.com/wmt/wmt14.tgz"
MD5_TRAIN = "0791583d57d5beb693b9414c5b36798c"
START, END, UNK = translation.MARKS
UNK_IDX = translation.MARKS.index(UNK)

_LONGEST = 80


def _path() -> str:
    return common.download(URL_TRAIN, "wmt14", MD5_TRAIN)


def _dictionary(path: str, name: str, size: int) -> dict[str, int]:
    if size < len(translation.MARKS):
        raise ValueError(f"dict_size must leave room for {', '.join(translation.MARKS)}, but it is {size}")
    return vocabulary.numbered(line.strip().decode() for line in itertools.islice(archives.lines(path, name), size))


def reader_creator(tar_file: str, file_name: str, dict_size: int) -> Reader:
    """Pairs with more than 80 ids in the source, or 80 words in the target, are left out."""
    source_ids, target_ids = (_dictionary(tar_file, name, dict_size) for name in ("src.dict", "trg.dict"))

    def samples() -> Iterator[tuple[list[int], ...]]:
        for source, target in translation.sentence_pairs(tar_file, file_name):
            if len(source) + 2 <= _LONGEST and len(target) <= _LONGEST:
                yield translation.encode(source, target, source_ids, target_ids)

    return samples


def train(dict_size: int) -> Reader:
    """A reader of the training pairs, with `dict_size` words in each language."""
    return reader_creator(_path(), "train/train", dict_size)


def test(dict_size: int) -> Reader:
    """A reader of the test pairs, with `dict_size` words in each language."""
    return reader_creator(_path(), "test/test", dict_size)


def gen(dict_size: int) -> Reader:
    return reader_creator(_path(), "gen/gen", dict_size)


def get_dict(dict_size: int, reverse: bool = True) -> tuple[dict[Any, Any], ...]:
    """The source's and the target's words by id, or without `reverse` their ids by word."""
    path = _path()
    both = [_dictionary(path, name, dict_size) for name in ("src.dict", "trg.dict")]
    return tuple(map(vocabulary.reversed_dict, both) if reverse else both)


def fetch() -> None:
    _path()
