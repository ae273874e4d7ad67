"""The sizes, weights and inputs that every engine gets."""

from __future__ import annotations

import zlib
from typing import Any, Callable

import numpy as np

Step = Callable[[], Any]  # One call, with its result on the host.

RATE = 0.001
WIDTH, WORDS = 128, 2000
LAYERS, HEADS, SENTENCES, TOKENS = 2, 4, 16, 32
SOURCES, BEAM, STEPS, START, END = 4, 4, 30, 0, 1
WINDOWS, REVIEWS = (3, 5, 7), 64
SLOTS, FEATURES, FEATURE_WIDTH, CLICKS, TOWER = 26, 100_000, 16, 256, (256, 128)
TAGS, TAGGED = 32, 32
TURNS, STATE = 200, 32


def _generator(name: str) -> np.random.RandomState:
    return np.random.RandomState(zlib.crc32(name.encode()))


def reals(name: str, *shape: int) -> np.ndarray:
    return _generator(name).standard_normal(shape).astype("float32")


def integers(name: str, limit: int, *shape: int) -> np.ndarray:
    return _generator(name).randint(0, limit, shape).astype("int64")


def weight(name: str, *shape: int) -> np.ndarray:
    """A table has rows of about unit length; other weights keep the size of what they multiply."""
    return reals(name, *shape) / np.float32(shape[-1 if name.endswith("table") else 0] ** 0.5)


def lengths(count: int) -> list[int]:
    return [int(length) for length in 5 + integers("lengths", 40, count)]


# The multiply-adds of each program's products, in one pass forwards.
MULTIPLY_ADDS = {
    "transformer": SENTENCES * TOKENS * WIDTH * (LAYERS * (12 * WIDTH + 2 * TOKENS) + WORDS),
    "beam_search": STEPS * SOURCES * BEAM * WIDTH * (2 * TOKENS + 9 * WIDTH + WORDS),
    "text_cnn": sum(lengths(REVIEWS)) * sum(WINDOWS) * WIDTH * WIDTH,
    "wide_deep": CLICKS * (SLOTS * FEATURE_WIDTH * TOWER[0] + TOWER[0] * TOWER[1] + TOWER[1]),
    "crf": sum(lengths(TAGGED)) * (WIDTH * (WIDTH + TAGS) + TAGS * TAGS),
    "branching_loop": TURNS * STATE * STATE,
}
