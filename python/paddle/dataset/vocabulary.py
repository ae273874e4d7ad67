"""Numbering words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any


def numbered(words: Iterable[Any]) -> dict[Any, int]:
    return {word: index for index, word in enumerate(words)}


def reversed_dict(ids: Mapping[Any, int]) -> dict[int, Any]:
    return {index: word for word, index in ids.items()}


def frequent_words(counts: Mapping[Any, int], cutoff: int) -> dict[Any, int]:
    """Ids of the words that occur more than `cutoff` times, by falling count and then by spelling; "<unk>" is last."""
    kept = [word for word, count in counts.items() if count > cutoff]
    kept.sort(key=lambda word: (-counts[word], word.encode() if isinstance(word, str) else word))
    return numbered([*kept, "<unk>"])
