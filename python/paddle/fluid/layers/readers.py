"""Readers that feed a program by themselves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import unique_name
from ..data_feeder import Field, check_type
from ..framework import DTypeLike, Feeder, Variable, VarType, convert_dtype, default_main_program
from ..reader import PyReader

__all__ = ["create_py_reader_by_data", "double_buffer", "py_reader", "read_file"]


class ProgramReader(PyReader):
    """A loader that is not iterable, whose variables `read_file` makes."""

    type = VarType.READER
    decorate_paddle_reader = PyReader.decorate_sample_list_generator
    decorate_tensor_provider = PyReader.decorate_batch_generator

    def __init__(self, fields: Sequence[Field], capacity: int, name: str | None) -> None:
        self.name = name or unique_name.generate("py_reader")
        named = [field._replace(name=f"{self.name}[{index}]") for index, field in enumerate(fields)]
        super().__init__(named, capacity, iterable=False)

    def _attach(self) -> None:
        """`read_file` does that."""


def py_reader(
    capacity: int,
    shapes: Sequence[Sequence[int | None]],
    dtypes: Sequence[DTypeLike],
    lod_levels: Sequence[int] | None = None,
    name: str | None = None,
    use_double_buffer: bool = True,
) -> ProgramReader:
    """A reader of batches with those shapes, batch axis included."""
    levels = [0] * len(shapes) if lod_levels is None else lod_levels
    if not len(shapes) == len(dtypes) == len(levels):
        raise ValueError(f"py_reader got {len(shapes)} shapes, {len(dtypes)} dtypes and {len(levels)} lod_levels")
    fields = [
        Field("", tuple(-1 if size is None else size for size in shape), convert_dtype(dtype), level)
        for shape, dtype, level in zip(shapes, dtypes, levels)
    ]
    return ProgramReader(fields, capacity, name)


def create_py_reader_by_data(
    capacity: int, feed_list: Sequence[Variable], name: str | None = None, use_double_buffer: bool = True
) -> ProgramReader:
    """A reader of batches declared as those variables are. It feeds the results of `read_file`, not them."""
    return ProgramReader([Field.of(variable) for variable in feed_list], capacity, name)


def double_buffer(reader: ProgramReader, place: Any = None, name: str | None = None) -> ProgramReader:
    """The same reader, since every reader already reads ahead."""
    check_type(reader, "reader", ProgramReader, "double_buffer")
    return reader


def read_file(reader: ProgramReader) -> Any:
    """The variable, or the list of them, that holds the reader's next batch in each run."""
    check_type(reader, "reader", ProgramReader, "read_file")
    program = default_main_program()
    if program.current_block_idx != 0:
        raise NotImplementedError("read_file cannot be inside a loop or branch: a reader gives one batch for each run")
    prefix = unique_name.generate("read_file")
    variables = [
        program.global_block().create_var(
            name=unique_name.generate(f"{prefix}.tmp"),
            shape=field.shape,
            dtype=field.dtype,
            lod_level=field.lod_level,
            stop_gradient=True,
            is_data=True,
        )
        for field in reader._fields
    ]
    names = tuple(variable.name for variable in variables)
    program._add_feeder(Feeder(names, lambda: dict(zip(names, reader._next_feed().values()))))
    return variables[0] if len(variables) == 1 else variables
