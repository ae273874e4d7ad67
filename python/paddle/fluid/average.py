"""A running mean."""

from __future__ import annotations

from typing import Any

from .metrics import checked_number, checked_numbers

__all__ = ["WeightedAverage"]


class WeightedAverage:
    """A running mean of values that have weights."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forgets every value."""
        self.numerator: Any = None
        self.denominator: Any = None

    def add(self, value: Any, weight: Any) -> None:
        """Counts a number or an array, with its weight."""
        term = checked_numbers(value, "value") * checked_number(weight, "weight")
        self.numerator = term if self.numerator is None else self.numerator + term
        self.denominator = weight if self.denominator is None else self.denominator + weight

    def eval(self) -> Any:
        """The mean so far."""
        if self.numerator is None:
            raise ValueError("WeightedAverage has no values yet: call add first")
        return self.numerator / self.denominator
