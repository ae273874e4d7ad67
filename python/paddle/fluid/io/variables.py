"""Variables in a folder: a file for each, or one for all."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Union

from .. import _core
from ..executor import _fetch_var, global_scope
from ..framework import Parameter, Program, Variable, VarType, default_main_program

PathLike = Union[str, "os.PathLike[str]"]
Predicate = Callable[[Variable], bool]


def is_parameter(var: Variable) -> bool:
    """Whether the variable is a Parameter."""
    return isinstance(var, Parameter)


def is_persistable(var: Variable) -> bool:
    """Whether the variable is a tensor that lasts from run to run."""
    return var.persistable and var.type == VarType.LOD_TENSOR


def plain_program(program: Any) -> Program:
    """The default one for None, and the one inside a CompiledProgram."""
    program = default_main_program() if program is None else getattr(program, "_program", program)
    if not isinstance(program, Program):
        raise TypeError(f"main_program must be a Program, not {type(program).__name__}")
    program._share_captured(global_scope())
    return program


def get_parameter_value(para: Parameter, executor: Any) -> Any:
    """A parameter's value in the global scope, as an array."""
    return _fetch_var(para.name)


def get_parameter_value_by_name(name: str, executor: Any, program: Any = None) -> Any:
    """The value in the global scope of the program's parameter of this name."""
    return _fetch_var(plain_program(program).global_block().var(name).name)


def _select(program: Any, variables: Iterable[Variable] | None, predicate: Predicate | None) -> list[Variable]:
    if variables is None:
        variables = filter(predicate or is_persistable, plain_program(program).list_vars())
    return [var for var in variables if var.type == VarType.LOD_TENSOR]


def combined_place(dirname: PathLike | None, filename: PathLike) -> tuple[str, str]:
    """The folder and the name of a file that the user gave in two parts, either of which may hold the folder."""
    return os.path.split(os.path.join(dirname or "", filename))


def save_vars(
    executor: Any,
    dirname: PathLike | None,
    main_program: Program | None = None,
    vars: Iterable[Variable] | None = None,
    predicate: Predicate | None = None,
    filename: PathLike | None = None,
) -> bytes | None:
    """Saves `vars`, or those that `predicate` selects. With neither a folder nor a file name, returns the bytes."""
    descs = [var.desc for var in _select(main_program, vars, predicate)]
    if dirname is None and filename is None:
        return _core.serialize_variables(descs, global_scope())
    if not descs:
        warnings.warn(f"no variable is selected, so nothing is saved in {dirname}", stacklevel=2)
        return None
    folder, name = (dirname, None) if filename is None else combined_place(dirname, filename)
    _core.save_files(folder, descs, global_scope(), name, {})  # type: ignore[arg-type]
    return None


def load_vars(
    executor: Any,
    dirname: PathLike | None,
    main_program: Program | None = None,
    vars: Iterable[Variable] | None = None,
    predicate: Predicate | None = None,
    filename: PathLike | bytes | None = None,
) -> None:
    """Loads `vars`, or those that `predicate` selects: all of them or, on an error, none."""
    selected = _select(main_program, vars, predicate)
    if not selected:
        raise ValueError(f"no variable is selected to load from {dirname}; check the folder and the program")
    source = (
        dirname
        if filename is None
        else filename
        if isinstance(filename, bytes)
        else os.path.join(dirname or "", filename)
    )
    _core.load_variables([var.desc for var in selected], global_scope(), source, filename is not None)
    if vars is None:
        names = {var.name for var in selected}
        left = [
            parameter.name for parameter in plain_program(main_program).all_parameters() if parameter.name not in names
        ]
        if left:
            warnings.warn(f"these parameters were not loaded from {dirname}: {', '.join(left)}", stacklevel=2)


def save_params(
    executor: Any, dirname: PathLike | None, main_program: Program | None = None, filename: PathLike | None = None
) -> bytes | None:
    """Saves the parameters, each in a file of its own or all in `filename`."""
    return save_vars(executor, dirname, main_program, None, is_parameter, filename)


def save_persistables(
    executor: Any, dirname: PathLike | None, main_program: Program | None = None, filename: PathLike | None = None
) -> bytes | None:
    """Saves the parameters and the other state, such as an optimiser's, that training resumes from."""
    return save_vars(executor, dirname, main_program, None, is_persistable, filename)


def load_params(
    executor: Any, dirname: PathLike | None, main_program: Program | None = None, filename: PathLike | None = None
) -> None:
    """Loads what `save_params` saved."""
    load_vars(executor, dirname, main_program, None, is_parameter, filename)


def load_persistables(
    executor: Any, dirname: PathLike | None, main_program: Program | None = None, filename: PathLike | None = None
) -> None:
    """Loads what `save_persistables` saved."""
    load_vars(executor, dirname, main_program, None, is_persistable, filename)
