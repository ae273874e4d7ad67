"""English and German captions. A sample is the ids of the source, of the target, and of the target's next words."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import Any

from ..reader.prefetch import Reader
from . import common, translation, vocabulary

__all__ = ["fetch", "get_dict", "test", "train", "validation"]

DATA_URL = "http://paddlemodels.bj.bcebos.com/wmt/wmt16.tar.gz"
DATA_MD5 = "0c38be43600334966403524a40dcd81e"
TOTAL_EN_WORDS = 11250
TOTAL_DE_WORDS = 19220
START_MARK, END_MARK, UNK_MARK = translation.MARKS


def _path() -> str:
    return common.download(DATA_URL, "wmt16", DATA_MD5, "wmt16.tar.gz")


def _column(language: str) -> int:
    if language not in ("en", "de"):
        raise ValueError(f"the language must be 'en' or 'de', not {language!r}")
    return int(language == "de")


def _dictionary(path: str, column: int, size: int) -> dict[str, int]:
    """The marks, and then the commonest words of the training part. A size too small for the marks sets no limit."""
    counts = collections.Counter(
        word for pair in translation.sentence_pairs(path, "wmt16/train") for word in pair[column]
    )
    room = min(size, (TOTAL_EN_WORDS, TOTAL_DE_WORDS)[column]) - len(translation.MARKS)
    words = [word for word, _ in counts.most_common(room if room >= 0 else None)]
    return vocabulary.numbered([*translation.MARKS, *words])


def reader_creator(tar_file: str, file_name: str, src_dict_size: int, trg_dict_size: int, src_lang: str) -> Reader:
    source = _column(src_lang)
    source_ids, target_ids = (
        _dictionary(tar_file, source, src_dict_size),
        _dictionary(tar_file, 1 - source, trg_dict_size),
    )

    def samples() -> Iterator[tuple[list[int], ...]]:
        for pair in translation.sentence_pairs(tar_file, file_name):
            yield translation.encode(pair[source], pair[1 - source], source_ids, target_ids)

    return samples


def train(src_dict_size: int, trg_dict_size: int, src_lang: str = "en") -> Reader:
    """A reader of the training pairs, from `src_lang` to the other language."""
    return reader_creator(_path(), "wmt16/train", src_dict_size, trg_dict_size, src_lang)


def test(src_dict_size: int, trg_dict_size: int, src_lang: str = "en") -> Reader:
    """A reader of the test pairs, from `src_lang` to the other language."""
    return reader_creator(_path(), "wmt16/test", src_dict_size, trg_dict_size, src_lang)


def validation(src_dict_size: int, trg_dict_size: int, src_lang: str = "en") -> Reader:
    """A reader of the validation pairs, from `src_lang` to the other language."""
    return reader_creator(_path(), "wmt16/val", src_dict_size, trg_dict_size, src_lang)


def get_dict(lang: str, dict_size: int, reverse: bool = False) -> dict[Any, Any]:
    """Ids by word, or with `reverse` words by id."""
    ids = _dictionary(_path(), _column(lang), dict_size)
    return vocabulary.reversed_dict(ids) if reverse else ids


def fetch() -> None:
    """Downloads the archive, unless the cache has it."""
    _path()
