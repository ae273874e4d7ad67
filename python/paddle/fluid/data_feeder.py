"""Turning Python's and NumPy's values into feeds."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..batch import batch
from ..reader.prefetch import Reader
from . import core
from .framework import DTypeLike, Program, Variable, as_list, convert_dtype, cpu_places, default_main_program

__all__ = ["DataFeeder"]


def check_type(input: Any, input_name: str, expected_type: Any, op_name: str, extra_message: str = "") -> None:
    if not isinstance(input, expected_type):
        kinds = expected_type if isinstance(expected_type, tuple) else (expected_type,)
        wanted = " or ".join(getattr(kind, "__name__", str(kind)) for kind in kinds)
        raise TypeError(
            f"{op_name}: {input_name} must be {wanted}, not {type(input).__name__}. {extra_message}".strip()
        )


def check_dtype(
    input_dtype: DTypeLike, input_name: str, expected_dtype: Sequence[str], op_name: str, extra_message: str = ""
) -> None:
    if (found := convert_dtype(input_dtype)) not in expected_dtype:
        raise TypeError(f"{op_name}: {input_name} must hold {expected_dtype}, not {found}. {extra_message}".strip())


def check_variable_and_dtype(
    input: Any, input_name: str, expected_dtype: Sequence[str], op_name: str, extra_message: str = ""
) -> None:
    check_type(input, input_name, Variable, op_name, extra_message)
    check_dtype(input.dtype, input_name, expected_dtype, op_name, extra_message)


def _joined(sequences: Sequence[Any]) -> Any:
    if sequences and all(isinstance(each, np.ndarray) and len(each) for each in sequences):
        return np.concatenate(sequences)
    return list(itertools.chain.from_iterable(sequences))


class Field(NamedTuple):
    """A feed's declaration. Unlike a Variable, it does not keep its program alive."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    lod_level: int

    @staticmethod
    def of(variable: Variable | str, program: Program | None = None) -> Field:
        if isinstance(variable, str):
            variable = (program or default_main_program()).global_block().var(variable)
        check_type(variable, "each entry of feed_list", Variable, "feeding")
        return Field(variable.name, variable.shape, convert_dtype(variable.dtype), variable.lod_level)

    def _array(self, values: Any) -> np.ndarray:
        """Floats may be rounded, but not to infinity. Integers must keep their values."""
        given = np.asarray(values)
        if given.dtype == self.dtype:
            return given
        if given.dtype.kind == "c" or (given.dtype.kind == "O" and any(each is None for each in given.flat)):
            raise ValueError("it holds values that are no real numbers")
        with np.errstate(over="raise", invalid="ignore"):
            array = given.astype(self.dtype)
        if array.dtype.kind != "f" and given.dtype.kind not in "SU" and (changed := array != given).any():
            raise ValueError(f"it is {given.dtype} and holds {given[changed][0]}")
        return array

    def _refusal(self, error: Exception) -> ValueError:
        declared = f"{self.dtype} {list(self.shape)}" + (f" with lod_level {self.lod_level}" if self.lod_level else "")
        return ValueError(f"the feed {self.name} cannot be converted to the declared {declared}: {error}")

    def from_samples(self, values: Sequence[Any], place: Any) -> Any:
        """A tensor of one value for each sample. Each level of LoD is one level of nesting."""
        tensor, lengths = core.LoDTensor(), []
        try:
            for level in range(self.lod_level, 0, -1):
                lengths.append([len(sequence) for sequence in values])
                values = _joined(values) if level == 1 else list(itertools.chain.from_iterable(values))
            array = self._array(values)
            if len(array) == 0:
                array = array.reshape(0, *(max(size, 0) for size in self.shape[1:]))
            elif array.ndim != len(self.shape) and self.shape and sum(size < 0 for size in self.shape) <= 1:
                array = array.reshape(self.shape)
            tensor.set(array, place)
            tensor.set_recursive_sequence_lengths(lengths)
        except (ValueError, TypeError, ArithmeticError) as error:
            raise self._refusal(error) from None
        return tensor

    def from_batch(self, value: Any, place: Any) -> Any:
        """A tensor of a whole batch, which later changes to `value` do not reach."""
        tensor = core.LoDTensor()
        try:
            tensor.set(self._array(value), place)
        except (ValueError, TypeError, ArithmeticError) as error:
            raise self._refusal(error) from None
        if isinstance(value, core.LoDTensor):
            tensor.set_lod(value.lod())
        return tensor


def check_field_count(values: Any, fields: Sequence[Field], what: str) -> None:
    count = len(values) if hasattr(values, "__len__") else None
    if count != len(fields):
        found = f"is a {type(values).__name__}" if count is None else f"has {count}"
        names = ", ".join(field.name for field in fields)
        raise ValueError(f"{what} must be a list or tuple with one value for each of [{names}], but it {found}")


def feed_from_samples(fields: Sequence[Field], samples: Iterable[Any], place: Any) -> dict[str, Any]:
    columns: list[list[Any]] = [[] for _ in fields]
    for sample in samples:
        check_field_count(sample, fields, "a sample")
        for column, value in zip(columns, sample):
            column.append(value)
    return {field.name: field.from_samples(column, place) for field, column in zip(fields, columns)}


class DataFeeder:
    """Makes feeds from lists of samples, each with one value for each variable of `feed_list`."""

    def __init__(self, feed_list: Iterable[Variable | str], place: Any, program: Program | None = None) -> None:
        self._fields = [Field.of(variable, program) for variable in feed_list]
        self.feed_names = [field.name for field in self._fields]
        self.place = place

    def feed(self, iterable: Iterable[Any]) -> dict[str, Any]:
        """Turns a batch of samples into a feed for `Executor.run`."""
        return feed_from_samples(self._fields, iterable, as_list(self.place)[0])

    def _places(self, count: int | None) -> list[Any]:
        """The feeder's list of places, or its one place for each replica."""
        return list(self.place) if isinstance(self.place, (list, tuple)) else [self.place] * len(cpu_places(count))

    def feed_parallel(self, iterable: Iterable[Any], num_places: int | None = None) -> Iterator[dict[str, Any]]:
        """A feed for each place, from a list of samples for each."""
        batches, places = list(iterable), self._places(num_places)
        if len(batches) != len(places):
            raise ValueError(f"feed_parallel takes one batch for each of the {len(places)} places, not {len(batches)}")
        return (feed_from_samples(self._fields, samples, place) for samples, place in zip(batches, places))

    def decorate_reader(
        self, reader: Reader, multi_devices: bool, num_places: int | None = None, drop_last: bool = False
    ) -> Reader:
        """A reader of feeds, or of lists with a feed for each place. `drop_last` drops a list that is too short."""

        def feeds() -> Iterator[dict[str, Any]]:
            return (self.feed(samples) for samples in reader())

        return batch(feeds, len(self._places(num_places)), drop_last) if multi_devices else feeds
