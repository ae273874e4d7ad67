"""Proposing tokens from the rewards of earlier ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

__all__ = ["EvolutionaryController", "SAController"]


class EvolutionaryController:
    """The base of controllers. Token i is in [0, range_table[i])."""

    def reset(self, range_table: Sequence[int], init_tokens: Sequence[int], constrain_func: Any = None) -> None:
        """Starts a search. Only tokens for which `constrain_func` is true are to be proposed."""
        raise NotImplementedError

    def update(self, tokens: Sequence[int], reward: float) -> None:
        """Learns what those tokens were worth."""
        raise NotImplementedError

    def next_tokens(self) -> list[int]:
        """The tokens to try next."""
        raise NotImplementedError


class SAController(EvolutionaryController):
    """Simulated annealing, on NumPy's global random numbers. Each update cools by the factor `reduce_rate`."""

    def __init__(
        self,
        range_table: Sequence[int] | None = None,
        reduce_rate: float = 0.85,
        init_temperature: float = 1024,
        max_iter_number: int = 300,
    ) -> None:
        self._reduce_rate, self._init_temperature, self._attempts = reduce_rate, init_temperature, max_iter_number
        self.reset(range_table or [], [0] * len(range_table or []))

    def reset(
        self,
        range_table: Sequence[int],
        init_tokens: Sequence[int],
        constrain_func: Callable[[list[int]], bool] | None = None,
    ) -> None:
        self._range_table, self._tokens, self._allows = list(range_table), list(init_tokens), constrain_func
        self._temperature, self._reward = self._init_temperature, -math.inf

    def update(self, tokens: Sequence[int], reward: float) -> None:
        self._temperature *= self._reduce_rate
        # Worse tokens are taken with the probability exp(-loss / temperature).
        if self._reward - reward <= self._temperature * np.random.exponential():
            self._tokens, self._reward = list(tokens), reward

    def next_tokens(self, control_token: Sequence[int] | None = None) -> list[int]:
        """The present tokens, or those given, with one changed; or unchanged if no attempt meets the constraint."""
        tokens = list(control_token or self._tokens)
        free = [index for index, size in enumerate(self._range_table) if size > 1]
        for _ in range(self._attempts if free else 0):
            index = int(np.random.choice(free))
            size = self._range_table[index]
            changed = [*tokens[:index], (tokens[index] + np.random.randint(1, size)) % size, *tokens[index + 1 :]]
            if self._allows is None or self._allows(changed):
                return changed
        return tokens
