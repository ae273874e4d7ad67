"""Base classes for the scripts that a dataset's `pipe_command` runs."""

from __future__ import annotations

import itertools
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Sample = Any  # Pairs of a slot's name and its values.


class DataGenerator:
    """A subclass defines `generate_sample`, and may define `generate_batch`."""

    # Scripts often leave out the call of __init__.
    batch_size_ = 32
    _names: list[str] | None = None

    def set_batch(self, batch_size: int) -> None:
        """How many samples `generate_batch` gets at once."""
        if batch_size < 1:
            raise ValueError(f"batch_size must be positive, not {batch_size}")
        self.batch_size_ = batch_size

    def generate_sample(self, line: str | None) -> Callable[[], Iterable[Sample]]:
        """A function that yields the samples of one line of input."""
        raise NotImplementedError("a data generator must define generate_sample")

    def generate_batch(self, samples: list[Sample]) -> Callable[[], Iterable[Sample]]:
        """A function that yields the samples to write for these."""
        return lambda: samples

    def _gen_str(self, line: Sample) -> str:
        raise NotImplementedError("derive from MultiSlotDataGenerator or MultiSlotStringDataGenerator")

    def _write(self, samples: Iterable[Sample]) -> None:
        kept = (sample for sample in samples if sample is not None)
        while batch := list(itertools.islice(kept, self.batch_size_)):
            sys.stdout.write("".join(map(self._gen_str, self.generate_batch(batch)())))

    def run_from_memory(self) -> None:
        """Writes the samples of `generate_sample(None)`."""
        self._write(self.generate_sample(None)())

    def run_from_stdin(self) -> None:
        """Writes the samples of each line of the standard input."""

        def samples() -> Iterator[Sample]:
            for number, line in enumerate(sys.stdin, 1):
                line = line.removeprefix("\ufeff").replace("\r\n", "\n")
                if line.isspace() or not line:
                    continue
                try:
                    yield from self.generate_sample(line)()
                except Exception:
                    print(f"generate_sample failed on line {number} of its input", file=sys.stderr)
                    raise

        self._write(samples())


class MultiSlotStringDataGenerator(DataGenerator):
    """Writes values that are already text, without checking them."""

    def _gen_str(self, line: Sample) -> str:
        return " ".join([f"{len(values)} {' '.join(map(str, values))}" for _, values in line]) + "\n"


class MultiSlotDataGenerator(MultiSlotStringDataGenerator):
    """Writes numbers, and checks that every sample has the same slots."""

    def _gen_str(self, line: Sample) -> str:
        slots = list(line)
        names = [name for name, _ in slots]
        if self._names is None:
            self._names = names
        if names != self._names:
            raise ValueError(f"a sample has the slots {names}, but the first had {self._names}")
        for name, values in slots:
            if len(values) == 0:
                raise ValueError(f"the slot {name} is empty; give it a padding value")
            for value in values:
                if type(value) not in (int, float) and (type(value) is bool or not isinstance(value, numbers.Real)):
                    raise ValueError(f"the slot {name} holds {value!r}, which is no number")
        return super()._gen_str(slots)
