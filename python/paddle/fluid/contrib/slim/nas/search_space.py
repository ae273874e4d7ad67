"""The networks to choose from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....framework import Program

__all__ = ["SearchSpace"]


class SearchSpace:
    """A subclass builds a network from a list of tokens."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def init_tokens(self) -> list[int]:
        """The tokens to start from."""
        raise NotImplementedError(f"{type(self).__name__} must define init_tokens")

    def range_table(self) -> list[int]:
        """How many values each token has."""
        raise NotImplementedError(f"{type(self).__name__} must define range_table")

    def create_net(self, tokens: Sequence[int]) -> tuple[Any, ...]:
        """The startup, training and test programs, the two lists of metrics, and optionally the two readers.

        The training program has its optimiser, and the metrics keep the names that the `Compressor` fetches.
        """
        raise NotImplementedError(f"{type(self).__name__} must define create_net")

    def get_model_latency(self, program: Program) -> float:
        """The time that the test program takes, for `target_latency`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_model_latency")
