"""Reading and writing tensor files while a program runs.

The paths stay in this process, as `py_func`'s functions do, so a saved model never names a file.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from .. import _core, core
from ..framework import Program, Variable, VarType, as_list
from .host import py_func


def _declared(variables: Sequence[Variable]) -> list[Any]:
    """Stand-ins whose names sort in the given order, which is then the order in the file."""
    block = Program().global_block()
    return [
        block.create_var(name=f"{index:09}", dtype=each.dtype, shape=[-1] * len(each.shape), persistable=True)
        for index, each in enumerate(variables)
    ]


def load(out: Variable, file_path: str | os.PathLike[str], load_as_fp16: bool | None = None) -> None:
    """On each run, reads the file's tensor into `out`, in `out`'s type; or with `load_as_fp16`, in float16."""
    folder, name = os.path.split(os.path.abspath(file_path))
    if load_as_fp16:
        out.desc.set_dtype(VarType.FP16)
    py_func(lambda: _core.read_tensor(folder, name), [], out)


def load_combine(out: Sequence[Variable], file_path: str | os.PathLike[str]) -> None:
    """On each run, reads the file's tensors into those variables, in order."""
    declared = _declared(as_list(out))

    def read() -> list[Any]:
        scope = core.Scope()
        _core.load_variables([each.desc for each in declared], scope, file_path, True)
        return [scope.find_var(each.name).get_tensor() for each in declared]

    py_func(read, [], out)


def save_combine(x: Sequence[Variable], file_path: str | os.PathLike[str], overwrite: bool = True) -> None:
    """On each run, writes the variables to one file, in order."""
    declared = _declared(as_list(x))
    folder, name = os.path.split(os.path.abspath(file_path))

    def write(*tensors: Any) -> None:
        if not overwrite and os.path.exists(file_path):
            raise FileExistsError(f"{file_path} exists, and overwrite is false")
        scope = core.Scope()
        for variable, tensor in zip(declared, tensors):
            kept = scope.var(variable.name).get_tensor()
            kept.set(tensor.__array__(), core.CPUPlace())
            kept.set_lod(tensor.lod())
        _core.save_files(folder, [each.desc for each in declared], scope, name, {})

    py_func(write, x, None)


def save(x: Variable, file_path: str | os.PathLike[str], overwrite: bool = True) -> None:
    """On each run, writes the variable to a file."""
    save_combine([x], file_path, overwrite)
