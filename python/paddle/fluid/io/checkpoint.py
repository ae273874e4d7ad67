"""A program's state as `<path>.pdparams` and `<path>.pdopt`: pickled dicts of arrays."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core, core
from ..executor import global_scope, scope_guard
from ..framework import Program, Variable, convert_dtype
from .pickles import dumps, safe_loads
from .variables import PathLike, is_parameter, is_persistable, load_vars, plain_program

State = dict[str, np.ndarray]
_SUFFIXES = (".pdparams", ".pdopt", ".pdmodel")


def is_belong_to_optimizer(var: Variable) -> bool:
    """Whether the variable is persistable, and neither a parameter nor data."""
    return is_persistable(var) and not is_parameter(var) and not var.is_data


def get_program_parameter(program: Program) -> list[Variable]:
    """A list of the program's parameters."""
    return list(filter(is_parameter, program.list_vars()))


def get_program_persistable_vars(program: Program) -> list[Variable]:
    """A list of the program's persistable tensors."""
    return list(filter(is_persistable, program.list_vars()))


def _values(variables: Sequence[Variable]) -> State:
    tensors = _core.collect_variables([var.desc for var in variables], global_scope())
    return {name: np.array(tensor) for name, tensor in tensors.items()}


def file_place(path: PathLike) -> tuple[str, str]:
    """The folder and the name, which must not be empty."""
    folder, name = os.path.split(path)
    if not name:
        raise ValueError(f"the path must end in a file name, as in {os.path.join(folder, 'model')}")
    return folder, name


def write_files(path: PathLike, contents: Mapping[str, bytes]) -> None:
    """Replaces the file at `path` plus each suffix: all of them or none."""
    folder, name = file_place(path)
    _core.save_files(folder, [], global_scope(), None, {name + suffix: data for suffix, data in contents.items()})


def save(program: Program, model_path: PathLike) -> None:
    """Saves the parameters, all other persistable variables, and the program: all three files or none."""
    program = plain_program(program)
    others = list(filter(is_belong_to_optimizer, program.list_vars()))
    contents = [
        dumps(_values(get_program_parameter(program))),
        dumps(_values(others)),
        program.desc.serialize_to_string(),
    ]
    write_files(model_path, dict(zip(_SUFFIXES, contents)))


def read_dict(path: str) -> dict[str, Any]:
    state = safe_loads(_core.read_file(path), path)
    if not isinstance(state, Mapping):
        raise ValueError(f"{path} holds a {type(state).__name__}, not a dict of arrays")
    return joined_slices(state, path)


def joined_slices(state: Mapping[str, Any], source: Any) -> dict[str, Any]:
    """Paddle stores an array of over 1 GB in slices, under protocols 2 and 3."""
    joined = dict(state)
    try:
        for name, parts in joined.pop("UnpackBigParamInfor@@", {}).items():
            joined[name] = np.concatenate([joined.pop(part) for part in parts["slices"]]).reshape(parts["OriginShape"])
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"cannot load {source}: its table of slices is damaged") from error
    return joined


def _read_pickle(path: str) -> State:
    return {name: value for name, value in read_dict(path).items() if isinstance(value, np.ndarray)}


def _read_tensor_files(path: str, var_list: Sequence[Variable] | None) -> State:
    """What save_vars or its kin wrote: a folder with a file for each variable, or one file for all of `var_list`."""
    if not os.path.isdir(path):
        if var_list is None:
            raise ValueError(f"{path} does not name its variables, so it needs var_list")
        with scope_guard(core.Scope()):
            load_vars(None, None, vars=var_list, filename=path)
            return _values(var_list)
    if var_list is not None:
        return {var.name: np.array(_core.read_tensor(path, var.name)) for var in var_list}
    names = [os.path.relpath(os.path.join(folder, name), path) for folder, _, files in os.walk(path) for name in files]
    state, skipped = {}, []
    for name in sorted(names):
        try:
            state[name] = np.array(_core.read_tensor(path, name))
        except core.InvalidArgumentError as error:
            skipped.append(str(error))
    if not state:
        raise ValueError(f"{path} holds no variables" + "".join(f"; {reason}" for reason in skipped[:1]))
    if skipped := [reason for reason in skipped if "__model__" not in reason]:
        warnings.warn("; ".join(skipped), stacklevel=3)
    return state


def _prefix(model_path: PathLike) -> str:
    stem, suffix = os.path.splitext(model_path)
    return stem if suffix in _SUFFIXES else os.fspath(model_path)


def _is_tensor_files(model_path: PathLike) -> bool:
    return os.path.exists(model_path) and not os.path.exists(_prefix(model_path) + ".pdparams")


def load_program_state(model_path: PathLike, var_list: Sequence[Variable] | None = None) -> State:
    """The saved variables as a dict of arrays, from `save` or from `save_persistables` and its kin."""
    if _is_tensor_files(model_path):
        return _read_tensor_files(os.fspath(model_path), var_list)
    state, optimizer_file = _read_pickle(_prefix(model_path) + ".pdparams"), _prefix(model_path) + ".pdopt"
    return {**state, **_read_pickle(optimizer_file)} if os.path.exists(optimizer_file) else state


def _install(variables: Sequence[Variable], state: Mapping[str, Any]) -> None:
    arrays = {var.name: np.asarray(state[var.name]) for var in variables}
    for var in variables:
        array = arrays[var.name]
        fits = len(var.shape) == array.ndim and all(size in (-1, own) for size, own in zip(var.shape, array.shape))
        if var.shape and not fits:
            raise ValueError(f"{var.name} is stored with the shape {list(array.shape)}, but declared {list(var.shape)}")
        if not np.can_cast(array.dtype, convert_dtype(var.dtype), "same_kind"):
            raise ValueError(f"{var.name} is stored as {array.dtype}, but declared {convert_dtype(var.dtype)}")
    for var in variables:
        holder = global_scope().find_var(var.name) or global_scope().var(var.name)
        holder.get_tensor().set(arrays[var.name].astype(convert_dtype(var.dtype), copy=False), core.CPUPlace())


def _install_some(program: Program, state: Mapping[str, Any], source: object) -> None:
    chosen = [var for var in get_program_persistable_vars(program) if var.name in state]
    if not chosen:
        raise ValueError(f"{source} has none of the program's variables")
    _install(chosen, state)
    if left := [parameter.name for parameter in program.all_parameters() if parameter.name not in state]:
        warnings.warn(f"these parameters are not in {source}: {', '.join(left)}", stacklevel=3)


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Sets the program's variables that the dict has. One warning lists the parameters that it lacks."""
    _install_some(plain_program(program), state_dict, "the state")


def load(
    program: Program, model_path: PathLike, executor: Any = None, var_list: Sequence[Variable] | None = None
) -> None:
    """Restores what `save` or `save_persistables` wrote, or only `var_list` of it. On an error nothing changes."""
    program = plain_program(program)
    if _is_tensor_files(model_path):
        stored = [
            var for var in get_program_persistable_vars(program) if os.path.isfile(os.path.join(model_path, var.name))
        ]
        state = _read_tensor_files(os.fspath(model_path), var_list or (stored if os.path.isdir(model_path) else None))
        return _install(var_list, state) if var_list else _install_some(program, state, model_path)
    state = load_program_state(model_path)
    required = var_list or [var for var in program.list_vars() if is_parameter(var) or var.belong_to_optimizer]
    if missing := [var.name for var in required if var.name not in state]:
        raise ValueError(f"{model_path} lacks {', '.join(missing)}; to load only some variables, pass var_list")
    return _install(var_list or [var for var in get_program_persistable_vars(program) if var.name in state], state)
