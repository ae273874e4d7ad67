"""Single variables and programs as files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .... import core, layers
from ....executor import Executor
from ....framework import DTypeLike, Program, program_guard
from ....io.variables import PathLike

__all__ = ["load_program", "load_var", "save_program", "save_var"]


def save_program(program: Program, model_filename: PathLike = "__model__", is_text: bool = False) -> None:
    """Writes the program, in the binary format or as text."""
    Path(model_filename).write_bytes(str(program).encode() if is_text else program.desc.serialize_to_string())


def load_program(model_filename: PathLike, is_text: bool = False) -> Program:
    """Reads what `save_program` wrote."""
    contents = Path(model_filename).read_bytes()
    if is_text:
        return Program._construct_from_desc(core.ProgramDesc.from_text(contents.decode()))
    return Program.parse_from_string(contents)


def save_var(np_array: Any, var_name: str, shape_list: Sequence[int], dtype: DTypeLike, save_path: PathLike) -> None:
    """Writes the array as a tensor file, in that type."""
    with program_guard(program := Program(), Program()):
        layers.tensor.save(layers.data(var_name, np.shape(np_array), False, dtype), os.fspath(save_path))
    Executor().run(program, {var_name: np_array})


def load_var(var_name: str, shape_list: Sequence[int], dtype: DTypeLike, save_path: PathLike) -> list[np.ndarray]:
    """A list of the tensor file's one array, in that type."""
    with program_guard(program := Program(), Program()):
        variable = program.global_block().create_var(name=var_name, shape=shape_list, dtype=dtype)
        layers.load(variable, save_path)
    return Executor().run(program, fetch_list=[variable])
