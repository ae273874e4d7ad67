"""How a reader is attached to a program."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any


@dataclasses.dataclass(frozen=True)
class Feeder:
    """Each call gives one batch for those variables. After the last, every call raises EOFException."""

    names: tuple[str, ...]
    read: Callable[[], dict[str, Any]]
    drop_last: bool = False  # Whether to drop final batches that are too few for all the places.

    def __call__(self) -> dict[str, Any]:
        return self.read()
