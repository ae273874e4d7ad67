"""What the translation datasets share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from . import archives

START, END, UNK = MARKS = "<s>", "<e>", "<unk>"


def sentence_pairs(path: str, name: str) -> Iterator[list[list[str]]]:
    """The words of each line that holds two sentences with a tab between them."""
    for line in archives.lines(path, name):
        sentences = line.decode().strip().split("\t")
        if len(sentences) == 2:
            yield [sentence.split() for sentence in sentences]


def encode(
    source: list[str], target: list[str], source_ids: Mapping[str, int], target_ids: Mapping[str, int]
) -> tuple[list[int], list[int], list[int]]:
    """The source between both marks, the target after the start mark, and the target before the end mark."""
    unknown = MARKS.index(UNK)
    ids = [target_ids.get(word, unknown) for word in (START, *target, END)]
    return [source_ids.get(word, unknown) for word in (START, *source, END)], ids[:-1], ids[1:]
