"""Semantic roles: the public test part of CoNLL 2005.

A sample is nine lists as long as the sentence: its words; the five words around the predicate, each repeated;
the predicate, repeated; 1 at those five words and 0 elsewhere; and the labels.
"""

from __future__ import annotations

import gzip
import itertools
from collections.abc import Iterator, Mapping, Sequence

from ..reader.prefetch import Reader
from . import archives, common, vocabulary

__all__ = ["get_dict", "get_embedding", "test"]

DATA_URL = "http://paddlemodels.bj.bcebos.com/conll05st/conll05st-tests.tar.gz"
DATA_MD5 = "387719152ae52d60422c016e92a742fc"
WORDDICT_URL = "http://paddlemodels.bj.bcebos.com/conll05st%2FwordDict.txt"
WORDDICT_MD5 = "ea7fb7d4c75cc6254716f0177a506baa"
VERBDICT_URL = "http://paddlemodels.bj.bcebos.com/conll05st%2FverbDict.txt"
VERBDICT_MD5 = "0d2977293bbb6cbefab5b0f97db1e77c"
TRGDICT_URL = "http://paddlemodels.bj.bcebos.com/conll05st%2FtargetDict.txt"
TRGDICT_MD5 = "d8c7f03ceb5fc2e5a0fa7503a4353751"
EMB_URL = "http://paddlemodels.bj.bcebos.com/conll05st%2Femb"
EMB_MD5 = "bf436eb0faa1f6f9103017f8be57cdb7"
UNK_IDX = 0


def _entries(filename: str) -> list[str]:
    with open(filename, encoding="utf-8-sig") as file:
        return [line.strip() for line in file]


def load_dict(filename: str) -> dict[str, int]:
    return vocabulary.numbered(_entries(filename))


def load_label_dict(filename: str) -> dict[str, int]:
    """B and I of each role side by side, in the file's order, and then O: the layout that chunk_eval takes."""
    roles = dict.fromkeys(label[2:] for label in _entries(filename) if label.startswith(("B-", "I-")))
    return vocabulary.numbered([*(f"{part}-{role}" for role in roles for part in "BI"), "O"])


def _labels(brackets: Sequence[str]) -> list[str]:
    """["(A0*", "*)", "*"] gives ["B-A0", "I-A0", "O"]."""
    labels, role = [], None
    for bracket in brackets:
        if bracket.startswith("("):
            role = bracket[1:].partition("*")[0]
            labels.append(f"B-{role}")
        else:
            labels.append("O" if role is None else f"I-{role}")
        if bracket.endswith(")"):
            role = None
    return labels


def corpus_reader(data_path: str, words_name: str, props_name: str) -> Reader:
    """A reader of (words, predicate, labels), for each predicate of each sentence."""

    def lines(name: str) -> list[str]:
        return gzip.decompress(b"".join(archives.lines(data_path, name))).decode().split("\n")

    def samples() -> Iterator[tuple[list[str], str, list[str]]]:
        # A line has a word's predicate or "-", and a column for each predicate. Blank lines end sentences.
        rows = ([word.strip(), *columns.split()] for word, columns in zip(lines(words_name), lines(props_name)))
        for in_sentence, sentence in itertools.groupby(rows, lambda row: len(row) > 1):
            if in_sentence:
                words, predicates, *columns = zip(*sentence)
                for predicate, column in zip([each for each in predicates if each != "-"], columns):
                    yield list(words), predicate, _labels(column)

    return samples


def reader_creator(
    corpus_reader: Reader,
    word_dict: Mapping[str, int],
    predicate_dict: Mapping[str, int],
    label_dict: Mapping[str, int],
) -> Reader:
    def samples() -> Iterator[tuple[Sequence[int | None], ...]]:
        for words, predicate, labels in corpus_reader():
            verb, length = labels.index("B-V"), len(words)
            around = ["bos", "bos", *words, "eos", "eos"][verb : verb + 5]
            yield (
                [word_dict.get(word, UNK_IDX) for word in words],
                *([word_dict.get(word, UNK_IDX)] * length for word in around),
                [predicate_dict.get(predicate)] * length,
                [int(abs(index - verb) <= 2) for index in range(length)],
                [label_dict.get(label) for label in labels],
            )

    return samples


def get_dict() -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
    """The ids of words, of predicates and of labels."""
    return (
        load_dict(common.download(WORDDICT_URL, "conll05st", WORDDICT_MD5)),
        load_dict(common.download(VERBDICT_URL, "conll05st", VERBDICT_MD5)),
        load_label_dict(common.download(TRGDICT_URL, "conll05st", TRGDICT_MD5)),
    )


def get_embedding() -> str:
    """The path of the trained word vectors."""
    return common.download(EMB_URL, "conll05st", EMB_MD5)


def test() -> Reader:
    """A reader of the test sentences, as ids."""
    corpus = corpus_reader(
        common.download(DATA_URL, "conll05st", DATA_MD5),
        "conll05st-release/test.wsj/words/test.wsj.words.gz",
        "conll05st-release/test.wsj/props/test.wsj.props.gz",
    )
    return reader_creator(corpus, *get_dict())


def fetch() -> None:
    test()
    get_embedding()
