"""Generated names, such as `fc_0`. Saved models name their weights by them."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator

from .wrapped_decorator import signature_safe_contextmanager


class UniqueNameGenerator:
    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or ""
        self.ids: dict[str, int] = collections.defaultdict(int)

    def __call__(self, key: str) -> str:
        self.ids[key] += 1
        return f"{self.prefix}{key}_{self.ids[key] - 1}"


generator: Callable[[str], str] = UniqueNameGenerator()


def generate(key: str) -> str:
    """`key` with the next number that it has not had, as in `fc_0`."""
    return generator(key)


generate_with_ignorable_key = generate


_eager_generator = UniqueNameGenerator()


def generate_for_eager(key: str) -> str:
    """Eager tensors outlive any guard, so their names are counted apart."""
    return _eager_generator(key)


def switch(new_generator: Callable[[str], str] | None = None) -> Callable[[str], str]:
    """Starts counting afresh, or with the given generator, and returns the one that was in use."""
    global generator
    previous, generator = generator, new_generator or UniqueNameGenerator()
    return previous


@signature_safe_contextmanager
def guard(new_generator: Callable[[str], str] | str | bytes | None = None) -> Iterator[None]:
    """Counts afresh inside the block. A string becomes the prefix of every name."""
    if isinstance(new_generator, bytes):
        new_generator = new_generator.decode()
    previous = switch(UniqueNameGenerator(new_generator) if isinstance(new_generator, str) else new_generator)
    try:
        yield
    finally:
        switch(previous)
