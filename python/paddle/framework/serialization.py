"""`paddle.save` and `paddle.load`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..fluid import _core, core
from ..fluid.dygraph.checkpoint import NAME_TABLE, stored_form
from ..fluid.framework import Program, VarBase
from ..fluid.io.checkpoint import joined_slices, write_files
from ..fluid.io.pickles import dumps, safe_loads
from ..fluid.nested import leaves, map_leaves

_TENSOR_FILE_START = bytes(4)
_PROGRAM_FILE_START = b"\n"  # The tag of its first block, which is no opcode of a pickle.


def check_options(function: str, options: Mapping[str, Any], *known: str) -> None:
    if unknown := [name for name in options if name not in known]:
        raise ValueError(f"{function} has no option {', '.join(unknown)}; it has {', '.join(known)}")


def _is_tensor(value: Any) -> bool:
    return isinstance(value, (VarBase, core.LoDTensor))


def _is_state_dict(value: Any) -> bool:
    def fits(item: Any) -> bool:
        return isinstance(item, VarBase) or (isinstance(item, dict) and not any(map(_is_tensor, leaves(item))))

    return isinstance(value, dict) and all(map(fits, value.values()))


def _stored_leaf(value: Any) -> Any:
    if isinstance(value, VarBase):
        return value.name, value.numpy()
    return np.array(value) if isinstance(value, core.LoDTensor) else value


def _contents(obj: Any, protocol: int, binary: bool) -> bytes:
    if binary:
        if not _is_tensor(obj):
            raise TypeError(f"use_binary_format saves one tensor, not a {type(obj).__name__}")
        scope, variable = core.Scope(), Program().global_block().create_var(name="x", persistable=True)
        scope._adopt("x", VarBase(obj.numpy() if isinstance(obj, VarBase) else obj)._variable())
        return _core.serialize_variables([variable.desc], scope)
    if isinstance(obj, Program):
        return obj.desc.serialize_to_string()
    if hasattr(obj, "state_dict"):
        raise ValueError(f"a {type(obj).__name__} cannot be saved whole; save its state_dict()")
    return dumps(stored_form(obj) if _is_state_dict(obj) else map_leaves(_stored_leaf, obj), protocol)


def save(obj: Any, path: Any, protocol: int = 4, **configs: Any) -> None:
    """Saves a program, or tensors, arrays and numbers in plain containers, to a path or an open file."""
    check_options("paddle.save", configs, "use_binary_format", "pickle_protocol")
    protocol = configs.get("pickle_protocol") or protocol
    if protocol not in (2, 3, 4):
        raise ValueError(f"the protocol must be 2, 3 or 4, not {protocol}")
    contents = _contents(obj, protocol, configs.get("use_binary_format", False))
    if hasattr(path, "write"):
        path.write(contents)
    else:
        write_files(path, {"": contents})


def _is_named_array(value: Any) -> bool:
    return type(value) is tuple and len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], np.ndarray)


def _restored(stored: Any, path: Any, as_arrays: bool, keep_name_table: bool) -> Any:
    from ..tensor import Tensor  # It imports this package.

    def tensor(name: str | None, array: np.ndarray) -> Any:
        if as_arrays or array.dtype.kind not in "biuf":
            return array
        made = Tensor(array)
        if name is not None:
            made.name = name
        return made

    if isinstance(stored, dict) and NAME_TABLE in stored:
        state = joined_slices(stored, path)
        names = state[NAME_TABLE] if keep_name_table else state.pop(NAME_TABLE)
        if not isinstance(names, dict) or not all(_is_named_array((names[k], state[k])) for k in names.keys() & state):
            raise ValueError(f"cannot load {path}: its table of names is damaged")
        return {key: tensor(names[key], value) if key in names else value for key, value in state.items()}
    # Where tensors are marked by their names, bare arrays were arrays.
    if any(map(_is_named_array, leaves(stored, _is_named_array))):
        return map_leaves(lambda each: tensor(*each) if _is_named_array(each) else each, stored, _is_named_array)
    return map_leaves(lambda each: tensor(None, each) if isinstance(each, np.ndarray) else each, stored)


def load(path: Any, **configs: Any) -> Any:
    """Loads what `save` wrote, or the weights that `jit.save` wrote under that prefix. Nothing in a file runs."""
    check_options("paddle.load", configs, "return_numpy", "keep_name_table", "model_filename", "params_filename")
    if hasattr(path, "read"):
        stored = safe_loads(path, "the open file")
    elif os.path.isdir(path) or (not os.path.exists(path) and os.path.exists(f"{path}.pdmodel")):
        from ..jit.files import read_model

        model = read_model(path, configs.get("model_filename"), configs.get("params_filename"))
        stored = stored_form(model.state_dict())
    elif (contents := _core.read_file(path)).startswith(_PROGRAM_FILE_START):
        return Program._construct_from_desc(_core.read_program(path))
    elif contents.startswith(_TENSOR_FILE_START):
        stored = np.array(_core.read_tensor(*os.path.split(path)))
    else:
        stored = safe_loads(contents, path)
    return _restored(stored, path, configs.get("return_numpy", False), configs.get("keep_name_table", False))
